#include "odometry/direct/initialiser.h"

#include "base/quantile.h"
#include "sfm/parts.h"
#include "sfm/validate_calibration.h"

enum { MIN_KEYFRAMES = 16, MAX_BUFFERED = 300 };

static void clear_buffered(void *buffered)
{
    rm_image_clear(&((rm_buffered_frame *)buffered)->luma);
    rm_image_clear(&((rm_buffered_frame *)buffered)->dynamic);
}

rm_initialiser *rm_initialiser_new(const rm_map *dive, rm_pool *pool)
{
    rm_map *map = rm_map_new();
    map->lens = dive->lens;
    map->lens_given = dive->lens_given;
    if (!map->lens_given)
        map->lens.aspect = 1; /* for each initialiser to measure, and say so */
    rm_initialiser *initialiser =
        RM_NEW(rm_initialiser, rm_map_frame_count(dive) - 1, map, RM_ARRAY_OF(rm_buffered_frame), RM_ARRAY_OF(int),
               rm_video_frontend_new(pool), rm_mapper_new(map, pool));
    g_array_set_clear_func(initialiser->frames, clear_buffered);
    return initialiser;
}

void rm_initialiser_free(rm_initialiser *initialiser)
{
    if (!initialiser)
        return;
    rm_mapper_free(initialiser->mapper);
    rm_video_frontend_free(initialiser->frontend);
    rm_map_free(initialiser->map);
    g_array_unref(initialiser->frames);
    g_array_unref(initialiser->kept);
    g_free(initialiser);
}

typedef struct {
    const rm_dynamic_mask *dynamic;
    rm_image *kept;
} mask_keeper;

static rm_image find_and_keep(void *context, const rm_frame *frame)
{
    const mask_keeper *keeper = context;
    *keeper->kept = rm_dynamic_mask_of(keeper->dynamic, frame);
    return rm_image_copy(keeper->kept);
}

/* The pictures are thinned evenly, sparing keyframes. Once those are too many, the oldest pictures go. */
static void drop_a_picture(rm_initialiser *initialiser)
{
    const int *kept = (const int *)initialiser->kept->data;
    int dropped = 0, closest = G_MAXINT, keys = 0;
    for (int i = 1; i < (int)initialiser->kept->len - 1; i++) {
        if (rm_map_frame_at(initialiser->map, kept[i])->key) {
            keys++;
        } else if (kept[i + 1] - kept[i - 1] < closest) {
            closest = kept[i + 1] - kept[i - 1];
            dropped = i;
        }
    }
    dropped = keys > MAX_BUFFERED / 4 ? 0 : dropped;
    clear_buffered(&g_array_index(initialiser->frames, rm_buffered_frame, kept[dropped]));
    g_array_remove_index(initialiser->kept, (guint)dropped);
}

bool rm_initialiser_push(rm_initialiser *initialiser, const rm_frame *frame, const rm_image *luma,
                         const rm_dynamic_mask *dynamic)
{
    rm_buffered_frame buffered = {.luma = rm_image_copy(luma)};
    g_autoptr(GArray) features = RM_ARRAY_OF(rm_feature);
    rm_tracked_frame tracked = {.features = features};
    rm_video_frontend_push(initialiser->frontend, frame,
                           &(rm_dynamic_mask){find_and_keep, &(mask_keeper){dynamic, &buffered.dynamic}}, &tracked);
    const rm_map_frame about = rm_map_frame_of(frame);
    rm_mapper_add(initialiser->mapper, &about, &tracked);
    g_array_append_val(initialiser->kept, (int){(int)initialiser->frames->len});
    g_array_append_val(initialiser->frames, buffered);
    if (initialiser->kept->len > MAX_BUFFERED)
        drop_a_picture(initialiser);
    return tracked.key;
}

bool rm_initialiser_ready(const rm_initialiser *initialiser)
{
    const rm_map *map = initialiser->map;
    if (!map->part_count || rm_map_frame_at(map, rm_map_frame_count(map) - 1)->part != map->part_count - 1)
        return false;
    g_autoptr(GArray) keys = rm_map_keyframes(map, map->part_count - 1);
    return keys->len >= MIN_KEYFRAMES;
}

static void keep_note(void *notes, const char *code, const char *text)
{
    g_ptr_array_add(notes, g_strdup(code));
    g_ptr_array_add(notes, g_strdup(text));
}

rm_initialiser_verdict rm_initialiser_finish(rm_initialiser *initialiser, rm_pool *pool)
{
    rm_initialiser_verdict verdict = {.notes = g_ptr_array_new_with_free_func(g_free)};
    rm_mapper_finish(initialiser->mapper);
    if (rm_map_global_ba_validated(initialiser->map, &(rm_job){pool, .note = keep_note, .context = verdict.notes},
                                   &verdict.refusal))
        rm_map_check_unshifted(initialiser->map, "direct", &verdict.refusal);
    verdict.lens_suspect = initialiser->map->lens_suspect;
    return verdict;
}

double rm_initialiser_inv_range(const rm_initialiser *initialiser, int frame)
{
    const rm_map *map = initialiser->map;
    const rm_map_frame *observer = rm_map_frame_at(map, frame);
    g_autofree float *values = g_new(float, observer->observation_count);
    size_t count = 0;
    RM_EACH_OBSERVATION (observation, map, observer) {
        const rm_map_point *point = rm_map_point_at(map, observation->point);
        if (point->rel_sigma < 0.3F && point->inv_range > 0)
            values[count++] = (float)point->inv_range;
    }
    return count ? rm_quantile(values, count, 0.5) : map->inv_range;
}
