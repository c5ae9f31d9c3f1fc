/* From a view's costs to the level of each cell, and how far to believe it. */
#pragma once

#include "surface/sweep.h"

typedef struct {
    float level;
    float error; /* expected, in pixels of parallax; 0 where nothing matches */
    bool plain;  /* the cell matched by itself, not as part of a wide window */
} rm_match;

/* `volume` holds the sums over `sources` sources, and is rescaled. `scratch` has room for its costs. Fills a match for
 * each cell. */
void rm_match_cells(rm_volume *volume, int sources, int16_t *scratch, rm_match *matches);
