#include "pipeline/tracking.h"

#include "odometry/lamp.h"
#include "odometry/obstructions.h"

/* Of the time. The rest goes to the final adjustment, and for stills to matching and mapping too. */
static const double VIDEO_FRAMES_SHARE = 0.85, STILLS_FRAMES_SHARE = 0.5;

enum { MAX_HELD_FRAMES = 96 }; /* at the start, until it is known what is fixed in the picture */

typedef struct {
    const rm_job *whole;
    double start, span;
} slice;

static bool report_slice(void *context, const char *stage, double done)
{
    const slice *s = context;
    return !s->whole->progress || s->whole->progress(s->whole->context, stage, s->start + s->span * done);
}

static void pass_note(void *context, const char *code, const char *text)
{
    rm_job_note(((const slice *)context)->whole, code, "%s", text);
}

static void note_unposed_photos(const rm_map *map, const rm_footage *footage, const rm_job *job)
{
    g_autoptr(GString) names = g_string_new(NULL);
    RM_EACH (const rm_map_frame, frame, map->frames)
        if (frame->part == RM_UNPOSED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   rm_footage_photo(footage, frame->index)->path);
    if (names->len)
        rm_job_note(job, "photo_left_out",
                    "These share too little with the other photos to be placed, and are left out: %s.", names->str);
}

typedef struct {
    rm_tracker *tracker;
    rm_segmenter *mask_model;
    rm_obstructions *obstructions;
    rm_lamp *lamp;
    rm_keyframe_store *pictures;
    rm_footage *footage;
    rm_pool *pool;
    rm_task *storing; /* this copy of the last keyframe, beside the tracker */
    rm_frame keyframe;
    reefmap_error store_error;
} tracking;

static void store_keyframe(void *context, int unused G_GNUC_UNUSED)
{
    tracking *t = context;
    rm_lamp_add(t->lamp, &t->keyframe);
    if (t->pictures)
        rm_keyframe_store_put(t->pictures, &t->keyframe, &t->store_error);
    rm_frame_clear(&t->keyframe);
}

static bool finish_storing(tracking *t, reefmap_error *error)
{
    rm_task_finish(g_steal_pointer(&t->storing));
    return rm_first_error(&t->store_error, 1, error);
}

static rm_image find_mask(void *context, const rm_frame *frame)
{
    const tracking *t = context;
    rm_image mask = rm_dynamic_classes_mask(t->mask_model, frame);
    rm_dynamic_mask_obstruct(&mask, rm_obstructions_now(t->obstructions));
    return mask;
}

static bool push(tracking *t, const rm_frame *frame, reefmap_error *error)
{
    bool key = false;
    if (!rm_tracker_push(t->tracker, frame, &(rm_dynamic_mask){find_mask, t}, &key, error))
        return false;
    if (!key)
        return true;
    rm_obstructions_vote(t->obstructions);
    rm_footage_keep(t->footage, frame->index);
    if (!finish_storing(t, error))
        return false;
    t->keyframe = rm_frame_copy(frame);
    t->storing = rm_task_start(t->pool, store_keyframe, t);
    return true;
}

static void clear_frame(void *frame)
{
    rm_frame_clear(frame);
}

static bool push_first_frames(tracking *t, rm_footage *footage, reefmap_error *error)
{
    g_autoptr(GArray) held = RM_ARRAY_OF(rm_frame);
    g_array_set_clear_func(held, clear_frame);
    for (const rm_frame *frame = NULL; !rm_obstructions_known(t->obstructions) && held->len < MAX_HELD_FRAMES &&
                                       (frame = rm_footage_next(footage));) {
        rm_obstructions_add(t->obstructions, frame);
        rm_frame copy = rm_frame_copy(frame);
        g_array_append_val(held, copy);
    }
    RM_EACH (const rm_frame, frame, held)
        if (!push(t, frame, error))
            return false;
    return held->len || rm_fail(error, REEFMAP_BAD_INPUT,
                                "Not one frame of the footage can be decoded. Copy it from the camera's card again.");
}

/* `progress` is the context of `job`, and runs to `share`. */
static bool push_frames(tracking *t, const rm_job *job, slice *progress, double share, reefmap_error *error)
{
    const rm_footage_info *info = rm_footage_about(t->footage);
    if (!rm_job_progress(job, "tracking", 0, error) || !push_first_frames(t, t->footage, error))
        return false;
    for (const rm_frame *frame = NULL; (frame = rm_footage_next(t->footage));) {
        progress->start = share * (frame->index - info->first) / (info->end - info->first);
        rm_obstructions_add(t->obstructions, frame);
        if (!push(t, frame, error) || !rm_job_progress(job, "tracking", 0, error))
            return false;
    }
    return true;
}

rm_map *rm_track_footage(rm_footage *footage, rm_tracker_options options, rm_keyframe_store *pictures,
                         const rm_job *job, reefmap_error *error)
{
    if (!rm_footage_check_mappable(footage, error))
        return NULL;
    const rm_footage_info *info = rm_footage_about(footage);
    slice progress = {.whole = job};
    rm_job sliced = {job->pool, report_slice, pass_note, &progress};
    options.width = info->width;
    options.height = info->height;
    options.stills = info->stills;
    options.focal_hint = info->focal_hint;
    options.lenses = *rm_footage_lenses(footage);
    g_autoptr(rm_tracker) tracker = rm_tracker_new(&options, &sliced, error);
    int mask_threads = CLAMP(rm_pool_threads(job->pool) / 2, 1, 4); /* each keyframe waits for its mask */
    g_autoptr(rm_segmenter) mask_model = tracker ? rm_dynamic_classes_model(mask_threads, error) : NULL;
    if (!mask_model)
        return NULL;
    double share = info->stills ? STILLS_FRAMES_SHARE : VIDEO_FRAMES_SHARE;
    g_autoptr(rm_obstructions) obstructions = rm_obstructions_new();
    g_autoptr(rm_lamp) lamp = rm_lamp_new();
    tracking t = {tracker, mask_model, obstructions, lamp, pictures, footage, .pool = job->pool};
    bool pushed = push_frames(&t, &sliced, &progress, share, error);
    if (!finish_storing(&t, error) || !pushed)
        return NULL;
    progress = (slice){job, share, 1 - share};
    rm_map *map = rm_tracker_finish(tracker, error);
    if (!map)
        return NULL;
    if (info->stills)
        note_unposed_photos(map, footage, job);
    rm_obstructions_overall(obstructions, map->obstructed);
    g_auto(rm_plane) gain = rm_lamp_gain(lamp, map);
    if (gain.values && pictures)
        rm_keyframe_store_relight(pictures, &gain);
    return map;
}
