#include "join/bridge.h"

#include "base/quantile.h"
#include "join/consensus.h"
#include "track/wide_match.h"

enum { VIEWS_PER_SIDE = 2, FEWEST_TIES = 24 };
static const double FULL_VIEW = 0.6;       /* of the cells known in the visit's fullest view */
static const double MOST_DEPTH_STEP = 0.1; /* among the four cells around a blob, over the depth */
static const double TOLERANCE = 0.025;     /* of the median range */
static const double LEAST_AGREEMENT = 0.4;

typedef struct {
    rm_depth_view depth;
    GArray *blobs;
} outlook;

typedef struct {
    const rm_map *map;
    const rm_store *pictures;
    outlook outlooks[2][VIEWS_PER_SIDE];
} banks;

static int known_cells(const rm_depths *depths, int index)
{
    g_auto(rm_depth_view) view = {0};
    int known = 0;
    if (rm_depths_read(depths, index, &view))
        for (int i = 0; i < view.grid.width * view.grid.height; i++)
            known += view.depth[i] > 0;
    return known;
}

/* Reads the views nearest to one end of a visit that are not mostly water. */
static void choose_views(const rm_depths *depths, const rm_visit *visit, bool at_end, outlook *outlooks)
{
    int fullest = 1, chosen = 0;
    for (int view = visit->first_view; view < visit->end_view; view++)
        fullest = MAX(fullest, known_cells(depths, view));
    for (int i = 0; i < visit->end_view - visit->first_view && chosen < VIEWS_PER_SIDE; i++) {
        int view = at_end ? visit->end_view - 1 - i : visit->first_view + i;
        if (known_cells(depths, view) >= FULL_VIEW * fullest)
            chosen += rm_depths_read(depths, view, &outlooks[chosen].depth);
    }
}

static void find_blobs(void *context, int index)
{
    banks *b = context;
    outlook *o = &b->outlooks[index / VIEWS_PER_SIDE][index % VIEWS_PER_SIDE];
    rm_frame picture;
    if (o->depth.depth && rm_store_get(b->pictures, rm_map_frame_at(b->map, o->depth.frame)->index, &picture)) {
        o->blobs = rm_blobs_find(&picture.luma, NULL, NULL);
        rm_frame_clear(&picture);
    }
}

/* Where a blob lies in its camera's axes. False where depth is unknown, or at an edge. */
static bool lift(const rm_map *map, const outlook *o, int index, rm_vec3 *in_cam)
{
    const rm_blob *blob = &g_array_index(o->blobs, rm_blob, index);
    const rm_pinhole *grid = &o->depth.grid;
    const rm_map_frame *frame = rm_map_frame_at(map, o->depth.frame);
    /* The row as far on the other side of the middle undoes the rolling shutter. */
    rm_vec3 ray = rm_scale(rm_lens_ray(&map->lens, (rm_vec2){blob->x, blob->y}), 2 * RM_NOMINAL_ALTITUDE);
    ray = rm_map_at_row(&map->lens, frame, (double)map->lens.height - blob->y, ray);
    double x = grid->cx + grid->focal * ray.x / ray.z, y = grid->cy + grid->focal * ray.y / ray.z;
    if (!(ray.z > 0 && x >= 0 && y >= 0 && x < grid->width - 1 && y < grid->height - 1))
        return false;
    const float *cell = o->depth.depth + (ptrdiff_t)y * grid->width + (ptrdiff_t)x, *below = cell + grid->width;
    double least = fminf(fminf(cell[0], cell[1]), fminf(below[0], below[1]));
    double most = fmaxf(fmaxf(cell[0], cell[1]), fmaxf(below[0], below[1]));
    double depth = rm_plane_at(&(rm_plane){grid->width, grid->height, o->depth.depth}, (float)x, (float)y);
    *in_cam = rm_scale(ray, depth / ray.z);
    return most - least < MOST_DEPTH_STEP * least;
}

static void match_views(const rm_map *map, const outlook *before, const outlook *after, GArray *ties, rm_pool *pool)
{
    if (!before->blobs || !after->blobs)
        return;
    g_autofree int *partner = g_new(int, after->blobs->len);
    for (guint i = 0; i < after->blobs->len; i++)
        partner[i] = -1;
    rm_blobs_match(after->blobs, before->blobs, partner, pool);
    for (int i = 0; i < (int)after->blobs->len; i++) {
        rm_tie tie = {.frame = {before->depth.frame, after->depth.frame}};
        if (partner[i] >= 0 && lift(map, before, partner[i], &tie.in_cam[0]) && lift(map, after, i, &tie.in_cam[1]))
            g_array_append_val(ties, tie);
    }
}

static rm_pair pair_of(const rm_map *map, const rm_tie *tie)
{
    return (rm_pair){rm_pose_undo(&rm_map_frame_at(map, tie->frame[0])->cam_from_world, tie->in_cam[0]),
                     rm_pose_undo(&rm_map_frame_at(map, tie->frame[1])->cam_from_world, tie->in_cam[1])};
}

static bool keep_agreeing(const rm_map *map, GArray *ties, rm_similarity *before_from_after)
{
    rm_tie *all = (rm_tie *)ties->data;
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(rm_pair));
    g_autofree float *ranges = g_new(float, ties->len);
    for (guint i = 0; i < ties->len; i++) {
        rm_pair pair = pair_of(map, &all[i]);
        g_array_append_val(pairs, pair);
        ranges[i] = (float)rm_norm(all[i].in_cam[0]);
    }
    double tolerance = TOLERANCE * rm_quantile(ranges, ties->len, 0.5);
    if (!rm_pairs_agree(pairs, tolerance, MAX(FEWEST_TIES, (int)(LEAST_AGREEMENT * ties->len)), before_from_after))
        return false;
    guint kept = 0;
    for (guint i = 0; i < ties->len; i++) {
        rm_pair pair = pair_of(map, &all[i]);
        if (rm_pair_miss(&pair, before_from_after) < tolerance)
            all[kept++] = all[i];
    }
    g_array_set_size(ties, kept);
    return true;
}

GArray *rm_bridge(const rm_map *map, const rm_depths *depths, const rm_store *pictures, const rm_visit *before,
                  const rm_visit *after, rm_similarity *before_from_after, rm_pool *pool)
{
    banks b = {.map = map, .pictures = pictures};
    choose_views(depths, before, true, b.outlooks[0]);
    choose_views(depths, after, false, b.outlooks[1]);
    rm_parallel_for(pool, 2 * VIEWS_PER_SIDE, find_blobs, &b);
    g_autoptr(GArray) ties = g_array_new(FALSE, FALSE, sizeof(rm_tie));
    for (int i = 0; i < VIEWS_PER_SIDE; i++)
        for (int k = 0; k < VIEWS_PER_SIDE; k++)
            match_views(map, &b.outlooks[0][i], &b.outlooks[1][k], ties, pool);
    for (int side = 0; side < 2; side++)
        for (outlook *o = b.outlooks[side]; o < b.outlooks[side] + VIEWS_PER_SIDE; o++) {
            rm_depth_view_clear(&o->depth);
            g_clear_pointer(&o->blobs, g_array_unref);
        }
    return keep_agreeing(map, ties, before_from_after) ? g_steal_pointer(&ties) : NULL;
}
