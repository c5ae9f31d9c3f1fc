#include "surface/mosaic_paint.h"

/* Corners run top left, top right, bottom left, bottom right. A patch has, at each, the numbers below. */
enum { CORNERS = 4 };
enum { RED, GREEN, BLUE, ALPHA, COLUMN, ROW, MEAN };

static const float SHEET = 3;        /* cells of height within which neighbours share their colours */
static const float STEEPEST = 0.35F; /* least upward part of a normal */
/* How far the surroundings reach: the detail that the surface's colours lack, in cells and in working pixels. */
static const float SURROUNDINGS_CELLS = 1.3F, SURROUNDINGS_PIXELS = 5;
static const float DARK = 4;                         /* grey levels that keep noise down in shadows */
static const float DIMMEST = 0.5F, BRIGHTEST = 1.5F; /* more than this is a glint, or a passing fish */

rm_brightness rm_brightness_new(const rm_map_frame *frame, const rm_image *rgb)
{
    size_t stride = (size_t)rgb->width + 1;
    rm_brightness shot = {frame, rm_image_new(rgb->width, rgb->height, 1),
                          g_new0(uint32_t, stride * (rgb->height + 1))};
    const uint8_t *pixel = rgb->pixels;
    uint8_t *grey = shot.grey.pixels;
    for (int row = 0; row < rgb->height; row++) {
        uint32_t along = 0, *sums = shot.sums + stride * (row + 1) + 1;
        for (int column = 0; column < rgb->width; column++, pixel += 3, grey++, sums++) {
            *grey = (uint8_t)((pixel[0] + 2 * pixel[1] + pixel[2]) / 4);
            along += *grey;
            *sums = along + *(sums - stride);
        }
    }
    return shot;
}

void rm_brightness_clear(rm_brightness *shot)
{
    rm_image_clear(&shot->grey);
    g_clear_pointer(&shot->sums, g_free);
}

RM_INLINE float mean_around(const rm_brightness *shot, float x, float y, int reach)
{
    int left = MAX((int)(x + 0.5F) - reach, 0), right = MIN((int)(x + 0.5F) + reach + 1, shot->grey.width);
    int top = MAX((int)(y + 0.5F) - reach, 0), bottom = MIN((int)(y + 0.5F) + reach + 1, shot->grey.height);
    const uint32_t *above = shot->sums + (size_t)top * (shot->grey.width + 1);
    const uint32_t *below = shot->sums + (size_t)bottom * (shot->grey.width + 1);
    return (float)(below[right] - below[left] - above[right] + above[left]) / (float)((right - left) * (bottom - top));
}

RM_INLINE float grey_at(const rm_image *grey, float x, float y)
{
    const uint8_t *above = grey->pixels + (ptrdiff_t)y * grey->width + (int)x, *below = above + grey->width;
    float right = x - (float)(int)x, down = y - (float)(int)y;
    float top = above[0] + right * (float)(above[1] - above[0]),
          bottom = below[0] + right * (float)(below[1] - below[0]);
    return top + down * (bottom - top);
}

/* The mean colour of the cells that meet at a corner. */
RM_INLINE rm_f8 corner_colour(const rm_top_view *view, int cell, int corner)
{
    int left = cell % view->width - 1 + corner % 2, top = cell / view->width - 1 + corner / 2;
    rm_f8 sum = {0};
    for (int row = MAX(top, 0); row < MIN(top + 2, view->height); row++)
        for (int column = MAX(left, 0); column < MIN(left + 2, view->width); column++) {
            int other = row * view->width + column;
            rm_colour colour = view->colour[other];
            if (fabsf(view->z[other] - view->z[cell]) < SHEET * view->cell)
                sum += (rm_f8){colour.red, colour.green, colour.blue, 1};
        }
    return sum / sum[ALPHA];
}

/* Where the corners show in the frame, taking the cell as a piece of its point's tangent plane. */
RM_INLINE void place_corners(const rm_easel *easel, const rm_brightness *shot, int cell, rm_f8 patch[CORNERS])
{
    const rm_top_view *view = easel->view;
    const rm_image *grey = &shot->grey;
    rm_point p = easel->surface->position[view->point[cell]], n = easel->surface->normal[view->point[cell]];
    rm_point eye = rm_vec_point(rm_pose_centre(&shot->frame->cam_from_world));
    int column = cell % view->width, row = cell / view->width;
    rm_f8 x = (float)(view->left + column * view->cell) + (float)view->cell * (rm_f8){0, 1, 0, 1};
    rm_f8 y = (float)(view->top - row * view->cell) - (float)view->cell * (rm_f8){0, 0, 1, 1};
    rm_f8 z = p.z - (n.x * (x - p.x) + n.y * (y - p.y)) / MAX(n.z, STEEPEST), across, down;
    rm_projector_apply(&easel->projector, shot->frame, (rm_vec3x8){x - eye.x, y - eye.y, z - eye.z}, &across, &down);

    float zoom = (float)grey->width / easel->projector.width, zoom_down = (float)grey->height / easel->projector.height;
    float cell_pixels = (float)(view->cell * easel->sharpness / rm_distance(rm_point_vec(p), rm_point_vec(eye)));
    int reach = (int)(zoom * MIN(MAX(SURROUNDINGS_PIXELS, SURROUNDINGS_CELLS * cell_pixels), easel->projector.width));
    const float margin = 1.01F; /* leaves room to interpolate */
    for (int i = 0; i < CORNERS; i++) {
        patch[i][COLUMN] = fminf(fmaxf((across[i] + 0.5F) * zoom - 0.5F, 0), (float)grey->width - margin);
        patch[i][ROW] = fminf(fmaxf((down[i] + 0.5F) * zoom_down - 0.5F, 0), (float)grey->height - margin);
        patch[i][MEAN] = mean_around(shot, patch[i][COLUMN], patch[i][ROW], reach);
    }
}

RM_KERNEL void rm_easel_paint(const rm_easel *easel, const rm_brightness *shot, int cell)
{
    rm_f8 patch[CORNERS];
    for (int i = 0; i < CORNERS; i++)
        patch[i] = corner_colour(easel->view, cell, i);
    if (shot)
        place_corners(easel, shot, cell, patch);
    int side = easel->side, left = cell % easel->view->width * side, top = cell / easel->view->width * side;
    for (int row = 0; row < side; row++) {
        float down = ((float)row + 0.5F) / (float)side;
        rm_f8 start = patch[0] + down * (patch[2] - patch[0]),
              step = (patch[1] + down * (patch[3] - patch[1]) - start) / (float)side;
        uint8_t *pixel = easel->rgba->pixels + 4 * ((size_t)(top + row) * easel->rgba->width + left);
        for (int column = 0; column < side; column++, pixel += 4) {
            rm_f8 at = start + ((float)column + 0.5F) * step;
            float gain = shot ? (grey_at(&shot->grey, at[COLUMN], at[ROW]) + DARK) / (at[MEAN] + DARK) : 1;
            rm_i8 colour = __builtin_convertvector(at * CLAMP(gain, DIMMEST, BRIGHTEST) + 0.5F, rm_i8);
            for (int channel = RED; channel <= BLUE; channel++)
                pixel[channel] = (uint8_t)MIN(colour[channel], UINT8_MAX);
            pixel[ALPHA] = UINT8_MAX;
        }
    }
}
