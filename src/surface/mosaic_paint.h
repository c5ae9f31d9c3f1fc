/* Painting cells of a top view into a mosaic that has a whole number of pixels along each. */
#pragma once

#include "surface/mosaic.h"
#include "surface/projector.h"
#include "surface/top_view.h"

/* A frame's brightness, at any size. */
typedef struct {
    const rm_map_frame *frame;
    rm_image grey;
    uint32_t *sums; /* (width + 1) x (height + 1): the sum of all pixels above and to the left, modulo 2^32 */
} rm_brightness;

rm_brightness rm_brightness_new(const rm_map_frame *frame, const rm_image *rgb);
void rm_brightness_clear(rm_brightness *shot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_brightness, rm_brightness_clear)

typedef struct {
    const rm_surface *surface;
    const rm_top_view *view;
    rm_projector projector;
    double sharpness; /* of the map's lens */
    int side;         /* pixels along a cell */
    rm_image *rgba;
} rm_easel;

/* Gives a cell the surface's colour, times how much brighter each spot is than its surroundings in the frame. So the
 * water, the exposure and broad caustics stay out, and frames meet without seams. `shot` may be NULL. */
void rm_easel_paint(const rm_easel *easel, const rm_brightness *shot, int cell);
