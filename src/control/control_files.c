/* Bars, marks and control points: as ReefShape and OpenDroneMap keep them, or as tables with a header. */
#include "control/control.h"

#include <proj.h>

#include "base/csv.h"
#include "system/machine.h"

#define NAME "name|target|label|marker|point|gcp|id|gis_label"
#define FROM "from|first|first point|target a|target 1 name|point a|start"
#define TO "to|second|second point|target b|target 2 name|point b|end"
#define LENGTH "distance|length|measured distance"
#define LATITUDE "latitude|lat|gis_lat|y/latitude"
#define LONGITUDE "longitude|lon|long|lng|gis_lon|x/longitude"
#define DEPTH "depth|marker depth"
#define PHOTO "photo|image|file|filename|image name"

static const double MAX_SPREAD = 1e5; /* metres between control points */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PJ_CONTEXT, proj_context_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PJ, proj_destroy)

static bool check_rows(const rm_csv *csv, const char *path, reefmap_error *error)
{
    return (rm_csv_rows(csv) > 0 && rm_csv_rows(csv) <= RM_MAX_CONTROL_ROWS) ||
           rm_fail(error, REEFMAP_BAD_INPUT, "%s has %d rows, and must have from 1 to %d.", path, rm_csv_rows(csv),
                   RM_MAX_CONTROL_ROWS);
}

static bool read_name(const rm_csv *csv, int row, const char *names, char name[RM_NAME], reefmap_error *error)
{
    const char *text = rm_csv_text(csv, row, rm_csv_column(csv, names));
    return (g_strlcpy(name, text, RM_NAME) < RM_NAME && *text) ||
           rm_csv_fail(csv, row, error, "the name \"%.80s\" must have from 1 to %d characters, as in \"target 5\".",
                       text, RM_NAME - 1);
}

/* The column with one of these names, alone or before a unit of length. Gives the metres in that unit. */
static int length_column(const rm_csv *csv, const char *names, double *unit)
{
    static const struct {
        const char *name;
        double metres;
    } UNITS[] = {{"", 1},          {"m", 1},     {"metres", 1}, {"meters", 1},
                 {"in meters", 1}, {"cm", 0.01}, {"mm", 0.001}, {"ft", 0.3048}};
    g_auto(GStrv) each = g_strsplit(names, "|", -1);
    for (char **name = each; *name; name++)
        for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
            g_autofree char *header = g_strconcat(*name, UNITS[i].name, NULL);
            *unit = UNITS[i].metres;
            if (rm_csv_column(csv, header) >= 0)
                return rm_csv_column(csv, header);
        }
    return -1;
}

/* NaN if there is no such column, or the cell is empty. */
static bool read_length(const rm_csv *csv, int row, const char *names, double low, double high, double *metres,
                        reefmap_error *error)
{
    double unit = 1;
    int column = length_column(csv, names, &unit);
    bool given = column >= 0 && *rm_csv_optional(csv, row, rm_csv_text(csv, -1, column));
    *metres = NAN;
    if (given && !rm_csv_number(csv, row, column, low / unit, high / unit, metres, error))
        return false;
    *metres *= unit;
    return true;
}

/* An accuracy of 0 is how some programs write that there is none. */
static bool read_accuracy(const rm_csv *csv, int row, const char *names, double *metres, reefmap_error *error)
{
    bool read = read_length(csv, row, names, 0, 1000, metres, error);
    *metres = *metres > 0 ? *metres : NAN;
    return read;
}

static bool read_bar(const rm_csv *csv, int row, rm_bar *bar, reefmap_error *error)
{
    if (!read_name(csv, row, FROM, bar->ends[0], error) || !read_name(csv, row, TO, bar->ends[1], error) ||
        !read_length(csv, row, LENGTH, 0.001, 1e4, &bar->length, error) ||
        !read_accuracy(csv, row, "accuracy|error|sigma", &bar->sigma, error))
        return false;
    if (isnan(bar->length))
        return rm_csv_fail(csv, row, error,
                           "there is no distance. Write two targets, metres and their accuracy, as in \"target "
                           "5,target 6,0.5,0.001\".");
    if (bar->sigma >= bar->length)
        return rm_csv_fail(
            csv, row, error,
            "the accuracy, %g m, is no less than the distance, %g m. Give both in metres, the distance first.",
            bar->sigma, bar->length);
    return !rm_same_name(bar->ends[0], bar->ends[1]) ||
           rm_csv_fail(csv, row, error, "both ends are \"%s\". Name two targets.", bar->ends[0]);
}

