#include "colonies/edits/edit.h"

#include "colonies/edits/cut.h"
#include "colonies/shape/outline.h"
#include "image/distance_transform.h"
#include "surface/dsm.h"

enum { TILE_CELLS = 16, CHECKPOINT_LAG = 6 /* edits */ };

/* A point is under something else if it is this many voxels below the top, and its normal's z is above that. */
static const double UNDER = 3, UPWARD = 0.5;
static const double MIN_REMAINDER = 0.25; /* with less of its outline left, a colony that was drawn over is gone */
static const double BORDER = 1.5;         /* voxels */
static const double MAX_BEYOND = 80;      /* voxels by which a drawn colony may pass the surface's bounding box */

static const struct {
    const char *action, *count;
} NAMES[RM_EDIT_ACTIONS] = {{"delete", "deleted"}, {"relabel", "relabelled"}, {"merge", "merged"},
                            {"split", "split"},    {"add", "added"},          {"redraw", "redrawn"},
                            {"paint", "painted"},  {"confirm", "confirmed"},  {"note", "noted"},
                            {"define", "defined"}, {"link", "linked"},        {"unlink", "unlinked"}};

const char *rm_edit_action_name(rm_edit_action action)
{
    return NAMES[action].action;
}

const char *rm_edit_count_name(rm_edit_action action)
{
    return NAMES[action].count;
}

static void clear_edit(void *data)
{
    rm_edit *edit = data;
    g_free(edit->origin);
    g_free(edit->note);
    g_free(edit->key);
    rm_polygons_clear(&edit->stroke);
    rm_polygons_clear(&edit->former);
    rm_polygons_clear(&edit->outline);
}

GArray *rm_edits_new(void)
{
    GArray *edits = g_array_new(false, true, sizeof(rm_edit));
    g_array_set_clear_func(edits, clear_edit);
    return edits;
}

/* Where a point's class is from. A vacated one left a colony, and is to take the class of the nearest ground. */
enum { FROM_LABELS, VACATED, DECIDED };

/* The state after the first few edits. */
typedef struct {
    GPtrArray *keys; /* of those edits */
    GByteArray *matched;
    GPtrArray *candidates;
    uint8_t *class_id, *source;
    uint32_t *colony;
} checkpoint;

struct rm_editor {
    const rm_surface *unedited;
    const rm_map *map;
    const rm_visibility *visibility;
    rm_dsm *dsm; /* made for the first edit, like the tiles */
    rm_raster tiles;
    rm_lists by_tile; /* the points */
    uint8_t *source;  /* of each point */
    checkpoint saved;

    /* While edits are applied: */
    rm_candidates *candidates;
    rm_surface *surface;
    GPtrArray *members;  /* for each candidate, an array of the points that are or were its own */
    GByteArray *matched; /* of each edit so far: it found something to act on */
};

rm_editor *rm_editor_new(const rm_surface *surface, const rm_map *map, const rm_visibility *visibility)
{
    return RM_NEW(rm_editor, surface, map, visibility, .source = g_new0(uint8_t, surface->count));
}

static void checkpoint_clear(checkpoint *saved)
{
    if (!saved->keys)
        return;
    g_ptr_array_unref(saved->keys);
    g_byte_array_unref(saved->matched);
    g_ptr_array_unref(saved->candidates);
    g_free(saved->class_id);
    g_free(saved->source);
    g_free(saved->colony);
    *saved = (checkpoint){0};
}

void rm_editor_free(rm_editor *editor)
{
    if (!editor)
        return;
    rm_dsm_free(editor->dsm);
    rm_lists_clear(&editor->by_tile);
    checkpoint_clear(&editor->saved);
    g_free(editor->source);
    g_free(editor);
}

bool rm_editor_decided(const rm_editor *editor, int point)
{
    return editor->source[point] == DECIDED;
}

