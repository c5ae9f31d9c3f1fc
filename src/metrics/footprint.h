/* The surveyed area from above. Holes that colonies hid from the camera belong to it, so they are filled. */
#pragma once

#include "colonies/colony.h"
#include "metrics/transect.h"
#include "surface/dsm.h"

enum { RM_UNSURVEYED = -1 };

typedef struct {
    rm_dsm *view;     /* a filled hole has a height and a class, but no point */
    rm_image mapped;  /* 1 in the footprint, whatever the belt */
    int16_t *section; /* of each cell, or RM_UNSURVEYED outside the footprint or the belt */
    int section_count;
    double first_along, section_length;
} rm_footprint;

/* Finds the footprint and its sections, and leaves the holes empty. Without a transect it has no sections. */
rm_footprint *rm_footprint_new(const rm_surface *surface, const rm_transect *transect, double section_length,
                               rm_pool *pool);
void rm_footprint_free(rm_footprint *footprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_footprint, rm_footprint_free)

/* A hole takes the class of the nearest ground. Heights are filled by harmonic interpolation. */
void rm_footprint_fill(rm_footprint *footprint, const rm_classes *classes);

/* The same but quicker: a hole takes the height of that ground too. */
void rm_footprint_fill_classes(rm_footprint *footprint, const rm_classes *classes);

/* Gives another class to the filled holes in an area. */
void rm_footprint_paint_holes(rm_footprint *footprint, const rm_polygons *area, int class_id);

/* Sets the colony's `cut` and `beyond`. */
void rm_footprint_judge_edge(const rm_footprint *footprint, rm_colony *colony);

/* The section that holds a distance along the transect, or the nearest one. */
int rm_footprint_section(const rm_footprint *footprint, double along);
