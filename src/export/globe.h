/* Putting a survey on the globe (WGS 84). */
#pragma once

#include "geometry/vector.h"

/* Where the transect starts, in degrees north and east, and its bearing in degrees clockwise from true north. */
typedef struct {
    double latitude, longitude, bearing;
} rm_place;
