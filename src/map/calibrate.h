/* Finding the lens from the dive itself. Swimming forward shows focal length and distortion only weakly, so the
 * physical models, which have few unknowns, are preferred unless the footage clearly needs radial terms. */
#pragma once

#include "map/bundle.h"

/* A likely lens before anything is known. `focal_hint` is the focal length in air in pixels, or 0. */
rm_lens rm_calibrate_guess(int width, int height, double focal_hint);

/* Adjusts the bundle with all of the lens free, from however wrong a start. */
void rm_calibrate_roughly(rm_bundle *bundle);

/* Tries each model on a roughly calibrated bundle and leaves it with the best, and with a belief that frees only
 * the unknowns that the footage supports. `rolling` allows a rolling shutter; the views then need their motion. */
void rm_calibrate_choose(rm_bundle *bundle, bool rolling);
