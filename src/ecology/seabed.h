/* The seabed under a colony, which no camera sees, from the ground around it. */
#pragma once

#include "ecology/facets.h"

enum { RM_SEABED_NODES = 17 };

/* Heights on a square grid round the colony. */
typedef struct {
    double left, bottom, step;
    float z[RM_SEABED_NODES][RM_SEABED_NODES];
} rm_seabed;

/* Kriges the ground facets nearest to `centre`, for a colony of about that radius. `ground` has a flag for each
 * facet. False if there is no ground nearby, and the seabed is then level with `centre`. */
bool rm_seabed_fit(const rm_facets *facets, const uint8_t *ground, rm_vec3 centre, double radius, rm_seabed *seabed);

/* How high a point is above the seabed. */
double rm_seabed_clearance(const rm_seabed *seabed, rm_vec3 point);
