#include "colonies/segment/outlines.h"

#include "colonies/segment/surface_graph.h"
#include "image/components.h"
#include "image/vectorise.h"
#include "surface/projector.h"

enum { FINE = 3 };          /* cells along a voxel's side */
enum { MARGIN = 2 };        /* columns round a colony's own */
enum { VIEWS_AT_ONCE = 8 }; /* label images */
enum { NO_POINT = -1 };

static const double SAME_SHEET = 3; /* voxels of height within which another colony takes a column from this one */
static const double MAX_REACH =
    0.6;                            /* voxels from a point to the cells that it stands for where nothing is beside it */
static const float STEEPEST = 0.5F; /* the least upward part of a normal along which heights are extrapolated */
static const float PRIOR_VOTE = 1e-6F; /* settles cells that no view saw */
static const double TOLERANCE = 0.1;   /* cells, for simplifying. More would shrink convex outlines. */

/* A fine cell near a colony's edge. */
typedef struct {
    int cell;  /* in the colony's fine raster */
    int point; /* the nearest; the cell is visible when that is */
    rm_point position;
    float vote;                       /* positive for the colony */
    uint8_t class_id, point_class_id; /* labels that count for the colony: those like the first, and the second */
} sample;

typedef struct {
    rm_segmentation *segmentation;
    const rm_segmentation_inputs *in;
    const rm_columns *columns;
    rm_lists members; /* by id */
    GArray **samples; /* of each instance */
} tracing;

/* One colony from above, with a cell for each column of voxels. */
typedef struct {
    uint32_t id;
    rm_raster raster;
    int *point;      /* that stands for each cell, on the colony and next to it */
    rm_image inside; /* its own cells, and holes in it where nothing was mapped */
} top_view;

static void top_view_clear(top_view *view)
{
    g_free(view->point);
    rm_image_clear(&view->inside);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(top_view, top_view_clear)

static rm_list column_of(const tracing *t, const top_view *view, int cell)
{
    rm_vec2 centre = rm_raster_centre(&view->raster, cell);
    return rm_column_at(t->columns, (int)floor(centre.x / view->raster.cell), (int)floor(centre.y / view->raster.cell));
}

static int cell_beside(const top_view *view, int cell, int k)
{
    return cell + (k / 3 - 1) * view->raster.width + k % 3 - 1;
}

/* The highest point that is not far above `z`, as what overtops a colony is. */
static int point_at_level(const tracing *t, rm_list column, double z)
{
    const rm_surface *surface = t->in->surface;
    for (int k = 0; k < column.count; k++)
        if (surface->position[column.items[k]].z < z + SAME_SHEET * surface->voxel_size)
            return column.items[k];
    return column.count ? column.items[column.count - 1] : NO_POINT;
}

static void fill_unmapped_holes(const tracing *t, top_view *view)
{
    int size = (int)rm_raster_size(&view->raster);
    g_auto(rm_image) outside = rm_image_new(view->raster.width, view->raster.height, 1);
    g_autoptr(GArray) reached = g_array_new(false, false, sizeof(int));
    for (int cell = 0; cell < size; cell++)
        outside.pixels[cell] = !view->inside.pixels[cell];
    rm_flood_fill(&outside, 0, RM_4_CONNECTED, reached);
    for (int cell = 0; cell < size; cell++)
        if (outside.pixels[cell] && column_of(t, view, cell).count == 0)
            view->inside.pixels[cell] = 1;
}

static top_view top_view_of(const tracing *t, uint32_t id)
{
    const rm_point *position = t->in->surface->position;
    rm_list own = rm_lists_at(&t->members, (int)id);
    rm_vec2 low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int k = 0; k < own.count; k++) {
        rm_point p = position[own.items[k]];
        low = (rm_vec2){MIN(low.x, p.x), MIN(low.y, p.y)};
        high = (rm_vec2){MAX(high.x, p.x), MAX(high.y, p.y)};
    }
    top_view view = {.id = id, .raster = rm_raster_covering(low, high, t->in->surface->voxel_size, MARGIN + 1)};
    int size = (int)rm_raster_size(&view.raster);
    view.inside = rm_image_new(view.raster.width, view.raster.height, 1);
    view.point = g_new0(int, size);
    g_autofree int *highest = g_new0(int, size);
    for (int cell = 0; cell < size; cell++)
        view.point[cell] = highest[cell] = NO_POINT;
    for (int k = 0; k < own.count; k++) {
        rm_point p = position[own.items[k]];
        int *top = &highest[rm_raster_index(&view.raster, p.x, p.y)];
        *top = *top == NO_POINT || p.z > position[*top].z ? own.items[k] : *top;
    }
    for (int cell = 0; cell < size; cell++)
        for (int k = 0; k < 9 && highest[cell] != NO_POINT; k++) {
            int near = cell_beside(&view, cell, k);
            if (near != cell && (highest[near] != NO_POINT || view.point[near] != NO_POINT))
                continue;
            int point = view.point[near] = point_at_level(t, column_of(t, &view, near), position[highest[cell]].z);
            view.inside.pixels[near] = point != NO_POINT && t->segmentation->id[point] == id;
        }
    fill_unmapped_holes(t, &view);
    return view;
}