bool rm_control_parse_bars(rm_control *control, const char *text, const char *path, reefmap_error *error)
{
    g_autoptr(rm_csv) csv = rm_csv_parse(text, path, FROM "," TO, error);
    if (!csv)
        csv = rm_csv_parse_by_position(text, path, "from,to,distance,accuracy", error);
    if (!csv || !check_rows(csv, path, error))
        return false;
    for (int row = 0; row < rm_csv_rows(csv); row++) {
        rm_bar bar = {0};
        if (!read_bar(csv, row, &bar, error))
            return false;
        g_array_append_val(control->bars, bar);
    }
    return true;
}

static bool read_mark(rm_control *control, const rm_csv *csv, int row, const char *name, reefmap_error *error)
{
    const double largest = 1e5;
    const char *photo = rm_csv_optional(csv, row, PHOTO);
    int frame = rm_csv_column(csv, "frame"), across = rm_csv_column(csv, "column"), down = rm_csv_column(csv, "row");
    rm_mark mark = {0};
    g_strlcpy(mark.name, name, sizeof mark.name);
    if (across < 0 || down < 0 || (!*photo && frame < 0))
        return rm_csv_fail(csv, row, error, "a mark needs a \"photo\" or a \"frame\", and a \"column\" and a \"row\".");
    if (!rm_csv_number(csv, row, across, -1, largest, &mark.column, error) ||
        !rm_csv_number(csv, row, down, -1, largest, &mark.row, error) ||
        (!*photo && !rm_csv_integer(csv, row, frame, 0, G_MAXINT, &mark.frame, error)))
        return false;
    mark.photo = *photo ? g_strdup(photo) : NULL;
    g_array_append_val(control->marks, mark);
    return true;
}

bool rm_control_parse_marks(rm_control *control, const char *text, const char *path, reefmap_error *error)
{
    g_autoptr(rm_csv) csv = rm_csv_parse(text, path, NAME ",photo|frame|" PHOTO ",column,row", error);
    bool read = csv && check_rows(csv, path, error);
    char name[RM_NAME];
    for (int row = 0; read && row < rm_csv_rows(csv); row++)
        read = read_name(csv, row, NAME, name, error) && read_mark(control, csv, row, name, error);
    return read;
}

/* ---- Control points ---- */

typedef struct {
    rm_control *control;
    rm_csv *csv;
    PJ *degrees_from_xy; /* or NULL */
    int depth_sign;      /* as the file has written depths so far */
} point_file;

/* ODM's own "WGS84 UTM 11N", or anything that PROJ knows. */
static PJ *open_system(PJ_CONTEXT *context, const char *system)
{
    g_auto(GStrv) utm = g_regex_split_simple("^WGS ?84 +UTM +(\\d{1,2}) ?([NS])$", system, G_REGEX_CASELESS, 0);
    g_autofree char *definition = g_strv_length(utm) < 3
                                      ? g_strdup(system)
                                      : g_strdup_printf("+proj=utm +datum=WGS84 +zone=%s%s", utm[1],
                                                        g_ascii_tolower(*utm[2]) == 's' ? " +south" : "");
    proj_log_level(context, PJ_LOG_NONE);
    proj_context_set_enable_network(context, false);
    g_autofree char *database = rm_bundled_file("proj.db");
    if (database)
        proj_context_set_database_path(context, database, NULL, NULL);
    g_autoptr(PJ) transform = proj_create_crs_to_crs(context, definition, "EPSG:4326", NULL);
    return transform ? proj_normalize_for_visualization(context, transform) : NULL;
}