static void index_points(rm_editor *e)
{
    const rm_surface *surface = e->unedited;
    e->dsm = rm_dsm_new(surface, NULL);
    const rm_raster *cells = &e->dsm->raster;
    e->tiles = (rm_raster){cells->width / TILE_CELLS + 1, cells->height / TILE_CELLS + 1, cells->cell * TILE_CELLS,
                           cells->left, cells->top};
    g_autofree int *tile = g_new(int, surface->count);
    for (int i = 0; i < surface->count; i++)
        tile[i] = rm_raster_index(&e->tiles, surface->position[i].x, surface->position[i].y);
    e->by_tile = rm_lists_by_key(tile, surface->count, (int)rm_raster_size(&e->tiles));
}

static GPtrArray *list_members(const rm_candidates *candidates)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int number = 1; number <= rm_candidates_count(candidates); number++)
        g_ptr_array_add(lists, RM_ARRAY_OF(int));
    for (int i = 0; i < candidates->surface->count; i++)
        if (candidates->surface->colony[i])
            g_array_append_val(lists->pdata[candidates->surface->colony[i] - 1], i);
    return lists;
}

static void save_checkpoint(rm_editor *e, const GArray *edits)
{
    size_t count = (size_t)e->surface->count;
    checkpoint_clear(&e->saved);
    e->saved = (checkpoint){g_ptr_array_new_with_free_func(g_free),
                            g_byte_array_append(g_byte_array_new(), e->matched->data, e->matched->len),
                            rm_candidate_list_copy(e->candidates->list),
                            g_memdup2(e->surface->class_id, count),
                            g_memdup2(e->source, count),
                            g_memdup2(e->surface->colony, count * sizeof(uint32_t))};
    for (guint i = 0; i < e->matched->len; i++)
        g_ptr_array_add(e->saved.keys, g_strdup(g_array_index(edits, rm_edit, i).key));
}

/* If the edits begin with those of the checkpoint. */
static void restore_checkpoint(rm_editor *e, const GArray *edits)
{
    const checkpoint *saved = &e->saved;
    if (!saved->keys || saved->keys->len > edits->len)
        return;
    for (guint i = 0; i < saved->keys->len; i++)
        if (!saved->keys->pdata[i] || g_strcmp0(saved->keys->pdata[i], g_array_index(edits, rm_edit, i).key) != 0)
            return;
    size_t count = (size_t)e->surface->count;
    g_byte_array_append(e->matched, saved->matched->data, saved->matched->len);
    g_ptr_array_unref(e->candidates->list);
    e->candidates->list = rm_candidate_list_copy(saved->candidates);
    memcpy(e->surface->class_id, saved->class_id, count);
    memcpy(e->source, saved->source, count);
    memcpy(e->surface->colony, saved->colony, count * sizeof(uint32_t));
}

/* Borrowed until the candidate gains a point. */
static rm_list members(const rm_editor *e, int number)
{
    GArray *points = e->members->pdata[number - 1];
    int *items = (int *)(void *)points->data, count = 0;
    for (guint i = 0; i < points->len; i++)
        if (e->surface->colony[items[i]] == (uint32_t)number)
            items[count++] = items[i];
    g_array_set_size(points, count);
    return (rm_list){items, count};
}

static void give_point(const rm_editor *e, int point, int number)
{
    e->surface->colony[point] = (uint32_t)number;
    g_array_append_val(e->members->pdata[number - 1], point);
}

static int add_candidate(const rm_editor *e, int class_id, rm_polygons outline)
{
    rm_candidates_add(e->candidates, class_id, outline)->edited = true;
    g_ptr_array_add(e->members, g_array_new(false, false, sizeof(int)));
    return rm_candidates_count(e->candidates);
}

/* A person has decided this outline, so neither it nor any other is a fragment of the other. */
static void settle(const rm_editor *e, int number)
{
    rm_candidate *settled = rm_candidate_at(e->candidates, number);
    settled->edited = true;
    settled->risk = (rm_segmentation_risk){0};
    settled->other_share = 0;
    g_array_set_size(settled->silhouettes, 0);
    for (int other = 1; other <= rm_candidates_count(e->candidates); other++) {
        rm_candidate *candidate = rm_candidate_at(e->candidates, other);
        if (other == number || candidate->neighbour == number) {
            candidate->neighbour = 0;
            candidate->risk.fragment = 0;
        }
    }
}