static rm_raster fine_raster(const rm_raster *coarse)
{
    return (rm_raster){FINE * coarse->width, FINE * coarse->height, coarse->cell / FINE, coarse->left, coarse->top};
}

static int fine_cell(const rm_raster *coarse, int cell, int k)
{
    return (cell / coarse->width * FINE + k / FINE) * FINE * coarse->width + cell % coarse->width * FINE + k % FINE;
}

static bool on_edge(const top_view *view, int cell)
{
    int column = cell % view->raster.width, row = cell / view->raster.width, inside = 0;
    if (column == 0 || row == 0 || column == view->raster.width - 1 || row == view->raster.height - 1)
        return false;
    for (int k = 0; k < 9; k++)
        inside += view->inside.pixels[cell_beside(view, cell, k)];
    return inside > 0 && inside < 9;
}

static void add_sample(const tracing *t, const top_view *view, int cell, int fine, GArray *samples)
{
    const rm_surface *surface = t->in->surface;
    rm_raster raster = fine_raster(&view->raster);
    rm_vec2 at = rm_raster_centre(&raster, fine);
    int nearest = NO_POINT;
    double least = INFINITY;
    for (int k = 0; k < 9; k++) {
        int point = view->point[cell_beside(view, cell, k)];
        if (point == NO_POINT)
            continue;
        double dx = at.x - surface->position[point].x, dy = at.y - surface->position[point].y;
        if (dx * dx + dy * dy < least) {
            least = dx * dx + dy * dy;
            nearest = point;
        }
    }
    if (nearest == NO_POINT)
        return;
    uint32_t owner = t->segmentation->id[nearest];
    int class_id = t->segmentation->instances[view->id - 1].class_id;
    bool own = owner == view->id;
    if (owner && !own && rm_classes_alike(t->in->classes, class_id, t->segmentation->class_id[nearest]))
        return; /* labels cannot tell the two apart */
    rm_point p = surface->position[nearest], n = surface->normal[nearest];
    double z = p.z - (n.x * (at.x - p.x) + n.y * (at.y - p.y)) / MAX(n.z, STEEPEST);
    bool inside = own && (view->inside.pixels[cell] || view->point[cell] != NO_POINT ||
                          sqrt(least) < MAX_REACH * surface->voxel_size);
    sample s = {fine,
                nearest,
                rm_vec_point((rm_vec3){at.x, at.y, z}),
                inside ? PRIOR_VOTE : -PRIOR_VOTE,
                (uint8_t)class_id,
                own ? surface->class_id[nearest] : (uint8_t)class_id};
    g_array_append_val(samples, s);
}

static void place_samples(void *context, int instance)
{
    const tracing *t = context;
    g_auto(top_view) view = top_view_of(t, instance + 1);
    t->samples[instance] = g_array_new(false, false, sizeof(sample));
    for (int cell = 0; cell < (int)rm_raster_size(&view.raster); cell++)
        if (on_edge(&view, cell))
            for (int k = 0; k < FINE * FINE; k++)
                add_sample(t, &view, cell, fine_cell(&view.raster, cell, k), t->samples[instance]);
}

typedef struct {
    sample *sample;
    float weight;
} vote;

typedef struct {
    const rm_segmentation_inputs *in;
    const rm_views *views;
    rm_projector projector;
    sample **samples;
    rm_lists by_point; /* indices in `samples` */
    rm_point *places;  /* of the samples in that order, and one to spare */
    int first;
    GArray *votes[VIEWS_AT_ONCE];
} voting;

