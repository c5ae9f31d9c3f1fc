/* The views that the segmentation reads: all that were labelled, and as few pictures as show twice each place that may
 * be a colony. */
#pragma once

#include "colonies/segment/segmentation.h"
#include "surface/visibility.h"

/* In shares of a picture's height. There are none unless `top` is the less. */
typedef struct {
    float top, bottom;
} rm_needed_rows;

/* Which of 64 points from `first` on. */
typedef struct {
    int first;
    uint64_t bits;
} rm_point_mask;

typedef struct {
    const rm_visibility *visibility; /* borrowed */
    GArray *pictures;                /* int: keyframes, in the map's frames */
    GArray *labelled;                /* int: frames with a label image */
    GArray *entries;                 /* int: where the label cache has each of those */
    GPtrArray *seen;                 /* for each of those, rm_point_mask: what it sees, once its cues have been read */
    rm_needed_rows *rows;            /* of each picture: other pictures show the rest better */
} rm_views;

/* `is_node` flags those places. */
rm_views rm_views_choose(const rm_segmentation_inputs *inputs, const rm_visibility *visibility, const uint8_t *is_node,
                         rm_pool *pool);
void rm_views_clear(rm_views *views);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_views, rm_views_clear)
