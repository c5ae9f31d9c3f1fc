/* Good features to track (Shi and Tomasi 1994). */
#pragma once

#include "features/correlation.h"
#include "image/image.h"

enum { RM_TENSOR_BLOCK = 4 }; /* pixels */

/* The sums of products of central differences in each whole block of a picture. Those of the first and the last row are
 * 0. */
typedef struct {
    rm_plane xx, xy, yy;
} rm_structure_tensors;

rm_structure_tensors rm_structure_tensors_of(const rm_image *highpass);
void rm_structure_tensors_clear(rm_structure_tensors *tensors);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_structure_tensors, rm_structure_tensors_clear)

/* For each block, the lesser eigenvalue over the 3 x 3 blocks around it: the mean squared gradient in the flattest
 * direction, in local standard deviations a pixel. 0 near the picture's edge. */
rm_plane rm_shi_tomasi_responses(const rm_image *highpass);

/* Appends to `corners` up to `max_count` corners by those responses, strongest first. They keep from all others,
 * those already there included, the distance in pixels that `spacing` gives for the place, and closely spaced places go
 * first. They keep clear of `dynamic` (non-zero to avoid, or NULL). Both of those pictures are of any size. */
void rm_shi_tomasi_detect(const rm_plane *responses, const rm_image *dynamic, const rm_image *spacing, int max_count,
                          GArray *corners);
