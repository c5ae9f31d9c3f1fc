/* An affine warp cannot follow the foreshortening within a patch, so a match lies at the mean of the patch's projected
 * points, and not at the projection of its centre. The two differ by a hundredth of a pixel, but alike for all the
 * patches on a seabed, and more as it nears. Left in, that makes the scale grow by 1% in 100 m. */
#pragma once

#include "base/pool.h"
#include "sfm/map.h"
#include "sfm/tracks.h"

/* Moves each feature to the projection of its patch's centre, taking the patch to lie in the plane of the seabed. */
void rm_remove_perspective_bias(const rm_map *map, rm_patch_tracks *tracks, rm_pool *pool);
