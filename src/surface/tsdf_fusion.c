#include "surface/tsdf_fusion.h"

#include "base/compare.h"
#include "surface/colour_correction.h"
#include "surface/remove_floaters.h"
#include "surface/tsdf_block.h"

/* The part is fused one tile at a time, a tile being a square column of blocks, with only its own views in memory. */
enum { TILE_SHIFT = 5, TILE = 1 << TILE_SHIFT, BLOCKS_PER_TASK = 32 };
enum { MAX_TILE_VIEWS = 320 };
static const double BLOCK_SIDE = RM_TSDF_BLOCK * RM_VOXEL_SIZE;
static const double NEAR_BLOCK = 0.8 * RM_VOXEL_SIZE; /* a point this near to a block calls for it too */

/* A block's key sorts by tile, and then by place in the tile. Each coordinate has KEY_BITS, around ZERO. */
enum { KEY_BITS = 20, ZERO = 1 << (KEY_BITS - 1), IN_TILE_BITS = 2 * TILE_SHIFT + KEY_BITS };

typedef struct {
    const rm_map *map;
    const rm_depth_maps *depths;
    GArray *views;     /* int: the part's */
    GArray **keys;     /* for each of them, the sorted keys of the blocks that it saw reef in */
    guint *unread;     /* for each, its first key beyond the tiles that are done */
    rm_surfels *ready; /* for each; empty unless the present tile needs it */
    rm_water_model water;
    int unreadable;
    /* The present tile. */
    GArray *listed;  /* int: places in `views` */
    GArray *surfels; /* rm_surfels, borrowed from `ready` */
    GArray *blocks;  /* keys */
    GArray **fused;  /* for each task, rm_fused_point */
} fusion;

static uint64_t key_of(rm_tsdf_block block)
{
    uint64_t x = (uint64_t)(block.x + ZERO), y = (uint64_t)(block.y + ZERO), z = (uint64_t)(block.z + ZERO);
    uint64_t tile = x >> TILE_SHIFT << KEY_BITS >> TILE_SHIFT | y >> TILE_SHIFT;
    return tile << IN_TILE_BITS | (x % TILE * TILE + y % TILE) << KEY_BITS | z;
}

static rm_tsdf_block block_of(uint64_t key)
{
    const uint64_t tiles = 1 << (KEY_BITS - TILE_SHIFT), tile = key >> IN_TILE_BITS, column = key >> KEY_BITS;
    return (rm_tsdf_block){(int)(tile / tiles * TILE + column / TILE % TILE) - ZERO,
                           (int)(tile % tiles * TILE + column % TILE) - ZERO, (int)(key % (1 << KEY_BITS)) - ZERO};
}

RM_DEFINE_ORDER(by_key, uint64_t, *item)

/* Sorts keys, and keeps one of each that occurs at least `least` times. */
static void keep_common(GArray *keys, guint min_count)
{
    g_array_sort(keys, by_key);
    uint64_t *key = (uint64_t *)keys->data;
    guint kept = 0;
    for (guint first = 0, end = 0; first < keys->len; first = end) {
        while (end < keys->len && key[end] == key[first])
            end++;
        if (end - first >= min_count)
            key[kept++] = key[first];
    }
    g_array_set_size(keys, kept);
}

static const rm_pose *pose_of(const fusion *f, const rm_depth_map *view)
{
    return &rm_map_frame_at(f->map, view->frame)->cam_from_world;
}

static bool read_view(fusion *f, int listed, rm_depth_map *view)
{
    bool read = rm_depth_maps_read(f->depths, g_array_index(f->views, int, listed), view);
    if (!read)
        g_atomic_int_set(&f->unreadable, true);
    return read;
}

static int block_along(double length)
{
    return (int)CLAMP(length * (1 / BLOCK_SIDE) + ZERO, 0, 2 * ZERO - 1) - ZERO;
}

