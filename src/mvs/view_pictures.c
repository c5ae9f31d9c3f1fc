#include "mvs/view_pictures.h"

#include "image/resize.h"

/* Pixels a radian, at which a cell of a depth map is about 0.8 voxels wide. An action camera's video has about 640. */
static const double REDUCED_FOCAL = 720;
static const double MIN_REDUCTION = 1.15; /* a smaller one would blur the pictures for little gain */

struct rm_view_pictures {
    const rm_map *map;
    const rm_keyframe_store *store;
    rm_map *reduced;   /* NULL if the pictures keep their size */
    GHashTable *held;  /* a frame of the map to its rm_frame, which is empty if it cannot be read */
    GPtrArray *unread; /* of those */
};

static int even_side(int side, double scale)
{
    return MAX(2 * (int)lround(side * scale / 2), 2);
}

/* Goes by the widest of the lenses. */
static rm_map *reduce_map(const rm_map *map)
{
    double focal = INFINITY;
    for (int i = 0; i < map->lens_count; i++)
        focal = fmin(focal, rm_lens_pixels_per_radian(&map->lenses[i]));
    if (!map->stills || !(focal > MIN_REDUCTION * REDUCED_FOCAL))
        return NULL;
    double scale = REDUCED_FOCAL / focal;
    int width = even_side(map->lens.width, scale), height = even_side(map->lens.height, scale);
    rm_map *reduced = rm_map_copy(map);
    for (int i = 0; i < map->lens_count; i++)
        reduced->lenses[i] = rm_lens_resized(&map->lenses[i], width, height);
    RM_EACH (rm_map_frame, frame, reduced->frames)
        frame->crop.shift =
            (rm_vec2){frame->crop.shift.x * width / map->lens.width, frame->crop.shift.y * height / map->lens.height};
    return reduced;
}

static void free_frame(void *frame)
{
    rm_frame_clear(frame);
    g_free(frame);
}

rm_view_pictures *rm_view_pictures_new(const rm_map *map, const rm_keyframe_store *store)
{
    return RM_NEW(rm_view_pictures, map, store, reduce_map(map), g_hash_table_new_full(NULL, NULL, NULL, free_frame),
                  .unread = g_ptr_array_new());
}

void rm_view_pictures_free(rm_view_pictures *pictures)
{
    if (!pictures)
        return;
    rm_map_free(pictures->reduced);
    g_hash_table_unref(pictures->held);
    g_ptr_array_unref(pictures->unread);
    g_free(pictures);
}

const rm_map *rm_view_pictures_map(const rm_view_pictures *pictures)
{
    return pictures->reduced ? pictures->reduced : pictures->map;
}

static void read_picture(void *context, int i)
{
    const rm_view_pictures *pictures = context;
    rm_frame *frame = pictures->unread->pdata[i];
    if (!rm_keyframe_store_get(pictures->store, frame->index, frame))
        return;
    if (frame->luma.width != pictures->map->lens.width || frame->luma.height != pictures->map->lens.height) {
        rm_frame_clear(frame);
    } else if (pictures->reduced) {
        g_auto(rm_frame) whole = *frame;
        int width = pictures->reduced->lens.width, height = pictures->reduced->lens.height;
        frame->luma = rm_image_resize(&whole.luma, width, height);
        frame->cb = rm_image_resize(&whole.cb, width / 2, height / 2);
        frame->cr = rm_image_resize(&whole.cr, width / 2, height / 2);
    }
}

static void *key_of(const rm_stereo_plan *plan, int view)
{
    return GINT_TO_POINTER(view ? plan->sources[view - 1] : plan->frame);
}

void rm_view_pictures_hold(rm_view_pictures *pictures, const rm_stereo_plan *plans, int count, rm_pool *pool)
{
    GHashTable *before = pictures->held;
    pictures->held = g_hash_table_new_full(NULL, NULL, NULL, free_frame);
    g_ptr_array_set_size(pictures->unread, 0);
    RM_EACH_OF (const rm_stereo_plan, plan, plans, count)
        for (int view = 0; view <= plan->source_count; view++) {
            void *key = key_of(plan, view), *frame = NULL;
            if (g_hash_table_contains(pictures->held, key))
                continue;
            if (!g_hash_table_steal_extended(before, key, NULL, &frame)) {
                frame = RM_NEW(rm_frame, .index = rm_map_frame_at(pictures->map, GPOINTER_TO_INT(key))->index);
                g_ptr_array_add(pictures->unread, frame);
            }
            g_hash_table_insert(pictures->held, key, frame);
        }
    g_hash_table_unref(before);
    rm_parallel_for(pool, (int)pictures->unread->len, read_picture, pictures);
}

bool rm_view_pictures_of(const rm_view_pictures *pictures, const rm_stereo_plan *plan,
                         rm_frame frames[RM_MAX_SOURCES + 1])
{
    for (int view = 0; view <= plan->source_count; view++) {
        frames[view] = *(const rm_frame *)g_hash_table_lookup(pictures->held, key_of(plan, view));
        if (!frames[view].luma.pixels)
            return false;
    }
    return true;
}
