#pragma once

#include "surface/mosaic.h"
#include "surface/top_view.h"

/* A mosaic in the colours of the surface's own points, for where the footage is not at hand. */
rm_mosaic rm_plain_mosaic(const rm_top_view *view);