static void find_blocks(void *context, int listed)
{
    enum { RECENT = 4093 };
    fusion *f = context;
    g_autoptr(GArray) keys = RM_ARRAY_OF(uint64_t);
    g_autofree uint64_t *recent = g_new0(uint64_t, RECENT);
    g_auto(rm_depth_map) view = {0};
    read_view(f, listed, &view);
    for (int row = 0; row < view.grid.height; row++) {
        for (int column = row % 2; column < view.grid.width; column += 2) {
            if (view.depth[row * view.grid.width + column] == 0)
                continue;
            /* Cells take turns at reaching towards the corners of a voxel around them. */
            rm_vec3 p = rm_pose_apply_inverse(pose_of(f, &view), rm_depth_map_point(&view, column, row));
            rm_vec3 direction = {(column & 2) - 1, (row & 2) - 1, row % 2 * 2 - 1};
            p = rm_add(p, rm_scale(direction, NEAR_BLOCK));
            uint64_t key = key_of((rm_tsdf_block){block_along(p.x), block_along(p.y), block_along(p.z)});
            if (recent[key % RECENT] != key)
                g_array_append_val(keys, key);
            recent[key % RECENT] = key;
        }
    }
    keep_common(keys, 1);
    f->keys[listed] = g_array_copy(keys);
}

/* Lists the views and blocks of the next tile. False if there is none. */
static bool next_tile(fusion *f)
{
    uint64_t tile = UINT64_MAX;
    for (guint i = 0; i < f->views->len; i++)
        if (f->unread[i] < f->keys[i]->len)
            tile = MIN(tile, g_array_index(f->keys[i], uint64_t, f->unread[i]) >> IN_TILE_BITS);
    g_array_set_size(f->listed, 0);
    g_array_set_size(f->blocks, 0);
    for (guint i = 0; i < f->views->len; i++) {
        const uint64_t *keys = (const uint64_t *)f->keys[i]->data;
        guint first = f->unread[i];
        while (f->unread[i] < f->keys[i]->len && keys[f->unread[i]] >> IN_TILE_BITS == tile)
            f->unread[i]++;
        if (f->unread[i] > first) {
            g_array_append_vals(f->blocks, keys + first, f->unread[i] - first);
            g_array_append_val(f->listed, i);
        }
    }
    keep_common(f->blocks, 2);
    return f->listed->len > 0;
}

/* Where a diver stayed long, an even choice of the views is plenty. */
static void subsample_views(GArray *listed)
{
    if (listed->len <= MAX_TILE_VIEWS)
        return;
    for (size_t i = 0; i < MAX_TILE_VIEWS; i++)
        g_array_index(listed, int, i) = g_array_index(listed, int, i * listed->len / MAX_TILE_VIEWS);
    g_array_set_size(listed, MAX_TILE_VIEWS);
}

static void prepare_view(void *context, int index)
{
    fusion *f = context;
    int listed = g_array_index(f->listed, int, index);
    g_auto(rm_depth_map) view = {0};
    if (f->ready[listed].surfels || !read_view(f, listed, &view))
        return;
    rm_water_correct_colours(&f->water, listed, pose_of(f, &view), &view);
    f->ready[listed] = rm_surfels_of_depth_map(&view, pose_of(f, &view));
}

static void prepare_views(fusion *f, rm_pool *pool)
{
    subsample_views(f->listed);
    for (guint i = 0, next = 0; i < f->views->len; i++) {
        if (next < f->listed->len && g_array_index(f->listed, guint, next) == i)
            next++;
        else
            rm_surfels_clear(&f->ready[i]);
    }
    rm_parallel_for(pool, (int)f->listed->len, prepare_view, f);
    g_array_set_size(f->surfels, 0);
    for (guint i = 0; i < f->views->len; i++)
        if (f->ready[i].surfels)
            g_array_append_val(f->surfels, f->ready[i]);
}

