#include "pipeline/load_survey.h"

#include "base/csv.h"
#include "colonies/edits/edit_files.h"
#include "export/ply.h"
#include "pipeline/manifest.h"
#include "pipeline/summary.h"
#include "semantics/label_errors.h"

static const double FINEST_SPACING = 1e-5, LARGEST_SIZE = 1e9; /* metres */
static const double ANCHOR_SLACK = 15;                         /* thousandths of a frame's sides */

/* An empty cell is NaN. */
static bool read_size(const rm_csv *csv, int row, const char *name, double *size, reefmap_error *error)
{
    int column = rm_csv_column(csv, name);
    *size = NAN;
    return !*rm_csv_text(csv, row, column) || rm_csv_number(csv, row, column, 0, LARGEST_SIZE, size, error);
}

static bool read_centre(const rm_csv *csv, int row, rm_vec3 *centre, reefmap_error *error)
{
    return rm_csv_number(csv, row, rm_csv_column(csv, "x"), -LARGEST_SIZE, LARGEST_SIZE, &centre->x, error) &&
           rm_csv_number(csv, row, rm_csv_column(csv, "y"), -LARGEST_SIZE, LARGEST_SIZE, &centre->y, error) &&
           rm_csv_number(csv, row, rm_csv_column(csv, "z"), -LARGEST_SIZE, LARGEST_SIZE, &centre->z, error);
}

/* Rows may have been sorted in a spreadsheet. */
static bool read_colonies(const char *path, rm_surveyed *survey, reefmap_error *error)
{
    g_autoptr(rm_csv) csv = rm_csv_read(path, "id,class,x,y,z,diameter_m,volume_m3", error);
    if (!csv)
        return false;
    survey->first_release |= rm_csv_column(csv, "live_planar_area_m2") < 0;
    survey->colony_count = rm_csv_rows(csv);
    survey->colonies = g_new0(rm_listed_colony, survey->colony_count + 1);
    for (int row = 0; row < survey->colony_count; row++) {
        rm_listed_colony colony = {0};
        if (!rm_csv_integer(csv, row, rm_csv_column(csv, "id"), 1, survey->colony_count, &colony.id, error) ||
            !read_centre(csv, row, &colony.centre, error) ||
            !read_size(csv, row, "diameter_m", &colony.diameter, error) ||
            !read_size(csv, row, "volume_m3", &colony.volume, error))
            return false;
        if (survey->colonies[colony.id - 1].id)
            return rm_csv_fail(csv, row, error, "the id %d is used twice. Correct colonies in edits.csv, not here.",
                               colony.id);
        g_strlcpy(colony.class_name, rm_csv_text(csv, row, rm_csv_column(csv, "class")), sizeof colony.class_name);
        g_strlcpy(colony.anchor, rm_csv_optional(csv, row, "anchor"), sizeof colony.anchor);
        survey->colonies[colony.id - 1] = colony;
    }
    for (int i = 0; i < survey->surface->count; i++)
        if (survey->surface->colony[i] > (uint32_t)survey->colony_count)
            return rm_fail(
                error, REEFMAP_BAD_INPUT,
                "%s lacks colony %u of the cloud. Run `reefmap map` again, and correct colonies in edits.csv.", path,
                survey->surface->colony[i]);
    return true;
}

bool rm_load_survey(const char *folder, rm_surveyed *survey, reefmap_error *error)
{
    g_autoptr(json_t) summary = rm_summary_read(folder, error);
    if (!summary)
        return false;
    double points = rm_json_number_at(summary, "surface.points"),
           voxel_size = rm_json_number_at(summary, "surface.spacing_m");
    if (!(points > 0))
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s has a path but no surface. Map it again without --until.", folder);
    const char *tables = RM_PATH(folder, "tables");
    survey->classes = rm_summary_has_labels(summary) ? rm_classes_open(RM_PATH(tables, RM_CLASSES_FILE), error)
                                                     : g_new0(rm_classes, 1);
    if (survey->classes &&
        rm_label_errors_load_saved(survey->classes, tables, json_object_get(summary, "labels"), error))
        survey->surface = rm_import_cloud(RM_PATH(folder, "cloud.ply"), error);
    if (!survey->surface)
        return false;
    survey->first_release = !g_strcmp0(rm_json_text_at(summary, "measured_by"), "0.1.0");
    g_auto(GStrv) codes = rm_json_strings(json_object_get(summary, "note_codes"));
    survey->poor_picture = g_strv_contains((const char *const *)codes, "picture_too_poor");
    survey->landmarks = rm_landmarks_of(json_object_get(summary, "control"));
    survey->scaled = voxel_size >= FINEST_SPACING;
    if (survey->scaled) {
        survey->surface->unit = voxel_size / survey->surface->voxel_size;
        survey->surface->voxel_size = voxel_size;
    }
    return read_colonies(RM_PATH(folder, "colonies.csv"), survey, error);
}

/* An edit nearby can move a colony's anchor a little. 0 if none is near. */
static int id_at(const rm_surveyed *survey, const char *text)
{
    rm_anchor wanted, own;
    double least = ANCHOR_SLACK;
    int id = 0;
    for (int i = 0; i < survey->colony_count && rm_anchor_parse(text, &wanted); i++) {
        if (!rm_anchor_parse(survey->colonies[i].anchor, &own) || own.frame != wanted.frame)
            continue;
        double apart = hypot(own.x - wanted.x, own.y - wanted.y);
        id = apart < least ? i + 1 : id;
        least = fmin(least, apart);
    }
    return id;
}

GArray *rm_load_links(const char *folder, const rm_surveyed *survey, const rm_surveyed *earlier, const rm_job *job)
{
    GArray *links = RM_ARRAY_OF(rm_link);
    const char *path = RM_PATH(folder, RM_EDITS_NAME);
    g_autoptr(rm_csv) csv = rm_csv_read(path, RM_EDIT_COLUMNS, &(reefmap_error){0});
    for (int row = 0; csv && row < MIN(rm_csv_rows(csv), RM_MAX_EDITS); row++) {
        const char *action = rm_csv_optional(csv, row, "action");
        bool joins = g_ascii_strcasecmp(action, rm_edit_action_name(RM_EDIT_LINK)) == 0;
        if (!joins && g_ascii_strcasecmp(action, rm_edit_action_name(RM_EDIT_UNLINK)) != 0)
            continue;
        rm_link link = {joins ? id_at(earlier, rm_csv_optional(csv, row, "other")) : 0,
                        id_at(survey, rm_csv_optional(csv, row, "colony"))};
        if (link.later && (link.earlier || !joins))
            g_array_append_val(links, link);
        else
            rm_job_note(job, "link_unmatched",
                        "Edit %d in %s, a mended match, was not applied: this survey or the one before it lists no "
                        "colony with that anchor. Mend it anew.",
                        row + 1, path);
    }
    return links;
}
