/* Putting a survey on the globe (WGS 84). */
#pragma once

#include "geometry/vector.h"

/* Where the transect starts, in degrees north and east, and its bearing in degrees clockwise from true north. */
typedef struct {
    double latitude, longitude, bearing;
} rm_place;

/* The survey's x and y, tied to a place. */
typedef struct {
    rm_place place;
    rm_vec2 start;    /* the point of the survey that lies at the place */
    double x_bearing; /* of the x axis, in degrees clockwise from true north */
} rm_globe;

/* The bearing is that from the first point of the transect's `line` to its last. */
rm_globe rm_globe_tie(const rm_place *place, const rm_vec2 *line, int line_count);

/* Longitude (x) and latitude (y) in degrees. */
rm_vec2 rm_globe_degrees(const rm_globe *globe, rm_vec2 in_survey);

/* Turns points of the survey into eastings and northings, in the UTM zone of the place.
 * Returns the zone's EPSG code, or 0 if the place has no zone. */
int rm_globe_to_utm(const rm_globe *globe, rm_vec2 *points, int count);
