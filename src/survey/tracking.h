/* Plays footage through a tracker. */
#pragma once

#include "footage/footage.h"
#include "footage/store.h"
#include "map/map.h"

/* `lens` is at the working size, or NULL to calibrate it. The pictures of keyframes go to `pictures`, unless NULL. */
rm_map *rm_track_footage(rm_footage *footage, const char *method, const rm_lens *lens, rm_store *pictures,
                         const rm_job *job, reefmap_error *error);