static bool read_plan(const point_file *file, int row, rm_vec3 *at, reefmap_error *error)
{
    const rm_csv *csv = file->csv;
    bool in_degrees = rm_csv_column(csv, LATITUDE) >= 0;
    if (!read_length(csv, row, in_degrees ? LONGITUDE : "x|easting|east", in_degrees ? -180 : -1e8,
                     in_degrees ? 360 : 1e8, &at->x, error) ||
        !read_length(csv, row, in_degrees ? LATITUDE : "y|northing|north", in_degrees ? -90 : -1e8,
                     in_degrees ? 90 : 1e8, &at->y, error))
        return false;
    if (isnan(at->x) != isnan(at->y))
        return rm_csv_fail(csv, row, error, "the position has one coordinate. Give both, or neither.");
    if (isnan(at->x) || !(in_degrees || file->degrees_from_xy))
        return true;
    rm_vec2 degrees = {at->x, at->y};
    if (!in_degrees) {
        PJ_COORD found = proj_trans(file->degrees_from_xy, PJ_FWD, proj_coord(at->x, at->y, 0, 0));
        degrees = (rm_vec2){found.xy.x, found.xy.y};
    }
    if (!(fabs(degrees.y) <= 84 && fabs(degrees.x) <= 360))
        return rm_csv_fail(
            csv, row, error,
            "%.10g, %.10g lies in no UTM zone. Check the coordinate system and the order of the columns.", at->x,
            at->y);
    rm_control *control = file->control;
    if (!control->on_globe)
        control->origin = (rm_vec2){remainder(degrees.x, 360), degrees.y};
    control->on_globe = true;
    rm_vec2 metres = rm_metres_from_degrees(control->origin, degrees);
    *at = (rm_vec3){metres.x, metres.y, at->z};
    return hypot(at->x, at->y) < MAX_SPREAD ||
           rm_csv_fail(csv, row, error,
                       "this point lies %.0f km from the first. Check the signs and the digits of both.",
                       hypot(at->x, at->y) / 1000);
}

/* Depths are written with either sign. */
static bool read_height(point_file *file, int row, double *z, reefmap_error *error)
{
    const double deepest = 11000;
    if (!read_length(file->csv, row, file->control->depths ? DEPTH : "z|height|elevation|altitude|z/altitude", -deepest,
                     deepest, z, error))
        return false;
    if (!file->control->depths || !(fabs(*z) > 0))
        return true;
    if (*z * file->depth_sign < 0)
        return rm_csv_fail(file->csv, row, error,
                           "the depth is %g, and those above have the other sign. Write all depths alike.", *z);
    file->depth_sign = *z > 0 ? 1 : -1;
    *z = -fabs(*z);
    return true;
}

/* A point has a row for each of its marks, of which the later may leave its position out. */
static bool add_point(const point_file *file, int row, const rm_control_point *point, reefmap_error *error)
{
    GArray *points = file->control->points;
    if (isnan(point->at.x) && isnan(point->at.z))
        return *rm_csv_optional(file->csv, row, "column") ||
               rm_csv_fail(file->csv, row, error,
                           "\"%s\" has no position or depth. Fill in latitude and longitude, x and y, or depth.",
                           point->name);
    RM_EACH (const rm_control_point, known, points)
        if (rm_same_name(known->name, point->name))
            return !(hypot(known->at.x - point->at.x, known->at.y - point->at.y) > 1e-3 ||
                     fabs(known->at.z - point->at.z) > 1e-3) ||
                   rm_csv_fail(file->csv, row, error, "\"%s\" has another position above. Keep one.", point->name);
    g_array_append_vals(points, point, 1);
    return points->len <= RM_MAX_CONTROL_POINTS ||
           rm_csv_fail(file->csv, row, error, "there are more than %d points. Keep those of this site.",
                       RM_MAX_CONTROL_POINTS);
}

static bool read_point(point_file *file, int row, reefmap_error *error)
{
    const rm_csv *csv = file->csv;
    rm_control_point point = {0};
    return read_name(csv, row, NAME, point.name, error) && read_plan(file, row, &point.at, error) &&
           read_height(file, row, &point.at.z, error) &&
           read_accuracy(csv, row, "xy accuracy|xyAcc|horizontal accuracy|accuracy", &point.plan_sigma, error) &&
           read_accuracy(csv, row, "z accuracy|zAcc|depth accuracy|vertical accuracy|accuracy", &point.height_sigma,
                         error) &&
           add_point(file, row, &point, error) &&
           (!*rm_csv_optional(csv, row, "column") || read_mark(file->control, csv, row, point.name, error));
}

/* OpenDroneMap's list as a table whose header takes the place of the coordinate system, so that lines keep their
 * numbers. NULL if the text is no such list. A mark without a name is named after its position. */
