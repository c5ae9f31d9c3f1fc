/* A few metres of reef seen from above, where it looks the same whichever way the diver swam. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "geometry/pose.h"
#include "surface/surface.h"

typedef struct {
    rm_point position;
    float shade;  /* logarithm of the brightness */
    float weight; /* about 1 for a good sample */
} rm_patch_sample;

enum {
    RM_PATCH_HEIGHT_STEPS = 32,  /* per cell */
    RM_PATCH_PATTERN_STEPS = 40, /* per standard deviation */
    RM_PATCH_MARKS = 64
};

typedef struct {
    int16_t height; /* filled in smoothly where nothing was seen */
    int8_t pattern; /* fine shading and relief over their local contrast, faded by the weight */
    uint8_t weight; /* 0 where nothing was seen */
} rm_patch_cell;

/* In a patch's own axes, cell (column, row) is at x = column, y = row, and z points into the water. */
typedef struct {
    int width, height; /* 0 if too little was seen */
    rm_patch_cell *cells;
    rm_similarity patch_from_world, world_from_patch;
    double area;                   /* cells that were seen */
    rm_vec3 centre;                /* of those, in the world */
    rm_vec3 marks[RM_PATCH_MARKS]; /* spread evenly over them, in the world */
    GArray *blobs;                 /* rm_blob, once rm_patch_describe has run */
} rm_patch;

float rm_patch_shade(rm_colour colour);

/* `cell` is in the units of the world, whose z is up. `water` is a direction that points away from the reef. */
rm_patch rm_patch_new(const rm_patch_sample *samples, int count, double cell, rm_vec3 water);
void rm_patch_clear(rm_patch *patch);

/* The nearest cell, or NULL beyond the patch. */
static inline const rm_patch_cell *rm_patch_cell_at(const rm_patch *patch, double x, double y)
{
    bool inside = x >= 0 && y >= 0 && x < patch->width - 1 && y < patch->height - 1;
    return inside ? &patch->cells[(int)(y + 0.5) * patch->width + (int)(x + 0.5)] : NULL;
}

/* The area that both saw, in cells of `b`, given how their worlds lie. */
double rm_patch_overlap(const rm_patch *a, const rm_patch *b, const rm_similarity *a_from_b);
