/* Flat-field correction of the reef as a whole. Daylight fades with depth and down a slope, and small errors in the
 * views' exposures add up along a swim. Both change over metres, and a colony's own paleness over less. */
#pragma once

#include "image/raster.h"
#include "surface/surface.h"

typedef struct {
    float x, y;  /* in nominal units */
    float light; /* linear */
} rm_light_sample;

typedef struct {
    rm_raster raster;
    rm_plane gain; /* to be cleared */
} rm_illumination;

rm_illumination rm_illumination_fit(const GArray *samples);

/* Evens out what is left in a finished surface, in nominal units, whose coarse points gave no samples at first. */
void rm_illumination_even_out(rm_surface *surface);

/* What evens out the light at a place. */
static inline float rm_illumination_gain(const rm_illumination *illumination, double x, double y)
{
    const float margin = 1.01F;
    rm_vec2 at = rm_raster_from_world(&illumination->raster, x, y);
    return rm_plane_at(&illumination->gain, MIN(MAX((float)at.x - 0.5F, 0), (float)illumination->gain.width - margin),
                       MIN(MAX((float)at.y - 0.5F, 0), (float)illumination->gain.height - margin));
}