static char *table_of_gcp_list(const char *text, char **system)
{
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, 0, 0);
    g_autoptr(GRegex) mark = g_regex_new(
        "^((\\S+)\\s+(\\S+)\\s+\\S+\\s+\\S+\\s+\\S+)\\s+(.+?\\.[A-Za-z]{3,4}|\\S+)(?:\\s+(\\S+).*)?$", 0, 0, NULL);
    g_autoptr(GString) table = g_string_new(NULL);
    for (char **line = lines; *line; line++, g_string_append_c(table, '\n')) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!*g_strstrip(g_strdelimit(*line, "\t", ' ')) || **line == '#')
            continue;
        if (!*system && !g_regex_match_simple("^(\\+proj=|EPSG:|WGS ?84 +UTM)", *line, G_REGEX_CASELESS, 0))
            return NULL;
        if (!*system) {
            *system = g_strdup(*line);
            g_string_append(table, "x\ty\tz\tcolumn\trow\tphoto\tname");
        } else if (g_regex_match(mark, *line, 0, &match)) {
            g_auto(GStrv) parts = g_match_info_fetch_all(match), numbers = g_regex_split_simple(" +", parts[1], 0, 0);
            g_autofree char *cells = g_strjoinv("\t", numbers),
                            *name = parts[5] ? g_strdup(parts[5]) : g_strdup_printf("%s %s", parts[2], parts[3]);
            g_string_append_printf(table, "%s\t%s\t%s", cells, parts[4], name);
        } else {
            g_string_append_printf(table, "%s\t\t\t\t\t\tmark", *line); /* which is then refused as no number */
        }
    }
    return *system ? g_string_free(g_steal_pointer(&table), FALSE) : NULL;
}

/* ReefShape goes by the order of the columns, whatever heads them. Leaves `error` as it is for any other table. */
static rm_csv *reefshape_table(const char *text, const char *path, reefmap_error *error)
{
    const char *row = "^\"?target ?\\d+\"?[,;\t]";
    const char *rows = g_regex_match_simple(row, text, G_REGEX_CASELESS, 0) ? text : text + strcspn(text, "\r\n");
    g_autoptr(GString) header = g_string_new("name,latitude,longitude,depth,xy accuracy,z accuracy");
    const int known = 6;
    int headed = 1;
    for (const char *at = text; at < rows && headed < RM_CSV_MAX_COLUMNS; at++)
        if (strchr(",;\t", *at) && ++headed > known)
            g_string_append_printf(header, ",further %d", headed);
    return g_regex_match_simple(row, rows, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0)
               ? rm_csv_parse_by_position(rows, path, header->str, error)
               : NULL;
}

static rm_csv *point_table(const char *text, const char *path, char **system, reefmap_error *error)
{
    g_autofree char *table = table_of_gcp_list(text, system);
    g_autoptr(rm_csv) csv = rm_csv_parse(table ? table : text, path, NAME, error);
    if (!csv && !table)
        csv = reefshape_table(text, path, error);
    if (!csv || !check_rows(csv, path, error))
        return NULL;
    if (!*system)
        *system = g_strdup(rm_csv_optional(csv, 0, "crs|coordinate system"));
    return g_steal_pointer(&csv);
}

/* Lists from a GPS without heights have 0 for all. */
static void drop_dummy_heights(GArray *points)
{
    bool dummies = true;
    RM_EACH (const rm_control_point, point, points)
        dummies &= !(fabs(point->at.z) > 0);
    RM_EACH (rm_control_point, point, points)
        point->at.z = dummies ? NAN : point->at.z;
}

bool rm_control_parse_points(rm_control *control, const char *text, const char *path, reefmap_error *error)
{
    g_autofree char *system = NULL;
    g_autoptr(rm_csv) csv = point_table(text, path, &system, error);
    if (!csv)
        return false;
    g_autoptr(PJ_CONTEXT) context = proj_context_create();
    g_autoptr(PJ) degrees_from_xy = *system ? open_system(context, system) : NULL;
    if (*system && !degrees_from_xy)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "%s: \"%.200s\" is no coordinate system that PROJ knows. Write it as in EPSG:32755.", path,
                       system);
    control->depths = length_column(csv, DEPTH, &(double){0}) >= 0;
    point_file file = {control, csv, degrees_from_xy, 0};
    for (int row = 0; row < rm_csv_rows(csv); row++)
        if (!read_point(&file, row, error))
            return false;
    drop_dummy_heights(control->points);
    return true;
}
