#include "metrics/ecology_cache.h"

#include "colonies/measure.h"
#include "colonies/shape/silhouettes.h"

enum { TILE_VOXELS = 8, NEIGHBOURHOOD_TILES = 1 }; /* a colony's base is fitted to the ground this near to it */

typedef struct {
    bool measured, real, viewed;
    rm_candidate candidate; /* as it was measured, with an outline of its own and a reference to its silhouettes */
    rm_sphere bounds;
    rm_colony colony;
} entry;

struct rm_ecology_cache {
    const rm_surface *surface;
    const rm_map *map;
    rm_visibility *visibility;
    rm_editor *editor;
    rm_surface *spare;

    rm_footprint *footprint;
    rm_transect line;  /* that it was made for */
    uint8_t *class_id; /* of each point, as last measured */
    uint32_t *number;
    GArray *entries; /* by number, less 1 */
};

static void clear_entry(void *item)
{
    entry *e = item;
    rm_polygons_clear(&e->candidate.outline);
    rm_polygons_clear(&e->colony.outline);
    g_clear_pointer(&e->candidate.silhouettes, g_array_unref);
    *e = (entry){0};
}

rm_ecology_cache *rm_ecology_cache_new(const rm_surface *surface, const rm_map *map)
{
    rm_ecology_cache *cache = RM_NEW(
        rm_ecology_cache, surface, map, rm_visibility_new(surface, map), .class_id = g_new0(uint8_t, surface->count),
        .number = g_new0(uint32_t, surface->count), .entries = g_array_new(false, true, sizeof(entry)));
    cache->editor = rm_editor_new(surface, map, cache->visibility);
    g_array_set_clear_func(cache->entries, clear_entry);
    return cache;
}

void rm_ecology_cache_free(rm_ecology_cache *cache)
{
    if (!cache)
        return;
    rm_editor_free(cache->editor);
    rm_visibility_free(cache->visibility);
    rm_surface_free(cache->spare);
    rm_footprint_free(cache->footprint);
    g_free(cache->line.corners);
    g_free(cache->class_id);
    g_free(cache->number);
    g_array_unref(cache->entries);
    g_free(cache);
}

const rm_visibility *rm_ecology_cache_visibility(const rm_ecology_cache *cache)
{
    return cache->visibility;
}

rm_editor *rm_ecology_cache_editor(const rm_ecology_cache *cache)
{
    return cache->editor;
}

const rm_footprint *rm_ecology_cache_last_footprint(const rm_ecology_cache *cache)
{
    return cache->footprint;
}

rm_surface *rm_ecology_cache_take_surface(rm_ecology_cache *cache)
{
    return cache->spare ? g_steal_pointer(&cache->spare) : rm_surface_copy(cache->surface);
}

void rm_ecology_cache_give_surface(rm_ecology_cache *cache, rm_surface *surface)
{
    rm_surface_free(cache->spare);
    cache->spare = surface;
}

/* The line follows the tape, which an edit may have painted over. */
static bool same_line(const rm_transect *a, const rm_transect *b)
{
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = a->corners[i].x == b->corners[i].x && a->corners[i].y == b->corners[i].y;
    return same;
}

rm_footprint *rm_ecology_cache_footprint(rm_ecology_cache *cache, const rm_surface *surface,
                                         const rm_transect *transect, double section_length, rm_pool *pool)
{
    if (cache->footprint && same_line(&cache->line, transect)) {
        rm_dsm *view = cache->footprint->view;
        for (size_t i = 0; i < rm_raster_size(&view->raster); i++) {
            view->class_id[i] = view->point[i] < 0 ? RM_UNLABELLED : surface->class_id[view->point[i]];
            view->z[i] = view->point[i] < 0 ? NAN : view->z[i];
        }
        return cache->footprint;
    }
    rm_footprint_free(cache->footprint);
    g_free(cache->line.corners);
    cache->line = (rm_transect){.corners = g_memdup2(transect->corners, transect->count * sizeof(rm_vec2)),
                                .count = transect->count};
    return cache->footprint = rm_footprint_new(surface, transect, section_length, pool);
}

