#include "export/tables.h"

/* A colony is worth a look below this confidence in its outline or this share of it with its label, and above this
 * relative error in measuring its planar area. */
static const double SURE_OUTLINE = 0.6, SURE_CLASS = 0.75, SURE_AREA = 0.35;

/* A size as it is printed. */
typedef struct {
    double value, low, high;
    int places;
} printed;

/* Keeps one or two digits of the size's standard error, and at least two of its own. The interval is rounded outwards.
 * The value is kept from rounding to more than `limit`. */
static printed rounded(const rm_ecology *ecology, const rm_colony *colony, rm_size size, int power, double limit)
{
    const int max_places = 9;
    double sigma = hypot(size.sigma_below, fmax(rm_scale_sigma(colony, size.value, power), 0));
    if (!ecology->scaled || isnan(size.value))
        return (printed){NAN, NAN, NAN, 0};
    double finest = fmin(sigma / 2, size.value > 0 ? size.value / 10 : INFINITY);
    int places = finest > 0 ? (int)CLAMP(ceil(-log10(finest)), 0, max_places) : 0;
    double steps = pow(10, places), value = fmin(round(size.value * steps), floor(limit * steps)) / steps;
    return (printed){value, fmin(floor(size.low * steps) / steps, value), ceil(size.high * steps) / steps, places};
}

enum { DIAMETER, WIDTH, HEIGHT, PLANAR_AREA, LIVE_AREA, SURFACE_AREA, VOLUME, SIZES };

static const struct {
    const char *value, *low, *high;
} COLUMNS[SIZES] = {
    {"diameter_m", "diameter_low_m", "diameter_high_m"},
    {"width_m", "width_low_m", "width_high_m"},
    {"height_m", "height_low_m", "height_high_m"},
    {"planar_area_m2", "planar_area_low_m2", "planar_area_high_m2"},
    {"live_planar_area_m2", "live_planar_area_low_m2", "live_planar_area_high_m2"},
    {"surface_area_m2", "surface_area_low_m2", "surface_area_high_m2"},
    {"volume_m3", "volume_low_m3", "volume_high_m3"},
};

/* What holds between the sizes holds between their printed values too. */
static void round_sizes(const rm_ecology *ecology, const rm_colony *colony, printed sizes[SIZES])
{
    const double slack = 1 + 1e-12;
    sizes[DIAMETER] = rounded(ecology, colony, colony->diameter, 1, INFINITY);
    sizes[WIDTH] = rounded(ecology, colony, colony->width, 1, slack * sizes[DIAMETER].value);
    sizes[HEIGHT] = rounded(ecology, colony, colony->height, 1, INFINITY);
    sizes[PLANAR_AREA] = rounded(ecology, colony, colony->planar_area, 2, INFINITY);
    sizes[LIVE_AREA] = rounded(ecology, colony, colony->live_area, 2, slack * sizes[PLANAR_AREA].value);
    sizes[SURFACE_AREA] = rounded(ecology, colony, colony->surface_area, 2, INFINITY);
    sizes[VOLUME] = rounded(ecology, colony, colony->volume, 3, sizes[PLANAR_AREA].value * sizes[HEIGHT].value / slack);
}

static void put_size(json_t *row, const printed sizes[SIZES], int which)
{
    rm_row_number(row, COLUMNS[which].value, sizes[which].value, sizes[which].places);
}

static void put_sizes(json_t *row, const rm_ecology *ecology, const rm_colony *colony, const printed sizes[SIZES])
{
    double metre = rm_if_scaled(ecology, 1);
    put_size(row, sizes, DIAMETER);
    put_size(row, sizes, VOLUME);
    rm_row_text(row, "volume_method", rm_shape_name(colony->shape));
    put_size(row, sizes, WIDTH);
    put_size(row, sizes, HEIGHT);
    put_size(row, sizes, PLANAR_AREA);
    put_size(row, sizes, SURFACE_AREA);
    rm_row_number(row, "along_m", metre * colony->along, RM_LENGTH_PLACES);
    rm_row_number(row, "diameter_scale_se_m", rm_scale_sigma(colony, sizes[DIAMETER].value, 1), RM_LENGTH_PLACES);
    rm_row_number(row, "planar_area_scale_se_m2", rm_scale_sigma(colony, sizes[PLANAR_AREA].value, 2), RM_AREA_PLACES);
    rm_row_number(row, "volume_scale_se_m3", rm_scale_sigma(colony, sizes[VOLUME].value, 3), RM_VOLUME_PLACES);
}

static void put_intervals(json_t *row, const printed sizes[SIZES])
{
    put_size(row, sizes, LIVE_AREA);
    for (int i = 0; i < SIZES; i++) {
        rm_row_number(row, COLUMNS[i].low, sizes[i].low, sizes[i].places);
        rm_row_number(row, COLUMNS[i].high, sizes[i].high, sizes[i].places);
    }
}

/* The likeliest thing to be wrong with a colony that is worth a look; otherwise empty. */
static const char *check_of(const rm_colony *colony)
{
    rm_segmentation_risk risk = colony->risk;
    if (colony->confirmed)
        return "";
    if (rm_segmentation_confidence(risk) < SURE_OUTLINE)
        return risk.spurious >= fmax(risk.fragment, risk.fused) ? "delete"
               : risk.fragment >= risk.fused                    ? "merge"
                                                                : "split";
    if (colony->class_share < SURE_CLASS)
        return "relabel";
    bool unsure = colony->planar_area.sigma_above > SURE_AREA * colony->planar_area.value;
    return unsure && !colony->edited && !colony->poor_picture ? "redraw" : "";
}

