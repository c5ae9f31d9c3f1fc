/* The same picture at another size: edges stay on edges. */
#pragma once

#include <stdbool.h>

#include "image/image.h"

/* Averages when shrinking, interpolates when enlarging. One, three or four channels. */
rm_image rm_image_resize(const rm_image *image, int width, int height);

/* For class ids, which must not be mixed. */
rm_image rm_image_resize_nearest(const rm_image *image, int width, int height);

/* Turned clockwise by a number of quarter turns, after mirroring left to right if asked. */
rm_image rm_image_turn(const rm_image *image, int quarter_turns, bool mirror);
