#include "image/crop.h"

#include <string.h>

rm_image rm_image_crop(const rm_image *image, int left, int top, int width, int height)
{
    rm_image crop = rm_image_new(width, height, image->channels);
    int first = MAX(left, 0), count = MIN(left + width, image->width) - first;
    size_t channels = (size_t)image->channels;
    for (int row = MAX(top, 0); count > 0 && row < MIN(top + height, image->height); row++)
        memcpy(crop.pixels + channels * ((size_t)(row - top) * width + (first - left)),
               image->pixels + channels * ((size_t)row * image->width + first), channels * count);
    return crop;
}
