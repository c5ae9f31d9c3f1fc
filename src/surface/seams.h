/* Which view textures each point: a Markov random field on the surface, whose seams are cheapest where the views on
 * their two sides agree (Lempitsky and Ivanov 2007), minimised by tree-reweighted message passing (Kolmogorov 2006). */
#pragma once

#include "surface/surface.h"

enum { RM_SEAM_CANDIDATES = 4, RM_SEAM_COST_UNIT = 12, RM_NO_VIEW = -1 };

typedef struct {
    uint16_t view;   /* from 1; 0 in an empty place */
    uint8_t cost;    /* RM_SEAM_COST_UNIT for each factor of e by which it is worse than a perfect view */
    int8_t residual; /* by how many percent it shows the point brighter than the surface does */
} rm_seam_candidate;

/* The cheapest of those offered, cheapest first. Starts zeroed. */
typedef struct {
    rm_seam_candidate best[RM_SEAM_CANDIDATES];
} rm_seam_candidates;

void rm_seam_candidates_offer(rm_seam_candidates *candidates, rm_seam_candidate offered);

/* For each point its view, from 0, or RM_NO_VIEW if neither it nor a neighbour has a candidate. The caller frees it. */
int *rm_seams_lay(const rm_surface *surface, const rm_seam_candidates *candidates, rm_pool *pool);
