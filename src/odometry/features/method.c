/* The default tracker, for video. The front end runs on the calling thread, and the mapper beside it, a batch of frames
 * behind. Nothing flows back from the mapper, so the result does not depend on which of them is faster. */
#include "odometry/method.h"
#include "odometry/features/video_frontend.h"
#include "sfm/incremental_mapper.h"
#include "sfm/perspective_bias.h"
#include "sfm/precise_tracks.h"

enum { KEYS_IN_BATCH = 4, FRAMES_IN_BATCH = 64 };

typedef struct {
    rm_map_frame frame;
    rm_tracked_frame tracked;
} queued;

typedef struct {
    rm_pool *pool;
    rm_map *map;
    rm_video_frontend *video;
    rm_patch_tracker *patches;
    rm_mapper *mapper;
    GArray *filling, *mapping; /* queued */
    int keys_filling;
    rm_task *task;
} features;

static void *open_features(const rm_tracker_options *options G_GNUC_UNUSED, rm_map *map, const rm_job *job,
                           reefmap_error *error G_GNUC_UNUSED)
{
    rm_pool *pool = job->pool;
    features *f = RM_NEW(features, pool, map, .mapper = rm_mapper_new(map, pool), .filling = RM_ARRAY_OF(queued),
                         .mapping = RM_ARRAY_OF(queued));
    f->video = rm_video_frontend_new(pool);
    f->patches = rm_patch_tracker_new(pool);
    rm_video_frontend_guide(f->video, f->patches);
    rm_mapper_be_patient(f->mapper);
    return f;
}

static void map_batch(void *context, int unused G_GNUC_UNUSED)
{
    features *f = context;
    RM_EACH (queued, q, f->mapping) {
        rm_mapper_add(f->mapper, &q->frame, &q->tracked);
        g_array_unref(q->tracked.features);
    }
    g_array_set_size(f->mapping, 0);
}

static void submit_batch(features *f)
{
    rm_task_finish(f->task);
    GArray *emptied = f->mapping;
    f->mapping = f->filling;
    f->filling = emptied;
    f->keys_filling = 0;
    f->task = rm_task_start(f->pool, map_batch, f);
}

static bool push_features(void *state, const rm_frame *frame, const rm_dynamic_mask *dynamic, bool *key,
                          reefmap_error *error G_GNUC_UNUSED)
{
    features *f = state;
    queued q = {rm_map_frame_of(frame), {.features = RM_ARRAY_OF(rm_feature)}};
    rm_video_frontend_push(f->video, frame, dynamic, &q.tracked);
    g_array_append_val(f->filling, q);
    f->keys_filling += q.tracked.key;
    if (f->keys_filling == KEYS_IN_BATCH || f->filling->len == FRAMES_IN_BATCH)
        submit_batch(f);
    *key = q.tracked.key;
    return true;
}

static void close_features(void *state)
{
    features *f = state;
    submit_batch(f);
    rm_task_finish(f->task);
    rm_mapper_finish(f->mapper);
    rm_mapper_free(f->mapper);
    rm_patch_tracks *patches = rm_patch_tracker_tracks(f->patches);
    rm_remove_perspective_bias(f->map, patches, f->pool);
    rm_map_add_precise_tracks(f->map, patches->keyframes);
    rm_patch_tracker_free(f->patches);
    rm_video_frontend_free(f->video);
    g_array_unref(f->filling);
    g_array_unref(f->mapping);
    g_free(f);
}

const rm_odometry_method rm_odometry_features = {"features", .open = open_features, .push = push_features,
                                                 .close = close_features};