static void remove_candidate(const rm_editor *e, int number, bool vacate)
{
    rm_list points = members(e, number);
    for (int k = 0; k < points.count; k++) {
        e->surface->colony[points.items[k]] = 0;
        e->source[points.items[k]] = vacate ? VACATED : e->source[points.items[k]];
    }
    rm_polygons_clear(&rm_candidate_at(e->candidates, number)->outline);
    settle(e, number);
}

static void replace_outline(rm_candidate *candidate, const rm_polygons *with, rm_overlay operation)
{
    rm_polygons outline = rm_polygons_overlay(&candidate->outline, with, operation);
    rm_polygons_clear(&candidate->outline);
    candidate->outline = outline;
}

static rm_vec2 plan_position(const rm_editor *e, int point)
{
    return (rm_vec2){e->surface->position[point].x, e->surface->position[point].y};
}

/* The points, as int, of what shows from above in a polygon, with its flanks and underside. */
static GArray *points_within(const rm_editor *e, const rm_polygons *polygons)
{
    GArray *points = g_array_new(false, false, sizeof(int));
    rm_vec2 low, high;
    rm_polygons_bounds(polygons, &low, &high);
    rm_vec2 first = rm_raster_from_world(&e->tiles, low.x, high.y),
            last = rm_raster_from_world(&e->tiles, high.x, low.y);
    for (int row = (int)CLAMP(first.y, 0, e->tiles.height); row < fmin(last.y, e->tiles.height); row++)
        for (int column = (int)CLAMP(first.x, 0, e->tiles.width); column < fmin(last.x, e->tiles.width); column++) {
            rm_list tile = rm_lists_at(&e->by_tile, row * e->tiles.width + column);
            for (const int *point = tile.items; point < tile.items + tile.count; point++) {
                rm_point p = e->surface->position[*point];
                int cell = rm_dsm_index(e->dsm, p.x, p.y);
                bool under = cell >= 0 && e->dsm->z[cell] - p.z > UNDER * e->surface->voxel_size &&
                             e->surface->normal[*point].z > UPWARD;
                if (!under && rm_polygons_contain(polygons, plan_position(e, *point)))
                    g_array_append_val(points, *point);
            }
        }
    return points;
}

static bool boxes_meet(const rm_polygons *polygons, rm_vec2 low, rm_vec2 high)
{
    rm_vec2 own_low, own_high;
    rm_polygons_bounds(polygons, &own_low, &own_high);
    return own_low.x <= high.x && own_low.y <= high.y && low.x <= own_high.x && low.y <= own_high.y;
}

bool rm_edits_check_extent(const GArray *edits, const rm_surface *surface, reefmap_error *error)
{
    rm_vec2 low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (const rm_point *p = surface->position; edits->len > 0 && p < surface->position + surface->count; p++) {
        low = (rm_vec2){fmin(low.x, p->x), fmin(low.y, p->y)};
        high = (rm_vec2){fmax(high.x, p->x), fmax(high.y, p->y)};
    }
    for (guint i = 0; i < edits->len; i++) {
        const rm_edit *edit = &g_array_index(edits, rm_edit, i);
        const rm_polygons *outline = &edit->outline;
        if (edit->action == RM_EDIT_PAINT || !boxes_meet(outline, low, high))
            continue;
        for (const rm_ring *ring = outline->rings; ring < outline->rings + outline->count; ring++)
            for (const rm_vec2 *c = ring->corners; c < ring->corners + ring->count; c++)
                if (fmax(fmax(low.x - c->x, c->x - high.x), fmax(low.y - c->y, c->y - high.y)) >
                    MAX_BEYOND * surface->voxel_size)
                    return rm_fail(error, REEFMAP_BAD_INPUT,
                                   "%s has a corner at (%.4g %.4g), far beyond the map, where x runs from %.2f to %.2f "
                                   "and y from %.2f to %.2f. Correct that corner, or remove the edit.",
                                   edit->origin, c->x, c->y, low.x, high.x, low.y, high.y);
    }
    return true;
}

