#pragma once

#include "image/image.h"

/* A rectangle of the picture, which may reach beyond it: that part is zero. */
rm_image rm_image_crop(const rm_image *image, int left, int top, int width, int height);
