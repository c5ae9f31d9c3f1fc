/* A frame warped into the reference view by the homography of the fitted plane, through the lens and its rolling
 * shutter. */
#pragma once

#include "base/lanes.h"
#include "mvs/view_selection.h"
#include "sfm/obstructed.h"

/* The warped image is the view's grid in pixels, with a margin of RM_PLANE_WARP_STEP on every side and some more to the
 * right and below. The warp is exact at every RM_PLANE_WARP_STEP-th pixel, and bilinear between. */
enum { RM_PLANE_WARP_STEP = 16 };

typedef struct {
    int width, height; /* of the warped image: multiples of the step */
    /* In the frame, for (width / step + 1) x (height / step + 1) knots; NaN where the lens cannot project. */
    struct rm_knot {
        float x, y;
    } * knots;
    /* Plane plus parallax: a point on the ray d whose inverse depth exceeds the plane's by n shows along d + n
     * epipole. */
    rm_vec3 epipole;
    const rm_map *obstructed; /* the map, if anything is fixed in its pictures */
} rm_plane_warp;

rm_plane_warp rm_plane_warp_new(const rm_map *map, const rm_stereo_plan *plan, int frame);
void rm_plane_warp_clear(rm_plane_warp *warp);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_plane_warp, rm_plane_warp_clear)

enum { RM_WARPED_BITS = 7, RM_WARPED_GREY = 1 << RM_WARPED_BITS }; /* one grey level of a warped row */

/* Fills one row of the warped image with luma, and `inside` with 1 where the frame shows it and 0 elsewhere. */
void rm_plane_warp_row(const rm_plane_warp *warp, const rm_image *luma, int row, int16_t *values, uint8_t *inside);

/* One byte of each of eight gathered words. */
RM_INLINE rm_f8 rm_byte_of(rm_i8 words, int byte)
{
    return rm_f8_from(words >> 8 * byte & UINT8_MAX);
}

RM_INLINE bool rm_plane_warp_obstructed(const rm_plane_warp *warp, float x, float y)
{
    const rm_map *map = warp->obstructed;
    return rm_obstructed_at(map->obstructed, x / (float)map->lens.width, y / (float)map->lens.height);
}

/* Where eight places are in their frames, each in the warped image that `which` picks from `warps`, which are of one
 * size. A place outside is moved to the edge, and a pixel may be NaN. */
RM_INLINE void rm_plane_warps_at(const rm_plane_warp *warps, rm_i8 which, rm_f8 x, rm_f8 y, rm_f8 *frame_x,
                                 rm_f8 *frame_y)
{
    x = rm_f8_clamp(x, (float)warps->width - 0.01F) / RM_PLANE_WARP_STEP;
    y = rm_f8_clamp(y, (float)warps->height - 0.01F) / RM_PLANE_WARP_STEP;
    int across = warps->width / RM_PLANE_WARP_STEP + 1;
    rm_i8 column = rm_i8_from(x), row = rm_i8_from(y), knot = row * across + column;
    rm_f4 above[8], below[8];
    for (int i = 0; i < 8; i++) {
        memcpy(&above[i], warps[which[i]].knots + knot[i], sizeof *above);
        memcpy(&below[i], warps[which[i]].knots + knot[i] + across, sizeof *below);
    }
    rm_f8x4 upper = rm_gather4(above, sizeof *above, RM_LANES), lower = rm_gather4(below, sizeof *below, RM_LANES);
    rm_f8 right = x - rm_f8_from(column), down = y - rm_f8_from(row), *pixel[2] = {frame_x, frame_y};
    for (int axis = 0; axis < 2; axis++) {
        rm_f8 top = upper.member[axis] + right * (upper.member[axis + 2] - upper.member[axis]),
              bottom = lower.member[axis] + right * (lower.member[axis + 2] - lower.member[axis]);
        *pixel[axis] = top + down * (bottom - top);
    }
}

/* The same in one warp. False outside the warped image and where the frame is obstructed. */
RM_INLINE rm_i8 rm_plane_warp_at(const rm_plane_warp *warp, rm_f8 x, rm_f8 y, rm_f8 *frame_x, rm_f8 *frame_y)
{
    rm_i8 shown = (x >= 0) & (y >= 0) & (x < (float)warp->width) & (y < (float)warp->height);
    rm_plane_warps_at(warp, (rm_i8){0}, x, y, frame_x, frame_y);
    for (int i = 0; warp->obstructed && i < 8; i++)
        if (rm_plane_warp_obstructed(warp, (*frame_x)[i], (*frame_y)[i]))
            shown[i] = 0;
    return shown;
}

/* The pixel of the warped image at the centre of a cell, for its column or its row. */
static inline float rm_warped_centre(int cell)
{
    return (float)(RM_PLANE_WARP_STEP + cell * RM_CELL) + (RM_CELL - 1) / 2.0F;
}
