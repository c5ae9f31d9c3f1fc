/* 95% intervals of sizes and counts, from the errors of measuring, of the scale and of the segmentation. */
#pragma once

#include "colonies/colony.h"

/* Fills the ends of all the colony's intervals. `neighbour` is the colony that it may be a fragment of, or NULL.
 * `scale_sigma` is the relative standard error of a length. */
void rm_colony_set_intervals(rm_colony *colony, const rm_colony *neighbour, double scale_sigma);

/* What could make a count of colonies wrong: the expected numbers of them too many and too few. Start from zeros. */
typedef struct {
    int count;
    double surplus, deficit;
} rm_count_errors;

/* Adds a colony whose intervals are set. It is counted if its diameter is at least `min_diameter`. */
void rm_count_errors_add(rm_count_errors *errors, const rm_colony *colony, double min_diameter);

/* `unseen_share` is the share of the area that was not mapped, and may hide colonies. */
void rm_count_interval(const rm_count_errors *errors, double unseen_share, int *low, int *high);

/* Where so much of a video's colonies is coarse, what did match is wrong too. Call it before the intervals are set. */
void rm_colony_allow_for_poor_picture(rm_colony *colony, double coarse_share);
