/* Specks that touch nothing: chance agreements on open water, fish and snow. */
#pragma once

#include "surface/surface.h"

/* Drops the pieces of the surface that are too small, or too little seen, to be believed. */
void rm_surface_drop_islands(rm_surface *surface);