/* Takes an area from every colony but those that `spared`, a class or 0, can be part of. */
static void cut_from_colonies(const rm_editor *e, const rm_polygons *area, int spared)
{
    rm_vec2 low, high;
    rm_polygons_bounds(area, &low, &high);
    for (int number = 1; number <= rm_candidates_count(e->candidates); number++) {
        rm_candidate *candidate = rm_candidate_at(e->candidates, number);
        if (!boxes_meet(&candidate->outline, low, high))
            continue;
        g_auto(rm_polygons) shared = rm_polygons_overlay(&candidate->outline, area, RM_INTERSECTION);
        if (shared.count == 0)
            continue;
        candidate->edited = true;
        if (rm_classes_alike(e->candidates->classes, candidate->class_id, spared))
            continue;
        double before = rm_polygons_area(&candidate->outline);
        replace_outline(candidate, area, RM_DIFFERENCE);
        candidate->drawn |= spared != RM_UNLABELLED;
        if (!spared && rm_polygons_area(&candidate->outline) < MIN_REMAINDER * before)
            remove_candidate(e, number, true);
    }
}

/* Bleached and dead patches keep their classes if the colony's own is the commonest of its kind there. */
static bool add_colony(const rm_editor *e, const rm_polygons *outline, int class_id)
{
    g_autoptr(GArray) within = points_within(e, outline);
    if (within->len == 0)
        return false;
    const int *points = (const int *)(void *)within->data;
    const rm_classes *classes = e->candidates->classes;
    int counts[RM_CLASS_IDS] = {0};
    for (guint i = 0; i < within->len; i++)
        counts[e->surface->class_id[points[i]]]++;
    bool commonest = true;
    for (int id = 0; id < RM_CLASS_IDS; id++)
        commonest &= counts[id] <= counts[class_id] || !rm_classes_alike(classes, id, class_id);

    cut_from_colonies(e, outline, RM_UNLABELLED);
    int number = add_candidate(e, class_id, rm_polygons_copy(outline));
    rm_candidate_at(e->candidates, number)->drawn = true;
    for (guint i = 0; i < within->len; i++) {
        uint8_t *id = &e->surface->class_id[points[i]];
        bool patch = commonest && rm_classes_alike(classes, *id, class_id) &&
                     classes->by_id[*id].state != classes->by_id[class_id].state;
        *id = patch ? *id : (uint8_t)class_id;
        e->source[points[i]] = DECIDED;
        give_point(e, points[i], number);
    }
    return true;
}

static bool paint(const rm_editor *e, const rm_polygons *area, int class_id)
{
    g_autoptr(GArray) within = points_within(e, area);
    if (within->len > 0)
        cut_from_colonies(e, area, class_id);
    for (guint i = 0; i < within->len; i++) {
        int point = g_array_index(within, int, i), number = (int)e->surface->colony[point];
        e->surface->class_id[point] = (uint8_t)class_id;
        e->source[point] = DECIDED;
        if (number &&
            !rm_classes_alike(e->candidates->classes, rm_candidate_at(e->candidates, number)->class_id, class_id))
            e->surface->colony[point] = 0;
    }
    return within->len > 0;
}

static bool redraw(const rm_editor *e, int number, const rm_edit *edit)
{
    g_autoptr(GArray) within = points_within(e, &edit->outline);
    if (edit->outline.count > 0 && within->len == 0)
        return false;
    int class_id = edit->class_id ? edit->class_id : rm_candidate_at(e->candidates, number)->class_id;
    remove_candidate(e, number, true);
    if (edit->outline.count > 0 && add_colony(e, &edit->outline, class_id))
        g_strlcpy(rm_candidate_at(e->candidates, rm_candidates_count(e->candidates))->note,
                  rm_candidate_at(e->candidates, number)->note, RM_NOTE_TEXT);
    return true;
}

