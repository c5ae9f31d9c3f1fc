/* The costs of a plane sweep. Each cell has those of a band of the planes, as in SURE (Rothermel et al. 2012). */
#pragma once

#include "base/shorts.h"
#include "mvs/view_selection.h"

typedef struct {
    int32_t at;           /* of its costs, which lie together */
    int16_t first, count; /* planes. The count is a multiple of RM_DEPTH_PLANE_MULTIPLE, and 0 outside the picture. */
} rm_band;

typedef struct {
    int width, height, planes;
    rm_band *bands;
    size_t size;    /* the costs of all bands */
    int16_t *costs; /* RM_MAX_DEPTH_PLANES before and after them may be read */
} rm_cost_volume;

/* Takes over a band for each cell, and gives it its place. All costs are 0. */
rm_cost_volume rm_cost_volume_new(int width, int height, int planes, rm_band *bands);

/* Every cell has all planes. */
rm_cost_volume rm_cost_volume_whole(int width, int height, int planes);

void rm_cost_volume_clear(rm_cost_volume *volume);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_cost_volume, rm_cost_volume_clear)

/* A band's values on 16 planes from `plane` on, and `otherwise` on those that it lacks. */
RM_INLINE rm_s16 rm_band_load(const int16_t *values, rm_band band, int plane, rm_s16 otherwise)
{
    rm_s16 place = (rm_s16)RM_SHORT_LANES + (int16_t)(plane - band.first);
    rm_s16 lacking = (place | ((int16_t)(band.count - 1) - place)) >> 15;
    return (rm_s16_load(values + band.at + plane - band.first) & ~lacking) | (otherwise & lacking);
}
