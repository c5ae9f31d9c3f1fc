/* Multi-view stereo by plane sweep (Collins 1996): one depth map, from its plan. */
#pragma once

#include "mvs/highpass.h"

/* Memory that one thread reuses from view to view of one map. Starts zeroed. */
typedef struct {
    int width, height; /* of the grid that it is for, which differs from lens to lens */
    uint32_t *words;
    rm_stereo_texture textures[RM_MAX_SOURCES + 1];
} rm_stereo_memory;

void rm_stereo_memory_clear(rm_stereo_memory *memory);

/* `frames` are the pictures of the reference view and then of its sources, at the size of the map's lens. */
rm_depth_map rm_plane_sweep_stereo(const rm_map *map, const rm_stereo_plan *plan, const rm_frame *frames,
                                   rm_stereo_memory *memory);
