#include "surface/fine/fusion.h"

#include "base/compare.h"
#include "surface/remove_floaters.h"
#include "surface/tsdf_block.h"

/* The world is enlarged until a fine voxel is as wide as a standard one, so that the standard fusion serves. */
enum { TILE_BLOCKS = RM_FINE_TILE / RM_TSDF_BLOCK, BLOCKS_PER_TASK = 64 };
enum { MAX_TILE_VIEWS = 64, PROBE_STEP = 6, MIN_PROBES = 8, CROP_MARGIN = 20 }; /* the last three in cells */
static const double BLOCK_SIDE = RM_TSDF_BLOCK * RM_VOXEL_SIZE;
static const float MATCHED_WEIGHT = 0.25F; /* of a view, on average, in a point that is not coarse */

/* The rectangle of a depth map that shows a tile. */
typedef struct {
    int tile_x, tile_y, view;
    int left, top, right, bottom, probes;
} sighting;

typedef struct {
    const rm_map *map;
    const rm_depth_maps *depths;
    double enlargement;
    int unreadable;
    GArray **lists; /* for each index of the work in hand */
    const sighting *tile;
    rm_surfels surfels[MAX_TILE_VIEWS];
    int view_count;
    GArray *blocks; /* rm_tsdf_block */
} fusion;

static bool read_view(fusion *f, int view, rm_depth_map *depths, rm_pose *cam_from_world)
{
    if (!rm_depth_maps_read(f->depths, view, depths)) {
        g_atomic_int_set(&f->unreadable, true);
        return false;
    }
    *cam_from_world = rm_map_frame_at(f->map, depths->frame)->cam_from_world;
    cam_from_world->translation = rm_scale(cam_from_world->translation, f->enlargement);
    for (int i = 0; i < depths->grid.width * depths->grid.height; i++)
        depths->depth[i] *= (float)f->enlargement;
    return true;
}

/* Runs work that fills `lists`, and joins them. */
static GArray *gather(fusion *f, int count, rm_work *work, guint item_size, rm_pool *pool)
{
    g_autofree GArray **lists = f->lists = g_new(GArray *, count + 1);
    for (int i = 0; i < count; i++)
        lists[i] = g_array_new(false, false, item_size);
    rm_parallel_for(pool, count, work, f);
    GArray *all = g_array_new(false, false, item_size);
    for (int i = 0; i < count; i++) {
        g_array_append_vals(all, lists[i]->data, lists[i]->len);
        g_array_unref(lists[i]);
    }
    return all;
}

static void find_tiles(void *context, int view)
{
    fusion *f = context;
    g_auto(rm_depth_map) depths = {0};
    rm_pose pose;
    g_autoptr(rm_voxel_hash) tiles = rm_voxel_hash_new();
    read_view(f, view, &depths, &pose);
    for (int row = 0; row < depths.grid.height; row += PROBE_STEP) {
        for (int column = 0; column < depths.grid.width; column += PROBE_STEP) {
            if (depths.depth[row * depths.grid.width + column] == 0)
                continue;
            rm_vec3 p = rm_pose_apply_inverse(&pose, rm_depth_map_point(&depths, column, row));
            rm_voxel tile = {(int)floor(p.x / (TILE_BLOCKS * BLOCK_SIDE)), (int)floor(p.y / (TILE_BLOCKS * BLOCK_SIDE)),
                             0};
            int number = rm_voxel_hash_add(tiles, tile);
            if (number == (int)f->lists[view]->len)
                RM_APPEND(f->lists[view], sighting, tile.x, tile.y, view, column, row, column, row, 0);
            sighting *s = &g_array_index(f->lists[view], sighting, number);
            s->left = MIN(s->left, column);
            s->right = MAX(s->right, column);
            s->bottom = row;
            s->probes++;
        }
    }
}

/* By tile, and then with the views that show most of it first. */
static int by_tile(const void *first, const void *second)
{
    const sighting *a = first, *b = second;
    return a->tile_x != b->tile_x   ? RM_COMPARE(a->tile_x, b->tile_x)
           : a->tile_y != b->tile_y ? RM_COMPARE(a->tile_y, b->tile_y)
           : a->probes != b->probes ? RM_COMPARE(b->probes, a->probes)
                                    : RM_COMPARE(a->view, b->view);
}

static rm_depth_map cropped(const rm_depth_map *whole, const sighting *s)
{
    const rm_pinhole *from = &whole->grid;
    int left = MAX(s->left - CROP_MARGIN, 0), top = MAX(s->top - CROP_MARGIN, 0);
    rm_pinhole grid = {MIN(s->right + CROP_MARGIN, from->width) - left,
                       MIN(s->bottom + CROP_MARGIN, from->height) - top, from->focal, from->cx - (float)left,
                       from->cy - (float)top};
    rm_depth_map crop = rm_depth_map_new(whole->frame, &grid);
    for (ptrdiff_t row = 0; row < grid.height; row++) {
        ptrdiff_t at = (top + row) * from->width + left, to = row * grid.width;
        memcpy(crop.depth + to, whole->depth + at, grid.width * sizeof *crop.depth);
        memcpy(crop.rel_sigma + to, whole->rel_sigma + at, grid.width * sizeof *crop.rel_sigma);
        memcpy(crop.colour + to, whole->colour + at, grid.width * sizeof *crop.colour);
    }
    return crop;
}