static void relabel(const rm_editor *e, int number, int class_id)
{
    rm_list points = members(e, number);
    for (int k = 0; k < points.count; k++) {
        e->surface->class_id[points.items[k]] = (uint8_t)class_id;
        e->source[points.items[k]] = DECIDED;
    }
    rm_candidate *candidate = rm_candidate_at(e->candidates, number);
    candidate->class_id = class_id;
    candidate->edited = true;
    candidate->risk.spurious = 0;
    candidate->other_share = 0;
    if (e->candidates->classes->by_id[class_id].growth == RM_GROWTH_FORM_NONE)
        remove_candidate(e, number, false);
}

/* The whole takes the class of the larger part. */
static void merge(const rm_editor *e, int number, int other)
{
    if (number != other) {
        rm_list points = members(e, number);
        rm_candidate *from = rm_candidate_at(e->candidates, number), *into = rm_candidate_at(e->candidates, other);
        into->class_id = points.count > members(e, other).count ? from->class_id : into->class_id;
        into->drawn &= from->drawn;
        if (*from->note && *into->note)
            g_strlcat(into->note, "; ", RM_NOTE_TEXT);
        g_strlcat(into->note, from->note, RM_NOTE_TEXT);
        replace_outline(into, &from->outline, RM_UNION);
        for (int k = 0; k < points.count; k++)
            give_point(e, points.items[k], other);
        remove_candidate(e, number, false);
    }
    settle(e, other);
}

/* An anchor lies well inside the colony that it was made for. One on the border between two of a kind is from a
 * segmentation that took them for one. */
static bool is_parted_already(const rm_editor *e, int point)
{
    int number = (int)e->surface->colony[point];
    const rm_candidate *own = rm_candidate_at(e->candidates, number);
    rm_vec2 at = plan_position(e, point), core = rm_outline_core(&own->outline, e->dsm->raster.cell / 2);
    double reach = BORDER * e->surface->voxel_size;
    if (hypot(at.x - core.x, at.y - core.y) < 2 * reach)
        return false;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            int cell = rm_dsm_index(e->dsm, at.x + x * reach, at.y + y * reach);
            int other = cell < 0 || e->dsm->point[cell] < 0 ? 0 : (int)e->surface->colony[e->dsm->point[cell]];
            if (other && other != number && !rm_candidate_at(e->candidates, other)->edited &&
                !rm_candidate_at(e->candidates, other)->confirmed &&
                rm_classes_alike(e->candidates->classes, own->class_id,
                                 rm_candidate_at(e->candidates, other)->class_id))
                return true;
        }
    return false;
}

/* Makes a colony of what lies in `side`. */
static bool cut_off(const rm_editor *e, int number, const rm_polygons *side)
{
    rm_candidate *candidate = rm_candidate_at(e->candidates, number);
    rm_list points = members(e, number);
    g_autoptr(GArray) moved = g_array_new(false, false, sizeof(int));
    for (int k = 0; k < points.count; k++)
        if (rm_polygons_contain(side, plan_position(e, points.items[k])))
            g_array_append_val(moved, points.items[k]);
    if (moved->len == 0 || (int)moved->len == points.count)
        return false;
    int part = add_candidate(e, candidate->class_id, rm_polygons_overlay(&candidate->outline, side, RM_INTERSECTION));
    rm_candidate_at(e->candidates, part)->drawn = candidate->drawn;
    for (guint i = 0; i < moved->len; i++)
        give_point(e, g_array_index(moved, int, i), part);
    replace_outline(candidate, side, RM_DIFFERENCE);
    settle(e, number);
    return true;
}

