/* Which planes are swept in each cell: those near what a coarse sweep of all planes finds around it. */
#pragma once

#include "mvs/cost_volume.h"
#include "mvs/highpass.h"

/* A band for each cell, which the caller frees. `textures` and `warps` are those of the reference view, then of its
 * sources. */
rm_band *rm_sweep_bands(const rm_stereo_plan *plan, const rm_stereo_texture *textures, const rm_plane_warp *warps);
