#include "image/image.h"

#include <string.h>

#include "system/machine.h"

enum { LARGE_BYTES = 8 << 20 }; /* as of a whole photo, whose page faults cost a third as much as decoding it */

rm_image rm_image_new(int width, int height, int channels)
{
    rm_image image = {width, height, channels, NULL};
    image.pixels = g_malloc0(rm_image_bytes(&image) + RM_IMAGE_SLACK);
    if (rm_image_bytes(&image) >= LARGE_BYTES)
        rm_advise_large_block(image.pixels, rm_image_bytes(&image));
    return image;
}

rm_plane rm_plane_new(int width, int height)
{
    return (rm_plane){width, height, g_malloc0((size_t)width * (size_t)height * sizeof(float) + RM_IMAGE_SLACK)};
}

rm_image rm_image_copy(const rm_image *image)
{
    if (!image->pixels)
        return (rm_image){0};
    rm_image copy = rm_image_new(image->width, image->height, image->channels);
    memcpy(copy.pixels, image->pixels, rm_image_bytes(image));
    return copy;
}

void rm_image_clear(rm_image *image)
{
    g_free(image->pixels);
    *image = (rm_image){0};
}

void rm_plane_clear(rm_plane *plane)
{
    g_free(plane->values);
    *plane = (rm_plane){0};
}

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