/* Up to eight samples of one point. Returns the end of the votes. */
RM_INLINE vote *read_votes(const voting *v, const rm_map_frame *frame, rm_point eye, const rm_image *ids, rm_list some,
                           float weight, vote *votes)
{
    const rm_classes *classes = v->in->classes;
    rm_i8 at = RM_LANES & (RM_LANES < some.count);
    rm_f8x4 place = rm_gather4(v->places + (some.items - v->by_point.items), sizeof *v->places, at);
    rm_vec3x8 offset = {place.member[0] - eye.x, place.member[1] - eye.y, place.member[2] - eye.z};
    rm_f8 x, y;
    rm_i8 seen = rm_projector_apply(&v->projector, frame, offset, &x, &y);
    rm_i8 pixel = rm_i8_from(rm_f8_select(seen, (y + 0.5F) * (float)ids->height / v->projector.height, rm_f8_all(0))) *
                      ids->width +
                  rm_i8_from(rm_f8_select(seen, (x + 0.5F) * (float)ids->width / v->projector.width, rm_f8_all(0)));
    /* An error in height moves a cell by the tangent of the view's angle from the vertical. */
    float upright = offset.z[0] * offset.z[0] / (offset.x * offset.x + offset.y * offset.y + offset.z * offset.z)[0];
    for (int k = 0; k < some.count; k++) {
        int id = ids->pixels[pixel[k]];
        if (!seen[k] || id == RM_UNLABELLED || classes->by_id[id].dropped)
            continue;
        sample *s = v->samples[some.items[k]];
        bool agrees = id == s->point_class_id || rm_classes_alike(classes, id, s->class_id);
        *votes++ = (vote){s, (agrees ? weight : -weight) * upright * upright};
    }
    return votes;
}

static RM_KERNEL(void, vote_in_view, (context, i), void *context, int i)
{
    voting *v = context;
    const rm_map_frame *frame = rm_map_frame_at(v->in->map, g_array_index(v->views->labelled, int, v->first + i));
    rm_vec3 eye = rm_pose_centre(&frame->cam_from_world);
    v->votes[i] = g_array_new(false, false, sizeof(vote));
    g_auto(rm_image) ids = rm_label_cache_ids(v->in->labels, g_array_index(v->views->entries, int, v->first + i));
    const GArray *masks = v->views->seen->pdata[v->first + i];
    RM_EACH (const rm_point_mask, mask, masks)
        for (uint64_t bits = mask->bits; bits; bits &= bits - 1) {
            int point = mask->first + __builtin_ctzll(bits);
            rm_list own = rm_lists_at(&v->by_point, point);
            if (!own.count)
                continue;
            rm_vec3 to_eye = rm_sub(eye, rm_point_vec(v->in->surface->position[point]));
            rm_visible_point seen = {.range = (float)rm_norm(to_eye)};
            seen.facing = (float)rm_dot(to_eye, rm_point_vec(v->in->surface->normal[point])) / seen.range;
            float weight = rm_view_quality(v->views->visibility, &seen);
            for (int first = 0; first < own.count; first += 8) {
                vote cast[8];
                rm_list some = {own.items + first, MIN(own.count - first, 8)};
                vote *end = read_votes(v, frame, rm_vec_point(eye), &ids, some, weight, cast);
                g_array_append_vals(v->votes[i], cast, (guint)(end - cast));
            }
        }
}

static void vote_on_samples(const tracing *t, const rm_views *views, rm_pool *pool)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < t->segmentation->count; i++)
        for (guint k = 0; k < t->samples[i]->len; k++) {
            sample *s = &g_array_index(t->samples[i], sample, k);
            g_ptr_array_add(all, s);
            g_array_append_val(points, s->point);
        }
    voting v = {.in = t->in,
                .views = views,
                .samples = (sample **)all->pdata,
                .by_point = rm_lists_by_key((int *)(void *)points->data, (int)points->len, t->in->surface->count)};
    g_autofree rm_point *places = v.places = g_new0(rm_point, all->len + 1);
    for (guint k = 0; k < all->len; k++)
        places[k] = v.samples[v.by_point.items[k]]->position;
    rm_projector_init(&v.projector, t->in->map);
    for (int total = (int)views->labelled->len; v.first < total; v.first += VIEWS_AT_ONCE) {
        int count = MIN(VIEWS_AT_ONCE, total - v.first);
        rm_parallel_for(pool, count, vote_in_view, &v);
        for (int i = 0; i < count; i++) {
            g_autoptr(GArray) votes = v.votes[i];
            for (guint k = 0; k < votes->len; k++)
                g_array_index(votes, vote, k).sample->vote += g_array_index(votes, vote, k).weight;
        }
    }
    rm_lists_clear(&v.by_point);
}