static void fuse_blocks(void *context, int task)
{
    fusion *f = context;
    f->fused[task] = RM_ARRAY_OF(rm_fused_point);
    for (int i = task * BLOCKS_PER_TASK; i < MIN((task + 1) * BLOCKS_PER_TASK, (int)f->blocks->len); i++)
        rm_tsdf_block_fuse(block_of(g_array_index(f->blocks, uint64_t, i)), (const rm_surfels *)f->surfels->data,
                           (int)f->surfels->len, f->fused[task]);
}

static void fuse_tile(fusion *f, rm_surface *surface, GByteArray *free_space_votes, rm_pool *pool)
{
    int tasks = ((int)f->blocks->len + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK;
    if (!tasks)
        return;
    prepare_views(f, pool);
    g_autofree GArray **fused = f->fused = g_new(GArray *, tasks);
    rm_parallel_for(pool, tasks, fuse_blocks, f);
    g_autoptr(GArray) points = RM_ARRAY_OF(rm_fused_point);
    for (int task = 0; task < tasks; task++) {
        g_array_append_vals(points, fused[task]->data, fused[task]->len);
        g_array_unref(fused[task]);
    }
    rm_fused_points_append(points, surface);
    RM_EACH (const rm_fused_point, point, points)
        g_byte_array_append(free_space_votes, &point->free_space_votes, 1);
}

static double share_done(const fusion *f)
{
    double done = 0, all = 0;
    for (guint i = 0; i < f->views->len; i++) {
        done += f->unread[i];
        all += f->keys[i]->len;
    }
    return done / all;
}

static bool list_views(const rm_map *map, int part, const rm_depth_maps *depths, GArray *views, reefmap_error *error)
{
    for (int view = 0; view < rm_depth_maps_count(depths); view++) {
        int frame = rm_depth_maps_frame(depths, view);
        if (frame >= rm_map_frame_count(map))
            return rm_fail(error, REEFMAP_FAILED, "The saved depths name frame %d of a map of %d: map the dive again",
                           frame, rm_map_frame_count(map));
        if (rm_map_frame_at(map, frame)->part == part)
            g_array_append_val(views, view);
    }
    return true;
}

rm_surface *rm_tsdf_fuse(const rm_map *map, int part, const rm_depth_maps *depths, const rm_job *job,
                         reefmap_error *error)
{
    g_autoptr(GArray) views = RM_ARRAY_OF(int);
    if (!list_views(map, part, depths, views, error))
        return NULL;
    int count = (int)views->len;
    g_auto(rm_water_model) water = rm_water_model_fit(map, depths, (const int *)views->data, count, job->pool);
    g_autofree GArray **keys = g_new(GArray *, count);
    g_autofree guint *unread = g_new0(guint, count);
    g_autofree rm_surfels *ready = g_new0(rm_surfels, count);
    g_autoptr(GArray) listed = RM_ARRAY_OF(int);
    g_autoptr(GArray) surfels = RM_ARRAY_OF(rm_surfels);
    g_autoptr(GArray) blocks = RM_ARRAY_OF(uint64_t);
    fusion f = {map, depths, views, keys, unread, ready, water, false, listed, surfels, blocks, NULL};
    rm_parallel_for(job->pool, count, find_blocks, &f);

    g_autoptr(rm_surface) surface = rm_surface_new(0);
    surface->part = part;
    g_autoptr(GByteArray) free_space_votes = g_byte_array_new();
    bool going = true;
    while (going && next_tile(&f)) {
        fuse_tile(&f, surface, free_space_votes, job->pool);
        going = rm_job_progress(job, "surface", share_done(&f), error);
    }
    for (int i = 0; i < count; i++) {
        g_array_unref(keys[i]);
        rm_surfels_clear(&ready[i]);
    }
    if (going && f.unreadable)
        going = rm_fail(error, REEFMAP_FAILED, "The saved depths could not be read: check the disk and map again");
    if (!going)
        return NULL;
    rm_surface_remove_floaters(surface, free_space_votes->data, job->pool);
    return g_steal_pointer(&surface);
}
