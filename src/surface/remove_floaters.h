/* Floaters: components that touch nothing, from chance agreements on open water, fish and snow. */
#pragma once

#include "surface/surface.h"

/* Drops the connected components that too few views agree on, that too many see through, or that hover.
 * `free_space_votes` counts, for each point, the views that see far beyond it. */
void rm_surface_remove_floaters(rm_surface *surface, const uint8_t *free_space_votes, rm_pool *pool);
