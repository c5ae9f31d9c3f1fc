/* The digital surface model (DSM): the surface from straight above, as a plumb line meets it first. */
#pragma once

#include "image/raster.h"
#include "surface/surface.h"

typedef struct {
    rm_raster raster; /* in the surface's units */
    int32_t *point;   /* in the surface, or -1 where nothing was seen */
    float *z;         /* NaN where nothing was seen */
    rm_colour *colour;
    uint8_t *class_id;
} rm_dsm;

enum { RM_DSM_MAX_CELLS = 40 * 1000 * 1000 };

/* Cells are the smallest whole number of voxels wide that gives no more than RM_DSM_MAX_CELLS. A coarser cell shows the
 * reef at its centre, not its highest point. Holes are left open. */
rm_dsm *rm_dsm_new(const rm_surface *surface, rm_pool *pool);
void rm_dsm_free(rm_dsm *dsm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_dsm, rm_dsm_free)

/* The index of the cell that holds (x, y), or -1 outside the raster. */
static inline int rm_dsm_index(const rm_dsm *dsm, double x, double y)
{
    return rm_raster_index(&dsm->raster, x, y);
}