static entry *entry_of(const rm_ecology_cache *cache, int number)
{
    return &g_array_index(cache->entries, entry, number - 1);
}

static bool same_outline(const rm_polygons *a, const rm_polygons *b)
{
    bool same = a->count == b->count;
    for (int k = 0; same && k < a->count; k++) {
        same = a->rings[k].count == b->rings[k].count;
        for (int i = 0; same && i < a->rings[k].count; i++)
            same = a->rings[k].corners[i].x == b->rings[k].corners[i].x &&
                   a->rings[k].corners[i].y == b->rings[k].corners[i].y;
    }
    return same;
}

static bool same_candidate(const rm_candidate *a, const rm_candidate *b)
{
    return a->class_id == b->class_id && a->edited == b->edited && a->drawn == b->drawn &&
           a->confirmed == b->confirmed && a->other_share == b->other_share && a->risk.spurious == b->risk.spurious &&
           a->risk.fragment == b->risk.fragment && a->risk.fused == b->risk.fused &&
           same_outline(&a->outline, &b->outline);
}

/* Marks the tiles at and around the points whose class or candidate is not as last measured, and takes those over. */
static rm_image find_changes(rm_ecology_cache *cache, const rm_surface *surface, const rm_raster *tiles)
{
    rm_image changed = rm_image_new(tiles->width, tiles->height, 1);
    for (int i = 0; i < surface->count; i++) {
        if (surface->class_id[i] == cache->class_id[i] && surface->colony[i] == cache->number[i])
            continue;
        if (cache->number[i] && cache->number[i] <= cache->entries->len)
            entry_of(cache, (int)cache->number[i])->measured = false;
        cache->class_id[i] = surface->class_id[i];
        cache->number[i] = surface->colony[i];
        int tile = rm_raster_index(tiles, surface->position[i].x, surface->position[i].y);
        changed.pixels[MAX(tile, 0)] = 1;
    }
    return changed;
}

static bool near_change(const rm_image *changed, const rm_raster *tiles, const rm_polygons *outline)
{
    rm_vec2 low, high;
    rm_polygons_bounds(outline, &low, &high);
    rm_vec2 first = rm_raster_from_world(tiles, low.x, high.y), last = rm_raster_from_world(tiles, high.x, low.y);
    for (int row = (int)CLAMP(first.y - NEIGHBOURHOOD_TILES, 0, tiles->height);
         row < fmin(last.y + NEIGHBOURHOOD_TILES, tiles->height); row++)
        for (int column = (int)CLAMP(first.x - NEIGHBOURHOOD_TILES, 0, tiles->width);
             column < fmin(last.x + NEIGHBOURHOOD_TILES, tiles->width); column++)
            if (changed->pixels[row * tiles->width + column])
                return true;
    return false;
}

static rm_sphere bounding_sphere(const rm_surface *surface, rm_list points)
{
    rm_vec3 low = rm_point_vec(surface->position[points.items[0]]), high = low;
    for (int k = 1; k < points.count; k++) {
        rm_point p = surface->position[points.items[k]];
        low = (rm_vec3){MIN(low.x, p.x), MIN(low.y, p.y), MIN(low.z, p.z)};
        high = (rm_vec3){MAX(high.x, p.x), MAX(high.y, p.y), MAX(high.z, p.z)};
    }
    return (rm_sphere){rm_scale(rm_add(low, high), 0.5), rm_distance(low, high) / 2};
}

typedef struct {
    const rm_ecology_cache *cache;
    const rm_candidates *candidates;
    const rm_dsm *dsm;
    const rm_lists *points;
    const GArray *numbers;
} measuring;

static void measure_candidate(void *context, int index)
{
    const measuring *m = context;
    int number = g_array_index(m->numbers, int, index);
    entry *e = entry_of(m->cache, number);
    e->real = rm_colony_measure(m->candidates, m->dsm, number, rm_lists_at(m->points, number), &e->colony);
    e->measured = true;
}

