/* Photos are matched with all others while they are mapped, which closes most loops. One is still open where two photos
 * lie near each other, but far apart in the covisibility graph. */
#pragma once

#include "sfm/map.h"

/* Whether any two photos of one part are so, within `reach` nominal units plus `drift_share` of the route between them.
 */
bool rm_stills_have_open_loops(const rm_map *map, double reach, double drift_share);
