#include "metrics/change/series.h"

#include "base/quantile.h"
#include "image/distance_transform.h"
#include "loop/register_surveys.h"
#include "metrics/change/growth_icp.h"

enum { POINTS_PER_TASK = 1 << 14 };

static const double GROUND_RING = 15; /* cells */

void rm_surveyed_clear(rm_surveyed *survey)
{
    rm_surface_free(survey->surface);
    g_free(survey->classes);
    g_free(survey->colonies);
    g_clear_pointer(&survey->landmarks, g_array_unref);
}

rm_series rm_series_new(void)
{
    return (rm_series){g_array_new(false, false, sizeof(rm_series_survey)), rm_history_new()};
}

void rm_series_clear(rm_series *series)
{
    rm_history_free(series->history);
    for (guint i = 0; i < series->surveys->len; i++)
        rm_surveyed_clear(&g_array_index(series->surveys, rm_series_survey, i).survey);
    g_array_unref(series->surveys);
}

typedef struct {
    const rm_registration *registration;
    rm_surface *surface;
} warping;

static void warp_points(void *context, int task)
{
    const warping *w = context;
    rm_mat3 rotation = rm_registration_summary(w->registration)->first_from_second.rotation;
    rm_point *position = w->surface->position, *normal = w->surface->normal;
    for (int i = task * POINTS_PER_TASK; i < MIN((task + 1) * POINTS_PER_TASK, w->surface->count); i++) {
        position[i] = rm_vec_point(rm_registration_warp(w->registration, rm_point_vec(position[i])));
        normal[i] = rm_vec_point(rm_apply(rotation, rm_point_vec(normal[i])));
    }
}

/* The reef itself gives far more matches than targets do, and follows the bends of both maps. So the targets align two
 * years only where it has changed past recognising, and otherwise check it. */
static rm_registration *register_onto(const rm_surveyed *earlier, rm_series_survey *added, const rm_job *job,
                                      reefmap_error *error)
{
    const rm_surveyed *later = &added->survey;
    g_autoptr(GArray) pairs = rm_landmark_pairs(earlier->landmarks, later->landmarks);
    rm_registration *registration = rm_register_surfaces(earlier->surface, later->surface, job, error);
    rm_registration_fit fit;
    added->by_targets = !registration && error->status != REEFMAP_CANCELLED &&
                        rm_landmarks_fit(pairs, earlier->surface->voxel_size, &fit);
    registration = added->by_targets ? rm_registration_rigid(&fit) : registration;
    g_autofree float *errors = g_new(float, pairs->len);
    for (guint i = 0; registration && i < pairs->len; i++) {
        const rm_point_pair *pair = &g_array_index(pairs, rm_point_pair, i);
        errors[i] = (float)rm_distance(pair->a, rm_registration_warp(registration, pair->b));
    }
    added->shared_targets = (int)pairs->len;
    added->target_error = registration ? rm_quantile(errors, pairs->len, 0.5) : NAN;
    return registration;
}

/* Onto the last survey, which is the likeliest to look the same; failing that, onto the first. */
static bool move_into_world(const rm_series *series, rm_series_survey *added, const rm_job *job, reefmap_error *error)
{
    int last = (int)series->surveys->len - 1;
    rm_surface *surface = added->survey.surface;
    g_autoptr(rm_registration) registration = register_onto(&rm_series_at(series, last)->survey, added, job, error);
    if (!registration && last > 0)
        registration = register_onto(&rm_series_at(series, 0)->survey, added, job, error);
    if (!registration)
        return false;
    for (guint i = 0; added->survey.landmarks && i < added->survey.landmarks->len; i++) {
        rm_vec3 *position = &g_array_index(added->survey.landmarks, rm_landmark, i).position;
        *position = rm_registration_warp(registration, *position);
    }
    added->scale_ratio = rm_registration_summary(registration)->first_from_second.scale;
    added->registration_rms = rm_registration_summary(registration)->error;
    rm_parallel_for(job->pool, surface->count / POINTS_PER_TASK + 1, warp_points, &(warping){registration, surface});
    surface->voxel_size *= added->scale_ratio;
    surface->unit *= added->scale_ratio;
    return true;
}

/* The points of each lasting colony, and the points of ground that are near it and nearer to no other. */
static void sort_points(const rm_surface *surface, const rm_tissue_map *map, rm_lists *colonies, rm_lists *grounds)
{
    int cells = rm_tissue_cell_count(&map->raster);
    g_auto(rm_image) mask = rm_image_new(map->raster.width, map->raster.height, 1);
    for (int i = 0; i < cells; i++)
        mask.pixels[i] = map->cells[i].colony != 0;
    g_autofree int *nearest = g_new(int, cells), *keys = g_new(int, surface->count);
    g_auto(rm_plane) distance = rm_distance_transform(&mask, nearest);
    for (int ground = 0; ground < 2; ground++) {
        for (int i = 0; i < surface->count; i++) {
            int at = rm_raster_index(&map->raster, surface->position[i].x, surface->position[i].y);
            bool wanted =
                at >= 0 && (surface->colony[i] == 0) == ground && distance.values[at] <= (ground ? GROUND_RING : 1);
            keys[i] = wanted ? map->cells[nearest[at]].colony : -1;
        }
        *(ground ? grounds : colonies) = rm_lists_by_key(keys, surface->count, map->colony_count + 1);
    }
}

