/* Evidence of drift from outside the adjustment. None of it corrects the map: it only changes the variogram. */
#pragma once

#include "sfm/drift.h"
#include "sfm/map.h"

/* What closing loops changed, from `open` to `closed`, is how much the passes disagreed. */
void rm_drift_check_passes(rm_drift *drift, const rm_map *open, const rm_map *closed, int part);

/* Where the pictures and the gyro disagree on a rotation, the scale is as doubtful. */
void rm_drift_check_gyro(rm_drift *drift, const rm_map *map);

/* A step in scale shows as the same step in speed and in altitude. */
void rm_drift_check_swim(rm_drift *drift, const rm_map *map, int part);

/* A link that lets the scale slip lets the heading slip too, and the tape kinks there. `tape` is its line from above,
 * in order of x. */
void rm_drift_check_tape(rm_drift *drift, const rm_vec2 *tape, int count);
