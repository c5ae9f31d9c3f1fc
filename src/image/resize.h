/* The same picture at another size: edges stay on edges. */
#pragma once

#include <stdbool.h>

#include "image/image.h"

/* Samples as a decoder leaves them: bytes or 16-bit words, in rows `stride` bytes apart. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t stride;
    int width, height;
    bool words;
    float gain, offset; /* a sample s stands for the byte gain s + offset */
} rm_samples;

/* Fills `image` from samples with as many channels, at the image's own size. */
void rm_resample(const rm_samples *samples, rm_image *image);

/* Averages when shrinking, interpolates when enlarging. One, three or four channels. */
rm_image rm_image_resize(const rm_image *image, int width, int height);

/* For class ids, which must not be mixed. */
rm_image rm_image_resize_nearest(const rm_image *image, int width, int height);

/* Turned clockwise by a number of quarter turns, after mirroring left to right if asked. */
rm_image rm_image_turn(const rm_image *image, int quarter_turns, bool mirror);
