/* The stereo cost: the sum of absolute differences (SAD) between a cell of the reference view and each source, on each
 * plane of the sweep. */
#pragma once

#include "mvs/cost_volume.h"
#include "mvs/highpass.h"

/* Adds one source: for each cell and each plane of its band, the SAD over the cell's 16 pixels. `scratch` has a word
 * for each pixel of a texture. */
void rm_stereo_cost_add(rm_cost_volume *volume, const rm_stereo_plan *plan, const rm_stereo_texture *reference,
                        const rm_stereo_texture *source, rm_vec3 epipole, uint32_t *scratch);

/* A patch is so many cells, of which a coarse sweep samples so many rows of pixels. */
enum { RM_PATCH_COLUMNS = 4, RM_PATCH_ROWS = 3, RM_PATCH_SAMPLES = 2 };

/* The same for a volume of patches, with the SAD over their samples. */
void rm_stereo_cost_add_patches(rm_cost_volume *volume, const rm_stereo_plan *plan, const rm_stereo_texture *reference,
                                const rm_stereo_texture *source, rm_vec3 epipole);

#define RM_MIN_WARP_SCALE 0.01F /* keeps a point in front of the source */

/* How far a cell's pixels move in the warped image, along one axis, at an inverse depth `offset` above the fitted
 * plane's. `tangent` is that of the cell's ray along that axis. */
static inline float rm_disparity(float pixel_focal, float tangent, float epipole_axis, float epipole_z, float offset)
{
    return pixel_focal * (epipole_axis - tangent * epipole_z) * offset / MAX(1 + offset * epipole_z, RM_MIN_WARP_SCALE);
}
