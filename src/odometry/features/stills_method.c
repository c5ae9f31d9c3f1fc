/* The default tracker, for stills. Nothing is mapped until all photos are in, as they may come in any order. */
#include "odometry/features/stills_frontend.h"
#include "odometry/method.h"
#include "sfm/unordered/mapper.h"
#include "system/machine.h"

typedef struct {
    rm_map *map;
    const rm_job *job;
    rm_stills_frontend *frontend;
} stills;

static void *open_stills(const rm_tracker_options *options G_GNUC_UNUSED, rm_map *map, const rm_job *job,
                         reefmap_error *error G_GNUC_UNUSED)
{
    return RM_NEW(stills, map, job, rm_stills_frontend_new(map, job));
}

static bool push_still(void *state, const rm_frame *frame, const rm_dynamic_mask *dynamic, bool *key,
                       reefmap_error *error G_GNUC_UNUSED)
{
    rm_stills_frontend_push(((stills *)state)->frontend, frame, rm_dynamic_mask_of(dynamic, frame));
    return *key = true;
}

static bool finish_stills(void *state, reefmap_error *error)
{
    stills *s = state;
    bool matched = rm_stills_frontend_finish(s->frontend, error);
    g_clear_pointer(&s->frontend, rm_stills_frontend_free);
    rm_return_freed_memory(); /* of the keypoints, which take more than the adjustment */
    return matched && rm_map_unordered(s->map, s->job, error);
}

static void close_stills(void *state)
{
    rm_stills_frontend_free(((stills *)state)->frontend);
    g_free(state);
}

const rm_odometry_method rm_odometry_stills = {"features", .open = open_stills, .push = push_still,
                                               .finish = finish_stills, .close = close_stills};
