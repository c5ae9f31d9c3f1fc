/* Puts right what growing regions cannot: a colony that was mapped in pieces, and bushes that touch. */
#pragma once

#include "ecology/site.h"

/* Gives each piece to the larger group of its kind whose outline it lies in. */
void rm_pieces_gather(rm_site *site);

/* Parts the groups of branching and table classes that have a waist. */
void rm_pieces_part_bushes(rm_site *site);

/* Moves the facets on one side of their narrowest waist, seen from above, to a new group. False if they are too few.
 */
bool rm_pieces_cut_at_waist(rm_site *site, rm_list facets);