void rm_ecology_cache_measure(rm_ecology_cache *cache, rm_candidates *candidates, const rm_dsm *dsm,
                              const rm_label_cache *labels, rm_pool *pool)
{
    const rm_raster *cells = &dsm->raster;
    rm_raster tiles = {cells->width / TILE_VOXELS + 1, cells->height / TILE_VOXELS + 1, cells->cell * TILE_VOXELS,
                       cells->left, cells->top};
    g_array_set_size(cache->entries, rm_candidates_count(candidates));
    g_auto(rm_image) changed = find_changes(cache, candidates->surface, &tiles);
    g_auto(rm_lists) points = rm_candidates_points(candidates);
    g_autoptr(GArray) numbers = RM_ARRAY_OF(int), focus = RM_ARRAY_OF(rm_sphere);
    for (int number = 1; number <= rm_candidates_count(candidates); number++) {
        const rm_candidate *candidate = rm_candidate_at(candidates, number);
        entry *e = entry_of(cache, number);
        if (!e->measured || !same_candidate(&e->candidate, candidate) ||
            near_change(&changed, &tiles, &candidate->outline)) {
            clear_entry(e);
            e->candidate = *candidate;
            e->candidate.outline = rm_polygons_copy(&candidate->outline);
            g_array_ref(candidate->silhouettes);
            g_array_append_val(numbers, number);
            if (rm_lists_at(&points, number).count > 0) {
                e->bounds = bounding_sphere(candidates->surface, rm_lists_at(&points, number));
                g_array_append_val(focus, e->bounds);
            }
        }
        memcpy(e->candidate.note, candidate->note, RM_NOTE_TEXT);
    }
    rm_visibility_focus(cache->visibility, focus);
    if (labels && focus->len > 0)
        rm_silhouettes_trace(candidates, cache->map, cache->visibility, labels, pool);
    rm_visibility_focus(cache->visibility, NULL);
    for (int number = 1; number <= rm_candidates_count(candidates); number++) {
        GArray *whole = g_array_ref(entry_of(cache, number)->candidate.silhouettes);
        g_array_unref(rm_candidate_at(candidates, number)->silhouettes);
        rm_candidate_at(candidates, number)->silhouettes = whole;
    }
    rm_parallel_for(pool, (int)numbers->len, measure_candidate, &(measuring){cache, candidates, dsm, &points, numbers});
}

bool rm_ecology_cache_colony(const rm_ecology_cache *cache, int number, rm_colony *colony)
{
    const entry *e = entry_of(cache, number);
    *colony = e->colony;
    colony->number = number;
    colony->outline = rm_polygons_copy(&e->colony.outline);
    colony->confirmed = e->candidate.confirmed;
    memcpy(colony->note, e->candidate.note, RM_NOTE_TEXT);
    return e->real;
}

void rm_ecology_cache_best_views(rm_ecology_cache *cache, const rm_surface *surface, rm_pool *pool, rm_colony *colonies,
                                 int count)
{
    g_autoptr(GArray) focus = RM_ARRAY_OF(rm_sphere);
    RM_EACH_OF (const rm_colony, colony, colonies, count)
        if (!entry_of(cache, colony->number)->viewed)
            g_array_append_val(focus, entry_of(cache, colony->number)->bounds);
    rm_visibility_focus(cache->visibility, focus);
    rm_best_views_choose(surface, cache->map, cache->visibility, pool, colonies, count);
    rm_visibility_focus(cache->visibility, NULL);
    RM_EACH_OF (rm_colony, colony, colonies, count) {
        entry *e = entry_of(cache, colony->number);
        const rm_colony *from = e->viewed ? &e->colony : colony;
        rm_colony *to = e->viewed ? colony : &e->colony;
        to->photo = from->photo;
        memcpy(to->anchor, from->anchor, RM_ANCHOR_TEXT);
        e->viewed = true;
    }
}