static bool split(const rm_editor *e, int number, int point, const rm_edit *edit)
{
    const rm_polygons *outline = &rm_candidate_at(e->candidates, number)->outline;
    double cell = e->dsm->raster.cell / 2;
    if (edit->stroke.count) {
        g_autoptr(GArray) sides = rm_cut_along(outline, edit->stroke.rings, cell);
        bool cut = false;
        RM_EACH (const rm_polygons, side, sides)
            cut |= cut_off(e, number, side);
        return cut;
    }
    if (is_parted_already(e, point))
        return true;
    g_auto(rm_polygons) side = edit->placed ? rm_cut_between(outline, edit->middles) : rm_cut_at_neck(outline, cell);
    return cut_off(e, number, &side);
}

/* Its sizes stay as they were measured. */
static void confirm(const rm_editor *e, int number)
{
    rm_candidate *candidate = rm_candidate_at(e->candidates, number);
    g_autoptr(GArray) silhouettes = g_array_copy(candidate->silhouettes);
    bool edited = candidate->edited;
    settle(e, number);
    candidate->edited = edited;
    g_array_append_vals(candidate->silhouettes, silhouettes->data, silhouettes->len);
    candidate->confirmed = true;
    rm_list points = members(e, number);
    for (int k = 0; k < points.count; k++)
        e->source[points.items[k]] = DECIDED;
}

/* The candidate that has most of the points in an outline, if they are most of its own; or 0. */
static int candidate_within(const rm_editor *e, const rm_polygons *outline)
{
    g_autoptr(GArray) within = points_within(e, outline);
    g_autofree int *counts = g_new0(int, rm_candidates_count(e->candidates) + 1);
    int most = 0;
    for (guint i = 0; i < within->len; i++) {
        int number = (int)e->surface->colony[g_array_index(within, int, i)];
        most = number && ++counts[number] > counts[most] ? number : most;
    }
    return most && 2 * counts[most] > members(e, most).count ? most : 0;
}

static int candidate_of(const rm_editor *e, int point)
{
    int number = point < 0 ? 0 : (int)e->surface->colony[point];
    return number && rm_candidate_at(e->candidates, number)->outline.count > 0 ? number : 0;
}

static bool lacks_class(const rm_edit *edit)
{
    return edit->action == RM_EDIT_RELABEL && edit->class_id == RM_UNLABELLED;
}

static bool apply(const rm_editor *e, const rm_edit *edit)
{
    if (edit->applied_before || lacks_class(edit))
        return edit->applied_before;
    if (edit->action == RM_EDIT_DEFINE || edit->action == RM_EDIT_LINK || edit->action == RM_EDIT_UNLINK)
        return true;
    if (edit->action == RM_EDIT_ADD)
        return add_colony(e, &edit->outline, edit->class_id);
    if (edit->action == RM_EDIT_PAINT)
        return paint(e, &edit->outline, edit->class_id);
    int point = edit->former.count ? -1 : rm_anchor_find(e->surface, e->map, e->visibility, edit->colony);
    int number = edit->former.count ? candidate_within(e, &edit->former) : candidate_of(e, point);
    if (!number) /* a drawn outline does not need the colony that it replaces */
        return edit->action == RM_EDIT_REDRAW && edit->class_id && add_colony(e, &edit->outline, edit->class_id);
    if (edit->action == RM_EDIT_REDRAW)
        return redraw(e, number, edit);
    if (edit->action == RM_EDIT_SPLIT)
        return split(e, number, point, edit);
    if (edit->action == RM_EDIT_MERGE) {
        int other = candidate_of(e, rm_anchor_find(e->surface, e->map, e->visibility, edit->other));
        if (other)
            merge(e, number, other);
        return other;
    }
    if (edit->spares_coral && e->candidates->classes->by_id[rm_candidate_at(e->candidates, number)->class_id].coral)
        return false;
    if (edit->action == RM_EDIT_RELABEL)
        relabel(e, number, edit->class_id);
    else if (edit->action == RM_EDIT_CONFIRM)
        confirm(e, number);
    else if (edit->action == RM_EDIT_NOTE)
        g_strlcpy(rm_candidate_at(e->candidates, number)->note, edit->note, RM_NOTE_TEXT);
    else
        remove_candidate(e, number, false);
    return true;
}