static void put_check(json_t *row, const rm_colony *colony)
{
    const char *check = check_of(colony);
    rm_row_number(row, "confidence_percent", 100 * rm_segmentation_confidence(colony->risk), 0);
    rm_row_text(row, "check", check);
    rm_row_number(row, "check_with",
                  g_str_equal(check, "merge") && colony->neighbour_id ? colony->neighbour_id : (double)NAN, 0);
}

static void put_condition(json_t *row, const rm_colony *colony)
{
    rm_row_number(row, "alive_percent", 100 * colony->alive_share, 1);
    rm_row_number(row, "bleached_percent", 100 * colony->bleached_share, 1);
    rm_row_number(row, "dead_percent", 100 * colony->dead_share, 1);
    rm_row_number(row, "class_percent", 100 * colony->class_share, 1);
    rm_row_number(row, "seen_percent", 100 * colony->seen_share, 1);
    rm_row_flag(row, "cut_by_edge", colony->cut);
    rm_row_flag(row, "counted", !colony->beyond);
}

static void put_ellipsoid(json_t *row, const rm_ecology *ecology, const rm_colony *colony)
{
    const rm_ellipsoid *ellipsoid = &colony->ellipsoid;
    double fitted = isfinite(ellipsoid->radii.x) ? 1 : NAN, metre = rm_if_scaled(ecology, fitted);
    rm_row_number(row, "ellipsoid_x", fitted * ellipsoid->centre.x, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_y", fitted * ellipsoid->centre.y, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_z", fitted * ellipsoid->centre.z, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_a_m", metre * ellipsoid->radii.x, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_b_m", metre * ellipsoid->radii.y, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_c_m", metre * ellipsoid->radii.z, RM_LENGTH_PLACES);
    rm_row_number(row, "ellipsoid_yaw_deg", fitted * colony->ellipsoid_turn.x, 1);
    rm_row_number(row, "ellipsoid_pitch_deg", fitted * colony->ellipsoid_turn.y, 1);
    rm_row_number(row, "ellipsoid_roll_deg", fitted * colony->ellipsoid_turn.z, 1);
    rm_row_number(row, "ellipsoid_volume_m3", metre * colony->ellipsoid_volume, RM_VOLUME_PLACES);
    rm_row_number(row, "ellipsoid_residual_m", metre * colony->ellipsoid_residual, RM_LENGTH_PLACES);
}

static void put_mesh(json_t *row, const rm_ecology *ecology, const rm_mesh_sizes *mesh)
{
    const int volume_places = 8, area_places = 6; /* a nubbin has a few cubic centimetres */
    double closed = mesh->volume > 0 ? 1 : NAN, metre = rm_if_scaled(ecology, closed);
    rm_row_number(row, "mesh_volume_m3", metre * mesh->volume, volume_places);
    rm_row_number(row, "mesh_area_m2", metre * mesh->area, area_places);
    rm_row_number(row, "convexity", closed * mesh->convexity, 3);
    rm_row_number(row, "mesh_seen_percent", closed * 100 * mesh->seen_share, 1);
}

json_t *rm_colony_row(const rm_results *results, const rm_colony *colony)
{
    const rm_class *class = &results->classes->by_id[colony->class_id];
    double pictured = colony->photo.frame >= 0 ? 1 : NAN;
    json_t *row = json_object();
    rm_row_integer(row, "id", colony->id);
    rm_row_text(row, "class", class->colony_name);
    rm_row_number(row, "x", colony->centre.x, RM_LENGTH_PLACES);
    rm_row_number(row, "y", colony->centre.y, RM_LENGTH_PLACES);
    rm_row_number(row, "z", colony->centre.z, RM_LENGTH_PLACES);
    printed sizes[SIZES];
    round_sizes(results->ecology, colony, sizes);
    put_sizes(row, results->ecology, colony, sizes);
    rm_row_flag(row, "is_coral", class->coral);
    put_condition(row, colony);
    rm_row_number(row, "shape_volume_m3", rm_if_scaled(results->ecology, colony->shape_volume), RM_VOLUME_PLACES);
    put_ellipsoid(row, results->ecology, colony);
    rm_row_number(row, "photo_frame", pictured * colony->photo.frame, 0);
    rm_row_number(row, "photo_time_s", pictured * colony->photo.time, 3);
    rm_row_flag(row, "edited", colony->edited);
    rm_row_text(row, "anchor", colony->anchor);
    put_intervals(row, sizes);
    put_check(row, colony);
    rm_row_number(row, "coarse_percent", 100 * colony->coarse_share, 1);
    put_mesh(row, results->ecology, &colony->mesh);
    rm_row_text(row, "note", colony->note);
    rm_row_number(row, "scale_se_percent", 100 * colony->scale_error, RM_PERCENT_PLACES);
    rm_row_flag(row, "on_face", colony->on_face);
    rm_row_number(row, "depth_m", rm_depth_at(results, colony->centre.z), RM_DEPTH_PLACES);
    return row;
}

json_t *rm_colonies_table(const rm_results *results)
{
    json_t *table = rm_table_new(rm_colony_row(results, &(rm_colony){0}));
    for (int i = 0; i < results->ecology->colony_count; i++)
        rm_table_add(table, rm_colony_row(results, &results->ecology->colonies[i]));
    return table;
}
