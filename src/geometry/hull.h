/* Convex hulls. */
#pragma once

#include "geometry/vector.h"

/* Moves the corners of the hull to the front of `points`, anticlockwise, and returns their number. */
int rm_hull_2d(rm_vec2 *points, int count);

/* Positive if the corners run anticlockwise. */
double rm_polygon_area(const rm_vec2 *corners, int count);

/* How far a point is outside a convex, anticlockwise polygon, by its farthest side; negative inside. */
double rm_hull_outside(const rm_vec2 *corners, int count, rm_vec2 point);

/* NaN if the points span no volume. */
double rm_hull_volume(const rm_vec3 *points, int count);
