#include "surface/voxel_index.h"

#include <string.h>

typedef struct {
    rm_tsdf_block block;
    int first, end;
    int same_block; /* an earlier run, or -1 */
} point_run;

struct rm_voxel_index {
    GArray *runs;
    rm_voxel_hash *blocks;
    GArray *last_runs;    /* int, by the block's number */
    uint8_t (*within)[3]; /* each point's voxel in its block */
};

static int block_along(double in_voxels, uint8_t *within)
{
    const int zero = 1 << 28; /* so that truncation rounds down */
    int voxel = (int)(zero + CLAMP(in_voxels, -zero, zero));
    *within = (uint8_t)(voxel % RM_TSDF_BLOCK);
    return voxel / RM_TSDF_BLOCK - zero / RM_TSDF_BLOCK;
}

static point_run *start_run(rm_voxel_index *voxels, rm_tsdf_block block, int point)
{
    guint number = rm_voxel_hash_add(voxels->blocks, block);
    if (number == voxels->last_runs->len)
        RM_APPEND(voxels->last_runs, int, -1);
    int *last = &g_array_index(voxels->last_runs, int, number);
    RM_APPEND(voxels->runs, point_run, block, point, point, *last);
    *last = (int)voxels->runs->len - 1;
    return &g_array_index(voxels->runs, point_run, *last);
}

rm_voxel_index *rm_voxel_index_new(const rm_surface *surface)
{
    rm_voxel_index *voxels = g_new(rm_voxel_index, 1);
    *voxels = (rm_voxel_index){RM_ARRAY_OF(point_run), rm_voxel_hash_new(), RM_ARRAY_OF(int),
                               g_malloc_n((size_t)surface->count, sizeof *voxels->within)};
    point_run *last = NULL;
    for (int i = 0; i < surface->count; i++) {
        rm_vec3 p = rm_scale(rm_point_vec(surface->position[i]), 1 / surface->voxel_size);
        uint8_t *within = voxels->within[i];
        rm_tsdf_block block = {block_along(p.x, within), block_along(p.y, within + 1), block_along(p.z, within + 2)};
        if (!last || memcmp(&last->block, &block, sizeof block) != 0)
            last = start_run(voxels, block, i);
        last->end++;
    }
    return voxels;
}

void rm_voxel_index_free(rm_voxel_index *voxels)
{
    if (!voxels)
        return;
    g_array_unref(voxels->runs);
    rm_voxel_hash_free(voxels->blocks);
    g_array_unref(voxels->last_runs);
    g_free(voxels->within);
    g_free(voxels);
}

int rm_voxel_index_runs(const rm_voxel_index *voxels)
{
    return (int)voxels->runs->len;
}

enum { PIECE_RUNS = 512 };

int rm_voxel_index_pieces(const rm_voxel_index *voxels)
{
    return (rm_voxel_index_runs(voxels) + PIECE_RUNS - 1) / PIECE_RUNS;
}

rm_voxel_piece rm_voxel_index_piece(const rm_voxel_index *voxels, int piece)
{
    int first = piece * PIECE_RUNS, end = MIN(first + PIECE_RUNS, rm_voxel_index_runs(voxels));
    const point_run *runs = (const point_run *)voxels->runs->data;
    return (rm_voxel_piece){first, end, runs[first].first, runs[end - 1].end};
}

void rm_voxel_index_neighbourhood(const rm_voxel_index *voxels, int run, rm_voxel_neighbourhood *neighbourhood)
{
    const point_run *runs = (const point_run *)voxels->runs->data, *own = &runs[run];
    neighbourhood->first = own->first;
    neighbourhood->end = own->end;
    memset(neighbourhood->points, -1, sizeof neighbourhood->points);
    for (int k = 0; k < 27; k++) {
        int dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1;
        rm_tsdf_block beside = {own->block.x + dx, own->block.y + dy, own->block.z + dz};
        int number = rm_voxel_hash_find(voxels->blocks, beside);
        for (int r = number < 0 ? -1 : g_array_index(voxels->last_runs, int, number); r >= 0; r = runs[r].same_block) {
            for (int i = runs[r].first; i < runs[r].end; i++) {
                const uint8_t *within = voxels->within[i];
                unsigned x = within[0] + 1 + dx * RM_TSDF_BLOCK, y = within[1] + 1 + dy * RM_TSDF_BLOCK;
                unsigned z = within[2] + 1 + dz * RM_TSDF_BLOCK;
                if (MAX(x, MAX(y, z)) < RM_NEXT_Y)
                    neighbourhood->points[x + y * RM_NEXT_Y + z * RM_NEXT_Z] = i;
            }
        }
    }
}

const int32_t *rm_voxel_index_entry(const rm_voxel_index *voxels, const rm_voxel_neighbourhood *neighbourhood,
                                    int point)
{
    const uint8_t *within = voxels->within[point];
    return &neighbourhood->points[within[0] + 1 + (within[1] + 1) * RM_NEXT_Y + (within[2] + 1) * RM_NEXT_Z];
}
