/* A warped frame after a high-pass filter and local contrast normalisation. Caustics, haze and exposure are of lower
 * frequency, and drop out. */
#pragma once

#include "mvs/plane_warp.h"

/* What the frame does not show, and the image's border, is a chequerboard: it matches as badly as an unrelated piece of
 * reef does, so the stereo cost needs no test for it. */
typedef struct {
    int width, height;
    uint8_t *bytes;      /* around 128 */
    uint8_t *brightness; /* the mean luma of the 4 x 4 pixels from each on, at least 1; 0 unless the frame shows them */
} rm_stereo_texture;

rm_stereo_texture rm_stereo_texture_new(int width, int height);
void rm_stereo_texture_clear(rm_stereo_texture *texture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_stereo_texture, rm_stereo_texture_clear)

/* The texture must be of the warp's size. */
void rm_stereo_texture_fill(rm_stereo_texture *texture, const rm_plane_warp *warp, const rm_image *luma);

/* The index of a cell's top left pixel. */
static inline ptrdiff_t rm_stereo_texture_cell(const rm_stereo_texture *texture, int column, int row)
{
    return (ptrdiff_t)(RM_PLANE_WARP_STEP + row * RM_CELL) * texture->width + RM_PLANE_WARP_STEP +
           (ptrdiff_t)column * RM_CELL;
}

/* Whether the frame shows all of a cell of the view. */
static inline bool rm_stereo_texture_shows(const rm_stereo_texture *texture, int column, int row)
{
    return texture->brightness[rm_stereo_texture_cell(texture, column, row)];
}
