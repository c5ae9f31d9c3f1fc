/* Semi-global matching (Hirschmuller 2008): the level of each cell that best balances its costs against smoothness
 * along eight paths. */
#pragma once

#include "surface/sweep.h"

/* After rm_volume_window, unrelated pieces of reef cost about this much and identical ones nothing. */
enum { RM_CHANCE_COST = 1000 };

/* Replaces the sums over `sources` sources with their means over 3 x 3 cells. */
void rm_volume_window(rm_volume *volume, int sources);

/* Gives each cell its level, between the whole numbers. `scratch` has room for the volume's costs. */
void rm_follow_paths(const rm_volume *volume, int16_t *scratch, float *levels);
