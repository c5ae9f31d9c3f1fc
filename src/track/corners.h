/* Where new tracks should start. */
#pragma once

#include "image/image.h"

typedef struct {
    float x, y;
} rm_spot;

/* Appends to `spots` up to `most` places of a detail picture that have texture in both directions, strongest first.
 * Each is `spacing` pixels from all other spots, those already there included, and clear of `moving` (any size,
 * non-zero to avoid, or NULL). */
void rm_corners_add(const rm_image *detail, const rm_image *moving, float spacing, int most, GArray *spots);
