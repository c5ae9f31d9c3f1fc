#include "odometry/direct/pixel_selector.h"

#include "features/highpass_pyramid.h"
#include "odometry/direct/pattern.h"

enum { BLOCK = RM_TENSOR_BLOCK, MARGIN = RM_PATTERN_MARGIN / BLOCK };

static const float MIN_ENERGY = 0.05F; /* the mean squared gradient, in local standard deviations a pixel */

static float energy_of(const rm_structure_tensors *t, int block)
{
    return (t->xx.values[block] + t->yy.values[block]) / (4 * BLOCK * BLOCK * RM_HIGHPASS_UNIT * RM_HIGHPASS_UNIT);
}

static bool is_dynamic(const rm_image *dynamic, const rm_image *highpass, int x, int y)
{
    return dynamic->pixels &&
           dynamic
               ->pixels[y * dynamic->height / highpass->height * dynamic->width + x * dynamic->width / highpass->width];
}

GArray *rm_select_pixels(const rm_image *highpass, const rm_image *dynamic, int cell)
{
    g_auto(rm_structure_tensors) t = rm_structure_tensors_of(highpass);
    GArray *pixels = RM_ARRAY_OF(rm_vec2f);
    int side = cell / BLOCK, columns = highpass->width / BLOCK, right = columns - MARGIN,
        bottom = highpass->height / BLOCK - MARGIN;
    for (int top = MARGIN; top < bottom; top += side) {
        for (int left = MARGIN; left < right; left += side) {
            float best = MIN_ENERGY;
            rm_vec2f pixel = {0};
            for (int row = top; row < MIN(top + side, bottom); row++) {
                for (int column = left; column < MIN(left + side, right); column++) {
                    /* Four blocks meet here, and together are the size of a pattern. */
                    int below = row * columns + column, above = below - columns;
                    float energy = (energy_of(&t, above - 1) + energy_of(&t, above) + energy_of(&t, below - 1) +
                                    energy_of(&t, below)) /
                                   4;
                    if (energy > best && !is_dynamic(dynamic, highpass, column * BLOCK, row * BLOCK)) {
                        best = energy;
                        pixel = (rm_vec2f){(float)(column * BLOCK), (float)(row * BLOCK)};
                    }
                }
            }
            if (pixel.x > 0)
                g_array_append_val(pixels, pixel);
        }
    }
    return pixels;
}