static void fill_vacated(const rm_editor *e)
{
    const rm_dsm *dsm = e->dsm;
    if (!memchr(e->source, VACATED, e->surface->count))
        return;
    g_auto(rm_image) ground = rm_image_new(dsm->raster.width, dsm->raster.height, 1);
    for (size_t i = 0; i < rm_image_bytes(&ground); i++) {
        if (dsm->point[i] < 0 || e->source[dsm->point[i]] == VACATED)
            continue;
        const rm_class *class = &e->candidates->classes->by_id[e->surface->class_id[dsm->point[i]]];
        ground.pixels[i] = class->in_cover && class->growth == RM_GROWTH_FORM_NONE;
    }
    g_autofree int *nearest = g_new(int, rm_image_bytes(&ground));
    g_auto(rm_plane) distances = rm_distance_transform(&ground, nearest);
    for (int point = 0; point < e->surface->count; point++) {
        int cell = e->source[point] == VACATED
                       ? rm_dsm_index(dsm, e->surface->position[point].x, e->surface->position[point].y)
                       : -1;
        if (cell >= 0)
            e->surface->class_id[point] =
                nearest[cell] < 0 ? RM_UNLABELLED : e->surface->class_id[dsm->point[nearest[cell]]];
    }
}

static rm_edit_counts count_edits(const GArray *edits, const GByteArray *matched, const rm_job *job)
{
    rm_edit_counts counts = {0};
    for (guint i = 0; i < edits->len; i++) {
        const rm_edit *edit = &g_array_index(edits, rm_edit, i);
        if (matched->data[i] || edit->continued) {
            bool erased = edit->action == RM_EDIT_REDRAW && edit->outline.count == 0;
            counts.applied[erased ? RM_EDIT_DELETE : edit->action] += !edit->continued;
            continue;
        }
        counts.unmatched++;
        if (lacks_class(edit))
            rm_job_note(
                job, "edit_unmatched",
                "%s was not applied: its class is from an earlier built-in model. Use a name as in cover.csv. Check "
                "the other edits of that time too: they act on the colonies that are now at their anchors.",
                edit->origin);
        else if (edit->spares_coral)
            rm_job_note(job, "edit_unmatched",
                        "%s was not applied: it was made where the labels knew no coral, and so removes none. If a "
                        "coral is wrongly listed there now, delete it anew.",
                        edit->origin);
        else if (edit->action == RM_EDIT_ADD || edit->action == RM_EDIT_PAINT)
            rm_job_note(job, "edit_unmatched", "%s was not applied: no reef was mapped within its outline.",
                        edit->origin);
        else
            rm_job_note(job, "edit_unmatched", "%s was not applied: this survey has no colony there to %s.",
                        edit->origin, rm_edit_action_name(edit->action));
    }
    return counts;
}

rm_edit_counts rm_editor_apply(rm_editor *editor, const GArray *edits, rm_candidates *candidates, const rm_job *job)
{
    memset(editor->source, FROM_LABELS, (size_t)candidates->surface->count);
    if (edits->len == 0)
        return (rm_edit_counts){0};
    if (!editor->dsm)
        index_points(editor);
    editor->candidates = candidates;
    editor->surface = candidates->surface;
    g_autoptr(GByteArray) matched = editor->matched = g_byte_array_new();
    restore_checkpoint(editor, edits);
    g_autoptr(GPtrArray) lists = editor->members = list_members(candidates);
    for (guint first = matched->len, i = first; i < edits->len; i++) {
        if (i >= first + CHECKPOINT_LAG && i + CHECKPOINT_LAG == edits->len)
            save_checkpoint(editor, edits);
        g_byte_array_append(matched, &(guint8){apply(editor, &g_array_index(edits, rm_edit, i))}, 1);
    }
    fill_vacated(editor);
    return count_edits(edits, matched, job);
}
