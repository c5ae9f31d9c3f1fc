/* From a cost volume to the depth index of each cell, and its expected error. */
#pragma once

#include "mvs/stereo_cost.h"

typedef enum {
    RM_DEPTH_MATCH_WIDE,       /* weakly textured, and matched as part of a wide window */
    RM_DEPTH_MATCH_LOCAL,      /* matched by its own texture */
    RM_DEPTH_MATCH_BEHIND_LINE /* the reef behind a tape */
} rm_depth_match_kind;

typedef struct {
    float depth_index;
    float error; /* expected, in pixels of disparity; 0 where nothing matches */
    rm_depth_match_kind kind;
} rm_depth_match;

/* Aggregation (cost_aggregation.h), and then SGM. `volume` holds the sums over `sources` sources, and is rescaled. */
void rm_depth_indices_find(rm_cost_volume *volume, int sources, float *depth_indices, float *mean_cost,
                           float *distinctiveness);

/* The same, which then fills a match for each cell. */
void rm_depth_select(rm_cost_volume *volume, int sources, rm_depth_match *matches);
