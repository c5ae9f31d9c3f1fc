/* Parts the labelled reef into colonies along creases and changes of colour. */
#pragma once

#include "ecology/site.h"

/* Puts every facet that is not ground in a group of touching facets. */
void rm_regions_grow(rm_site *site);