/* Erases the pieces that hold none of the colony's points, which are the fringes of its neighbours. A colony that the
 * vote would erase whole keeps the cells of its points. */
static void keep_own_pieces(const tracing *t, uint32_t id, const rm_raster *raster, rm_image *mask)
{
    g_auto(rm_image) strays = rm_image_copy(mask);
    g_autoptr(GArray) piece = g_array_new(false, false, sizeof(int));
    rm_list own = rm_lists_at(&t->members, (int)id);
    const rm_point *position = t->in->surface->position;
    for (int k = 0; k < own.count; k++) {
        int cell = rm_raster_index(raster, position[own.items[k]].x, position[own.items[k]].y);
        if (strays.pixels[cell])
            rm_flood_fill(&strays, cell, RM_8_CONNECTED, piece);
    }
    for (size_t cell = 0; cell < rm_image_bytes(mask); cell++)
        mask->pixels[cell] &= !strays.pixels[cell];
    for (int k = 0; k < own.count && piece->len == 0; k++)
        mask->pixels[rm_raster_index(raster, position[own.items[k]].x, position[own.items[k]].y)] = 1;
}

static void trace_outline(void *context, int instance)
{
    const tracing *t = context;
    g_auto(top_view) view = top_view_of(t, instance + 1);
    g_autoptr(GArray) samples = t->samples[instance];
    rm_raster raster = fine_raster(&view.raster);
    g_auto(rm_image) mask = rm_image_new(raster.width, raster.height, 1);
    for (int cell = 0; cell < (int)rm_raster_size(&view.raster); cell++)
        if (view.inside.pixels[cell] && (view.point[cell] == NO_POINT || !on_edge(&view, cell)))
            for (int k = 0; k < FINE * FINE; k++)
                mask.pixels[fine_cell(&view.raster, cell, k)] = 1;
    for (guint k = 0; k < samples->len; k++)
        mask.pixels[g_array_index(samples, sample, k).cell] = g_array_index(samples, sample, k).vote > 0;
    keep_own_pieces(t, view.id, &raster, &mask);
    t->segmentation->instances[instance].outline = rm_vectorise(&mask, &raster, TOLERANCE * raster.cell);
}

void rm_trace_outlines(rm_segmentation *segmentation, const rm_segmentation_inputs *inputs, const rm_columns *columns,
                       const rm_views *views, rm_pool *pool)
{
    g_autofree GArray **samples = g_new(GArray *, segmentation->count);
    g_autofree int *ids = g_new(int, segmentation->point_count);
    for (int i = 0; i < segmentation->point_count; i++)
        ids[i] = segmentation->id[i] ? (int)segmentation->id[i] : -1;
    tracing t = {segmentation, inputs, columns,
                 rm_lists_by_key(ids, segmentation->point_count, segmentation->count + 1), samples};
    segmentation->outline_cell = inputs->surface->voxel_size / FINE;
    rm_parallel_for(pool, segmentation->count, place_samples, &t);
    if (views->labelled->len > 0 && segmentation->count > 0)
        vote_on_samples(&t, views, pool);
    rm_parallel_for(pool, segmentation->count, trace_outline, &t);
    rm_lists_clear(&t.members);
}

void rm_trace_point_outlines(rm_segmentation *segmentation, const rm_surface *surface, const rm_classes *classes,
                             rm_pool *pool)
{
    g_auto(rm_columns) columns = rm_columns_new(surface);
    g_autoptr(GArray) none = RM_ARRAY_OF(int);
    rm_trace_outlines(segmentation, &(rm_segmentation_inputs){surface, .classes = classes}, &columns,
                      &(rm_views){.labelled = none}, pool);
}
