#include "surface/mosaic.h"

#include "base/lists.h"
#include "base/quantile.h"
#include "surface/coverage.h"
#include "surface/mosaic_paint.h"
#include "surface/pictures.h"

enum { CELLS_A_TASK = 1024, LOOKS_AT_ONCE = 8 };

static const rm_coverage ONE_SHARP_LOOK = {.looks = 1, .good = 0.6F};

void rm_mosaic_clear(rm_mosaic *mosaic)
{
    rm_image_clear(&mosaic->rgba);
}

static rm_top_view *view_within(const rm_surface *surface, size_t most_cells)
{
    for (double cell = surface->spacing;; cell += surface->spacing) {
        g_autoptr(rm_top_view) view = rm_top_view_new(surface, cell);
        if ((size_t)view->width * (size_t)view->height <= MAX(most_cells, 4))
            return g_steal_pointer(&view);
        cell = view->cell;
    }
}

static GArray *choose_frames(const rm_sight *sight, const rm_surface *surface, const rm_map *map, rm_pool *pool)
{
    GArray *frames = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < rm_map_frame_count(map); i++)
        if (rm_map_frame_at(map, i)->key && rm_map_frame_at(map, i)->part == surface->part)
            g_array_append_val(frames, i);
    rm_cover(sight, surface->count, ONE_SHARP_LOOK, frames, pool);
    return frames;
}

/* The best look at a point. */
typedef struct {
    int chosen; /* in the chosen frames */
    float quality, range;
} look;

typedef struct {
    const rm_sight *sight;
    const int *frames;
    GArray *seen[LOOKS_AT_ONCE];
} looking;

static void look_from(void *context, int i)
{
    looking *l = context;
    l->seen[i] = rm_sight_look(l->sight, l->frames[i]);
}

static look *find_best_looks(const rm_sight *sight, int point_count, const GArray *frames, rm_pool *pool)
{
    look *best = g_new0(look, point_count);
    for (int first = 0; first < (int)frames->len; first += LOOKS_AT_ONCE) {
        looking l = {sight, &g_array_index(frames, int, first), {0}};
        int count = MIN(LOOKS_AT_ONCE, (int)frames->len - first);
        rm_parallel_for(pool, count, look_from, &l);
        for (int i = 0; i < count; i++) {
            g_autoptr(GArray) found = l.seen[i];
            for (guint k = 0; k < found->len; k++) {
                const rm_seen *seen = &g_array_index(found, rm_seen, k);
                float quality = rm_sight_quality(sight, seen);
                if (quality > best[seen->point].quality)
                    best[seen->point] = (look){first + i, quality, seen->range};
            }
        }
    }
    return best;
}

/* List k holds the cells that the k-th chosen frame sees best, and the last those that none sees. `range` is the
 * median distance of those looks, or NaN. */
static rm_lists share_out_cells(const rm_top_view *view, const look *best, int frame_count, double *range)
{
    int cells = view->width * view->height;
    g_autofree int *keys = g_new(int, cells);
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(float));
    for (int i = 0; i < cells; i++) {
        const look *at = view->point[i] < 0 ? NULL : &best[view->point[i]];
        keys[i] = !at ? -1 : at->quality > 0 ? at->chosen : frame_count;
        if (at && at->quality > 0)
            g_array_append_val(ranges, at->range);
    }
    *range = rm_quantile((float *)(void *)ranges->data, ranges->len, 0.5);
    return rm_lists_by_key(keys, cells, frame_count + 1);
}

typedef struct {
    const rm_easel *easel;
    const rm_brightness *shot;
    rm_list cells;
} painting;

static void paint_some(void *context, int task)
{
    const painting *p = context;
    for (int i = task * CELLS_A_TASK; i < MIN((task + 1) * CELLS_A_TASK, p->cells.count); i++)
        rm_easel_paint(p->easel, p->shot, p->cells.items[i]);
}

static void paint_cells(const rm_easel *easel, const rm_brightness *shot, rm_list cells, rm_pool *pool)
{
    rm_parallel_for(pool, (cells.count + CELLS_A_TASK - 1) / CELLS_A_TASK, paint_some, &(painting){easel, shot, cells});
}

static bool paint_frames(const rm_easel *easel, const rm_pictures *source, const GArray *frames, const rm_lists *cells,
                         const rm_job *job, reefmap_error *error)
{
    for (int i = 0; i < (int)frames->len; i++) {
        const int *frame = &g_array_index(frames, int, i);
        g_auto(rm_image) rgb = {0};
        if (!rm_job_progress(job, "mosaic", (double)i / frames->len, error) ||
            !rm_pictures_get(source, frame, 1, &rgb, NULL, error))
            return false;
        g_auto(rm_brightness) shot = rm_brightness_new(rm_map_frame_at(source->map, *frame), &rgb);
        paint_cells(easel, &shot, rm_lists_at(cells, i), job->pool);
    }
    paint_cells(easel, NULL, rm_lists_at(cells, (int)frames->len), job->pool);
    return true;
}

bool rm_mosaic_make(const rm_surface *surface, const rm_map *map, const rm_store *pictures, rm_footage *footage,
                    size_t most_pixels, rm_mosaic *mosaic, const rm_job *job, reefmap_error *error)
{
    rm_pictures source = {map, pictures, footage, map->lens.width, map->lens.height};
    if (footage) {
        source.width = rm_footage_about(footage)->full_width;
        source.height = rm_footage_about(footage)->full_height;
    }
    g_autoptr(rm_top_view) view = view_within(surface, most_pixels);
    g_autoptr(rm_sight) sight = rm_sight_new(surface, map);
    g_autoptr(GArray) frames = choose_frames(sight, surface, map, job->pool);
    g_autofree look *best = find_best_looks(sight, surface->count, frames, job->pool);
    double range = NAN, sharpness = rm_lens_sharpness(&map->lens);
    g_auto(rm_lists) cells = share_out_cells(view, best, (int)frames->len, &range);
    g_clear_pointer(&best, g_free);

    double resolved = ceil(view->cell * sharpness * source.width / map->lens.width / range);
    int side = (int)fmin(fmax(resolved, 1), fmax(sqrt((double)most_pixels / view->width / view->height), 1));
    *mosaic =
        (rm_mosaic){rm_image_new(side * view->width, side * view->height, 4), view->cell / side, view->left, view->top};
    rm_easel easel = {.surface = surface, .view = view, .sharpness = sharpness, .side = side, .rgba = &mosaic->rgba};
    rm_projector_init(&easel.projector, &map->lens);
    return paint_frames(&easel, &source, frames, &cells, job, error);
}