typedef struct {
    const rm_surface *earlier;
    const rm_icp_target *later;
    const rm_lists *colonies, *grounds;
    rm_growth_fit *fits;
} fitting;

static void fit_growth(void *context, int id)
{
    const fitting *f = context;
    f->fits[id] = rm_growth_fit_colony(f->earlier, rm_lists_at(f->colonies, id), rm_lists_at(f->grounds, id), f->later);
}

/* From the last survey to a registered surface, by lasting id. */
static rm_growth_fit *measure_volume_growth(const rm_series *series, const rm_surface *surface, const rm_job *job)
{
    int last = (int)series->surveys->len - 1;
    const rm_surface *earlier = rm_series_at(series, last)->survey.surface;
    g_auto(rm_icp_target) later = rm_icp_target_new(surface);
    g_auto(rm_lists) colonies = {0}, grounds = {0};
    sort_points(earlier, rm_history_at(series->history, last)->map, &colonies, &grounds);
    rm_growth_fit *fits = g_new(rm_growth_fit, colonies.count);
    rm_parallel_for(job->pool, colonies.count, fit_growth, &(fitting){earlier, &later, &colonies, &grounds, fits});
    return fits;
}

bool rm_series_add(rm_series *series, rm_surveyed *survey, const rm_job *job, reefmap_error *error)
{
    int count = (int)series->surveys->len;
    rm_series_survey added = {*survey, .scale_ratio = 1};
    if (count && !move_into_world(series, &added, job, error))
        return false;
    double cell = count ? rm_history_at(series->history, 0)->map->raster.cell : rm_tissue_cell_size(survey->surface);
    rm_tissue_map *map = rm_tissue_map_from_surface(survey->surface, survey->classes, survey->colony_count, cell);
    if (!map)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "from above, the survey takes over %d million of the first one's cells; map only the stretch "
                       "that both have, with --from and --to",
                       RM_TISSUE_MAX_CELLS / 1000000);
    bool measurable = count && !survey->poor_picture && !rm_series_at(series, count - 1)->survey.poor_picture;
    g_autofree rm_growth_fit *volumes = measurable ? measure_volume_growth(series, survey->surface, job) : NULL;
    rm_history_add(series->history, map, added.registration_rms, volumes);
    for (int i = 0; i < survey->colony_count && !count; i++) /* this places those that are hidden from above too */
        rm_history_at(series->history, 0)->records[i + 1].centre = survey->colonies[i].centre;
    g_array_append_val(series->surveys, added);
    *survey = (rm_surveyed){0};
    if (count > 1)
        g_clear_pointer(&g_array_index(series->surveys, rm_series_survey, count - 1).survey.surface, rm_surface_free);
    return true;
}

bool rm_series_is_outdated(const rm_series *series, int survey)
{
    for (guint other = 0; other < series->surveys->len; other++)
        if (!rm_series_at(series, (int)other)->survey.first_release)
            return rm_series_at(series, survey)->survey.first_release;
    return false;
}

rm_interval_summary rm_series_summarise(const rm_series *series, int survey)
{
    const rm_history_survey *s = rm_history_at(series->history, survey);
    rm_interval_summary summary = {0};
    g_autofree float *areas = g_new(float, s->map->colony_count + 1), *volumes = g_new(float, s->map->colony_count + 1);
    int area_count = 0, volume_count = 0;
    for (int id = 1; id <= s->map->colony_count; id++) {
        const rm_colony_record *record = &s->records[id];
        const rm_verdict *v = &record->verdict;
        if (!record->colony || record->parent)
            continue;
        summary.total++;
        summary.fates[v->fate]++;
        summary.reasons[v->reason]++;
        if (v->fate == RM_FATE_NOT_COMPARED)
            continue;
        for (int side = 0; side < 2 && !isnan(v->area[side]); side++)
            summary.live_area[side] += v->area[side];
        if (v->area[RM_EARLIER] > 0)
            areas[area_count++] = (float)(v->detectable / v->area[RM_EARLIER]);
        if (!isnan(record->volume.detectable))
            volumes[volume_count++] = (float)expm1(record->volume.detectable);
    }
    summary.detectable_area = rm_quantile(areas, area_count, 0.5);
    summary.detectable_volume = rm_quantile(volumes, volume_count, 0.5);
    return summary;
}