/* Makes a view's surfels, and lists the tile's blocks that it saw reef in, and those just before the tile. */
static void prepare_view(void *context, int index)
{
    fusion *f = context;
    g_auto(rm_depth_map) whole = {0};
    rm_pose pose;
    if (!read_view(f, f->tile[index].view, &whole, &pose))
        return;
    g_auto(rm_depth_map) view = cropped(&whole, &f->tile[index]);
    f->surfels[index] = rm_surfels_of_depth_map(&view, &pose);
    g_autoptr(rm_voxel_hash) listed = rm_voxel_hash_new();
    rm_tsdf_block last = {0, 0, G_MAXINT};
    for (int row = 0; row < view.grid.height; row++) {
        for (int column = row % 2; column < view.grid.width; column += 2) {
            if (view.depth[row * view.grid.width + column] == 0)
                continue;
            /* Rows take turns at reaching towards the corners of a voxel around their cells. */
            rm_vec3 p = rm_add(rm_pose_apply_inverse(&pose, rm_depth_map_point(&view, column, row)),
                               rm_scale((rm_vec3){(row & 4) / 2.0 - 1, (row & 2) - 1, row % 2 * 2 - 1}, RM_VOXEL_SIZE));
            rm_tsdf_block block = {(int)floor(p.x / BLOCK_SIDE), (int)floor(p.y / BLOCK_SIDE),
                                   (int)floor(p.z / BLOCK_SIDE)};
            int x = block.x - f->tile->tile_x * TILE_BLOCKS, y = block.y - f->tile->tile_y * TILE_BLOCKS;
            if (MIN(x, y) >= -1 && MAX(x, y) < TILE_BLOCKS && memcmp(&block, &last, sizeof block) != 0 &&
                rm_voxel_hash_add(listed, last = block) == (int)f->lists[index]->len)
                g_array_append_val(f->lists[index], block);
        }
    }
}

static int by_place(const void *first, const void *second)
{
    const rm_tsdf_block *a = first, *b = second;
    return a->x != b->x ? RM_COMPARE(a->x, b->x) : a->y != b->y ? RM_COMPARE(a->y, b->y) : RM_COMPARE(a->z, b->z);
}

/* Sorts blocks, and keeps one of each that two views list. */
static void keep_shared(GArray *blocks)
{
    g_array_sort(blocks, by_place);
    rm_tsdf_block *block = (rm_tsdf_block *)blocks->data;
    guint kept = 0;
    for (guint i = 1; i < blocks->len; i++)
        if (by_place(&block[i], &block[i - 1]) == 0 && (!kept || by_place(&block[i], &block[kept - 1]) != 0))
            block[kept++] = block[i];
    g_array_set_size(blocks, kept);
}

static void fuse_blocks(void *context, int task)
{
    fusion *f = context;
    GArray *points = f->lists[task];
    for (int i = task * BLOCKS_PER_TASK; i < MIN((task + 1) * BLOCKS_PER_TASK, (int)f->blocks->len); i++)
        rm_tsdf_block_fuse(g_array_index(f->blocks, rm_tsdf_block, i), f->surfels, f->view_count, points);
    guint kept = 0;
    RM_EACH (const rm_fused_point, point, points)
        if (point->position.x > (f->tile->tile_x * RM_FINE_TILE - 1) * RM_VOXEL_SIZE &&
            point->position.y > (f->tile->tile_y * RM_FINE_TILE - 1) * RM_VOXEL_SIZE)
            g_array_index(points, rm_fused_point, kept++) = *point;
    g_array_set_size(points, kept);
}

static rm_surface *fuse_tile(fusion *f, rm_pool *pool)
{
    g_autoptr(GArray) blocks = f->blocks = gather(f, f->view_count, prepare_view, sizeof(rm_tsdf_block), pool);
    keep_shared(blocks);
    int tasks = f->unreadable ? 0 : ((int)blocks->len + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK;
    g_autoptr(GArray) points = gather(f, tasks, fuse_blocks, sizeof(rm_fused_point), pool);
    for (int i = 0; i < f->view_count; i++)
        rm_surfels_clear(&f->surfels[i]);
    rm_surface *tile = rm_surface_new(0);
    rm_fused_points_append(points, tile);
    g_autofree uint8_t *free_space_votes = g_new(uint8_t, tile->count + 1);
    for (int i = 0; i < tile->count; i++) {
        const rm_fused_point *point = &g_array_index(points, rm_fused_point, i);
        tile->coarse[i] = point->weight < MATCHED_WEIGHT * (float)point->views;
        free_space_votes[i] = point->free_space_votes;
    }
    rm_surface_remove_floaters(tile, free_space_votes, pool);
    rm_surface_scale(tile, 1 / f->enlargement);
    tile->unit = 1;
    return tile;
}

bool rm_fine_fuse(const rm_map *map, const rm_depth_maps *depths, double voxel_size, rm_fine_tile_sink *sink,
                  void *context, const rm_job *job, reefmap_error *error)
{
    fusion f = {map, depths, RM_VOXEL_SIZE / voxel_size, .unreadable = false};
    g_autoptr(GArray) sightings = gather(&f, rm_depth_maps_count(depths), find_tiles, sizeof(sighting), job->pool);
    g_array_sort(sightings, by_tile);
    const sighting *all = (const sighting *)sightings->data;
    for (guint first = 0, end = 0; first < sightings->len && !f.unreadable; first = end) {
        f.tile = &all[first];
        for (f.view_count = 0;
             end < sightings->len && all[end].tile_x == f.tile->tile_x && all[end].tile_y == f.tile->tile_y; end++)
            f.view_count += f.view_count < MAX_TILE_VIEWS && all[end].probes >= MIN_PROBES;
        g_autoptr(rm_surface) tile = f.view_count > 1 ? fuse_tile(&f, job->pool) : NULL;
        if ((tile && tile->count && !sink(context, tile, error)) ||
            !rm_job_progress(job, "fine surface", (double)end / sightings->len, error))
            return false;
    }
    return !f.unreadable ||
           rm_fail(error, REEFMAP_FAILED, "The fine depths could not be read back: check the disk and map again");
}
