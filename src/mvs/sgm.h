/* Semi-global matching (SGM, Hirschmuller 2008): the depth index of each cell that best balances its costs against
 * smoothness along eight paths. */
#pragma once

#include "mvs/cost_volume.h"

/* Gives each cell a fractional depth index within its band, by a parabola through the minimum; 0 if it has no band.
 * `penalties` are each cell's P1, for a step of one plane, at most 200. */
void rm_sgm(const rm_cost_volume *volume, const int16_t *penalties, float *depth_indices);
