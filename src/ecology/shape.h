/* The shape that suits a colony's growth form, and the volume that follows from it. */
#pragma once

#include "ecology/solid.h"
#include "label/classes.h"

/* What was mapped of one colony. */
typedef struct {
    const rm_vec3 *points;
    int count; /* at least 1 */
    double area, spacing;
    const rm_seabed *seabed;
} rm_sheet;

/* Fills the colony's shape, body, volumes, ellipsoid, height, outline, centre, areas and share seen. */
void rm_shape_measure(const rm_sheet *sheet, rm_growth growth, rm_colony *colony);
