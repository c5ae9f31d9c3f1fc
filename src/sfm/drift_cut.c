#include "sfm/drift_cut.h"

#include "base/compare.h"
#include "sfm/drift_covariance.h"
#include "sfm/drift_evidence.h"
#include "sfm/gravity_align.h"
#include "sfm/parts.h"

enum { MIN_NODES = 3 /* of a part */, MAX_NEW_PARTS = 12 };

static void measure(const rm_map *map, const rm_map *open, int part, rm_pool *pool, rm_drift *drift)
{
    rm_drift_from_adjustment(map, part, pool, drift);
    if (open && map->constraints->len)
        rm_drift_check_passes(drift, open, map, part);
    rm_drift_check_gyro(drift, map);
    rm_drift_check_swim(drift, map, part);
}

/* Marks the largest set of nodes whose scale is known relative to one of them, and returns its size. */
static int largest_trusted(const rm_drift *drift, bool trusted[RM_DRIFT_NODES])
{
    int most = 0;
    for (int middle = 0; middle < drift->count; middle++) {
        bool near[RM_DRIFT_NODES] = {0};
        int count = 0;
        for (int i = 0; i < drift->count; i++)
            count += near[i] = drift->variogram[middle][i] <= RM_MAX_DRIFT * RM_MAX_DRIFT;
        if (count > most)
            memcpy(trusted, near, sizeof near);
        most = MAX(most, count);
    }
    return most;
}

/* A turn on the spot between two trusted nodes sees the reef from where they do, and no length is carried through it.
 * So its nodes are trusted too, and keep their own error. Returns how many. */
static int trust_turns(const rm_drift *drift, bool trusted[RM_DRIFT_NODES])
{
    const double max_travel = RM_NOMINAL_ALTITUDE;
    double travel = INFINITY;
    int added = 0;
    for (int i = 0, last = 0; i < drift->count; i++) {
        travel += rm_distance(drift->nodes[i].camera, drift->nodes[MAX(i - 1, 0)].camera);
        if (!trusted[i])
            continue;
        for (int k = last + 1; k < i && travel < max_travel; k++, added++)
            trusted[k] = true;
        last = i;
        travel = 0;
    }
    return added;
}

/* Stills may be in any order, so theirs is the nearest in space. */
static int nearest_node(const rm_map *map, const rm_drift *drift, int frame)
{
    rm_vec3 camera = rm_pose_centre(&rm_map_frame_at(map, frame)->cam_from_world);
    int nearest = 0;
    for (int i = 1; i < drift->count; i++) {
        const rm_drift_node *a = &drift->nodes[i], *b = &drift->nodes[nearest];
        if (map->stills ? rm_distance(a->camera, camera) < rm_distance(b->camera, camera)
                        : abs(a->frame - frame) < abs(b->frame - frame))
            nearest = i;
    }
    return nearest;
}

/* Removes the observations and loop constraints that tie one part to another. */
static void untie_parts(rm_map *map)
{
    int kept = 0;
    RM_EACH (rm_map_frame, frame, map->frames) {
        int first = kept;
        RM_EACH_OBSERVATION (observation, map, frame)
            if (rm_map_frame_at(map, rm_map_point_at(map, observation->point)->anchor)->part == frame->part)
                g_array_index(map->observations, rm_observation, kept++) = *observation;
        frame->first_observation = first;
        frame->observation_count = kept - first;
        frame->key &= frame->part != RM_UNPOSED;
    }
    g_array_set_size(map->observations, (guint)kept);
    for (guint i = map->constraints->len; i-- > 0;) {
        const int *frames = g_array_index(map->constraints, rm_loop_constraint, i).frame;
        int part = rm_map_frame_at(map, frames[0])->part;
        if (part == RM_UNPOSED || part != rm_map_frame_at(map, frames[1])->part)
            g_array_remove_index(map->constraints, i);
    }
}

/* The nodes that are not trusted become one new part, or if they are few are left without a pose. */
static void cut(rm_map *map, int part, const rm_drift *drift, int max_parts, GArray *times)
{
    bool trusted[RM_DRIFT_NODES] = {0};
    int kept = largest_trusted(drift, trusted);
    kept += map->stills ? 0 : trust_turns(drift, trusted);
    if (kept == drift->count || kept < MIN_NODES)
        return;
    int other = drift->count - kept >= MIN_NODES && map->part_count < max_parts ? map->part_count++ : RM_UNPOSED;
    for (int i = 0; i < rm_map_frame_count(map); i++) {
        rm_map_frame *frame = rm_map_frame_at(map, i);
        frame->part = frame->part != part || trusted[nearest_node(map, drift, i)] ? frame->part : other;
    }
    for (int i = 1; i < drift->count; i++)
        if (trusted[i] != trusted[i - 1])
            RM_APPEND(times, double,
                      rint((rm_map_frame_at(map, drift->nodes[i - 1].frame)->time +
                            rm_map_frame_at(map, drift->nodes[i].frame)->time) /
                           2));
    untie_parts(map);
    rm_map_gravity_align(map, part);
    if (other != RM_UNPOSED)
        rm_map_gravity_align(map, other);
}

char *rm_list_cut_times(GArray *times)
{
    enum { MAX_LENGTH = 100 };
    g_array_sort(times, rm_compare_doubles);
    const double *time = (const double *)times->data;
    GString *list = g_string_new(NULL);
    guint first = 0;
    for (guint last = 0; first < times->len && list->len < MAX_LENGTH; first = ++last) {
        while (last + 1 < times->len && time[last + 1] <= time[last] + 1)
            last++;
        g_string_append_printf(list, "%s%.0f", first ? ", " : "", time[first]);
        if (time[last] > time[first])
            g_string_append_printf(list, " to %.0f", time[last]);
    }
    return g_string_free(g_string_append(list, first < times->len ? " and later" : ""), false);
}

void rm_map_cut_by_drift(rm_map *map, const rm_map *open, const rm_job *job, rm_drift *drift)
{
    g_autoptr(GArray) times = RM_ARRAY_OF(double);
    g_autofree rm_drift *other = g_new(rm_drift, 1);
    for (int part = 0, max_parts = map->part_count + MAX_NEW_PARTS; part < map->part_count; part++) {
        measure(map, open, part, job->pool, part ? other : drift);
        cut(map, part, part ? other : drift, max_parts, times);
    }
    if (!times->len)
        return;
    rm_map_sort_parts(map);
    measure(map, open, 0, job->pool, drift);
    g_autofree char *list = rm_list_cut_times(times);
    rm_job_note(
        job, "scale_broken",
        "The map is cut at %s %s: the pictures there do not carry the scale across to within %.0f%%. Bare sand, "
        "open water and turning on the spot do that. Keep reef in the picture, or lay scale bars.",
        map->stills ? "stills" : "seconds", list, 100 * RM_MAX_DRIFT);
}
