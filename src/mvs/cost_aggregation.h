/* Cost aggregation over a window, weighted by how ambiguous each cell's costs are. */
#pragma once

#include "mvs/cost_volume.h"

/* Where one plane stands out, a cell keeps mostly its own costs, so that outlines and crevices stay sharp. Elsewhere it
 * takes the mean over 3 x 3 cells. The volume comes as sums over `sources` sources, and is scaled so that its noise is
 * the same for any number. Gives each cell's mean cost as over all planes, which is 0 outside the picture, and its
 * distinctiveness, from 0 to 1. */
void rm_cost_volume_aggregate(rm_cost_volume *volume, int sources, float *mean_cost, float *distinctiveness);
