#include "colonies/segment/views.h"

#include "sfm/parts.h"
#include "surface/view_set_cover.h"

static const rm_view_cover_goal FOR_NETWORK = {.views = 2, .good = 0.6F, .min_gain = 0.08F};

/* A picture is needed for a place if it is one of its best two and has the first share of the best one's quality, or
 * if it has the second share. */
static const float SECOND_BEST = 0.25F, NEARLY_BEST = 0.6F;
enum { EVERY = 13 };

typedef struct {
    const rm_visibility *visibility;
    const GArray *frames;
    GArray **visible;
} looking;

static void look(void *context, int i)
{
    const looking *l = context;
    l->visible[i] = rm_visible_points_sampled(l->visibility, g_array_index(l->frames, int, i),
                                              (rm_visibility_sampling){.every = EVERY});
}

static void find_rows(const rm_visibility *visibility, int point_count, int height, rm_views *views, rm_pool *pool)
{
    int count = (int)views->pictures->len;
    g_autofree GArray **visible = g_new0(GArray *, count);
    g_autofree float *best = g_new0(float, point_count / EVERY + 1), *second = g_new0(float, point_count / EVERY + 1);
    rm_parallel_for(pool, count, look, &(looking){visibility, views->pictures, visible});
    for (int i = 0; i < count; i++)
        RM_EACH (const rm_visible_point, seen, visible[i]) {
            float quality = rm_view_quality(visibility, seen);
            int place = seen->point / EVERY;
            second[place] = MAX(second[place], MIN(best[place], quality));
            best[place] = MAX(best[place], quality);
        }
    views->rows = g_new0(rm_needed_rows, count);
    for (int i = 0; i < count; i++) {
        g_autoptr(GArray) points = visible[i];
        rm_needed_rows rows = {1, 0};
        RM_EACH (const rm_visible_point, seen, points) {
            int place = seen->point / EVERY;
            if (rm_view_quality(visibility, seen) >=
                CLAMP(second[place], SECOND_BEST * best[place], NEARLY_BEST * best[place]))
                rows =
                    (rm_needed_rows){MIN(rows.top, seen->y / (float)height), MAX(rows.bottom, seen->y / (float)height)};
        }
        views->rows[i] = rows;
    }
}

static void list_label_images(const rm_segmentation_inputs *in, rm_views *views)
{
    for (int entry = 0; entry < rm_label_cache_count(in->labels); entry++) {
        int frame = rm_label_cache_frame(in->labels, entry);
        if (frame < rm_map_frame_count(in->map) && rm_map_frame_at(in->map, frame)->part == in->surface->part) {
            g_array_append_val(views->labelled, frame);
            g_array_append_val(views->entries, entry);
            g_ptr_array_add(views->seen, RM_ARRAY_OF(rm_point_mask));
        }
    }
}

rm_views rm_views_choose(const rm_segmentation_inputs *inputs, const rm_visibility *visibility, const uint8_t *is_node,
                         rm_pool *pool)
{
    rm_views views = {visibility, rm_map_keyframes(inputs->map, inputs->surface->part),
                      g_array_new(false, false, sizeof(int)), g_array_new(false, false, sizeof(int)),
                      .seen = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    g_autoptr(rm_surface) nodes = rm_surface_copy(inputs->surface);
    rm_surface_keep(nodes, is_node);
    if (!inputs->pictures || nodes->count == 0)
        g_array_set_size(views.pictures, 0);
    if (nodes->count == 0)
        return views;
    g_autoptr(rm_visibility) of_nodes = rm_visibility_new(nodes, inputs->map);
    rm_view_set_cover(of_nodes, nodes->count, FOR_NETWORK, views.pictures, pool);
    find_rows(of_nodes, nodes->count, inputs->map->lens.height, &views, pool);
    if (inputs->labels && !inputs->boxes)
        list_label_images(inputs, &views);
    return views;
}

void rm_views_clear(rm_views *views)
{
    g_clear_pointer(&views->pictures, g_array_unref);
    g_clear_pointer(&views->labelled, g_array_unref);
    g_clear_pointer(&views->seen, g_ptr_array_unref);
    g_clear_pointer(&views->rows, g_free);
    g_clear_pointer(&views->entries, g_array_unref);
}
