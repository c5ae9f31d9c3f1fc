/* Global bundle adjustment of a tracked map, which is refused if its lens cannot be believed. */
#pragma once

#include "base/job.h"
#include "sfm/map.h"

/* The map is adjusted even if this fails. One that is left with no parts passes. */
bool rm_map_global_ba_validated(rm_map *map, const rm_job *job, reefmap_error *error);

/* For a tracker that has one lens for all frames: fails if this map of the same footage needed a shift for each. */
bool rm_map_check_unshifted(const rm_map *map, const char *tracker, reefmap_error *error);
