/* A point's neighbours: the points in the voxels around its own. */
#pragma once

#include "surface/tsdf_block.h"

typedef struct rm_voxel_index rm_voxel_index;

/* Borrows the surface, whose positions must then stay as they are. */
rm_voxel_index *rm_voxel_index_new(const rm_surface *surface);
void rm_voxel_index_free(rm_voxel_index *voxels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_voxel_index, rm_voxel_index_free)

/* The points come in runs, each within one block. */
int rm_voxel_index_runs(const rm_voxel_index *voxels);

/* Threads share the runs in pieces, whose points lie together. */
typedef struct {
    int first_run, end_run;
    int first, end; /* points */
} rm_voxel_piece;

int rm_voxel_index_pieces(const rm_voxel_index *voxels);
rm_voxel_piece rm_voxel_index_piece(const rm_voxel_index *voxels, int piece);

/* Steps between the entries of neighbouring voxels. */
enum { RM_NEXT_X = 1, RM_NEXT_Y = RM_TSDF_BLOCK + 2, RM_NEXT_Z = RM_NEXT_Y * RM_NEXT_Y };

typedef struct {
    int first, end;                        /* the run's points */
    int32_t points[RM_NEXT_Z * RM_NEXT_Y]; /* in the run's block and one voxel around it; -1 for none */
} rm_voxel_neighbourhood;

void rm_voxel_index_neighbourhood(const rm_voxel_index *voxels, int run, rm_voxel_neighbourhood *neighbourhood);

/* The entry of a point of the run. */
const int32_t *rm_voxel_index_entry(const rm_voxel_index *voxels, const rm_voxel_neighbourhood *neighbourhood,
                                    int point);

/* The step to the k-th of the 27 voxels around a voxel and including it. */
static inline int rm_voxel_index_step(int k)
{
    return (k % 3 - 1) * RM_NEXT_X + (k / 3 % 3 - 1) * RM_NEXT_Y + (k / 9 - 1) * RM_NEXT_Z;
}
