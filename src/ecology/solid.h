/* A colony as a closed solid: its mapped surface where that was seen, a fitted body where it was not, and the seabed
 * underneath. */
#pragma once

#include "ecology/colony.h"
#include "ecology/seabed.h"

enum { RM_SOLID_SECTORS = 36 };

typedef struct {
    double volume;
    double unseen_share; /* of the surface above the seabed */
    double top;
    rm_vec3 rim[RM_SOLID_SECTORS]; /* the outline from above, anticlockwise */
} rm_solid;

/* `points` are an even sample of the colony's surface, about `step` apart. False if the body does not stand above
 * the seabed. */
bool rm_solid_close(const rm_vec3 *points, int count, double step, const rm_ellipsoid *body, const rm_seabed *seabed,
                    rm_solid *solid);
