#include "mvs/fine_picture.h"

#include "base/simd.h"
#include "image/blur.h"
#include "mvs/plane_warp.h"

static const double MEAN_SIGMA = 2, CONTRAST_SIGMA = 2.5; /* pixels */
static const float CONTRAST_FLOOR = 0.3F;                 /* grey levels */
static const float MAX_CONTRAST = 2.5F * RM_FINE_CONTRAST;
static const double MAX_ENLARGEMENT = 1.2; /* of the standard grid, which has fewer pixels than the picture */

G_STATIC_ASSERT(RM_PLANE_WARP_STEP % (1 << (RM_FINE_MAX_LEVELS - 1)) == 0);

/* The warp of a frame into its own pinhole, with knots in the pixels of a picture `width` x `height`. */
static rm_plane_warp rectifying_warp(const rm_map *map, int frame, int width, int height, double depth,
                                     rm_pinhole *grid)
{
    rm_lens working = rm_map_lens(map, rm_map_frame_at(map, frame)), lens = rm_lens_resized(&working, width, height);
    rm_pinhole cells = rm_pinhole_for(&lens);
    float gain = (float)fmin(rm_lens_pixels_per_radian(&lens) / RM_CELL / cells.focal, MAX_ENLARGEMENT);
    cells = (rm_pinhole){(int)((float)cells.width * gain), (int)((float)cells.height * gain), cells.focal * gain,
                         cells.cx * gain, cells.cy * gain};
    rm_plane_warp warp =
        rm_plane_warp_new(map, &(rm_stereo_plan){.frame = frame, .grid = cells, .plane = {0, 0, 1 / depth}}, frame);
    for (int i = 0; i < (warp.width / RM_PLANE_WARP_STEP + 1) * (warp.height / RM_PLANE_WARP_STEP + 1); i++) {
        warp.knots[i].x = (warp.knots[i].x + 0.5F) * (float)width / (float)working.width - 0.5F;
        warp.knots[i].y = (warp.knots[i].y + 0.5F) * (float)height / (float)working.height - 0.5F;
    }
    *grid = (rm_pinhole){warp.width, warp.height, cells.focal * RM_CELL, cells.cx * RM_CELL + rm_warped_centre(0),
                         cells.cy * RM_CELL + rm_warped_centre(0)};
    return warp;
}

static RM_KERNEL(rm_image, grey_of, (rgb), const rm_image *rgb)
{
    rm_image grey = rm_image_new(rgb->width, rgb->height, 1);
    const uint8_t *restrict from = rgb->pixels;
    uint8_t *restrict to = grey.pixels;
    for (size_t i = 0, count = rm_image_bytes(&grey); i < count; i++)
        to[i] = (uint8_t)((from[3 * i] + 2 * from[3 * i + 1] + from[3 * i + 2] + 2) / 4);
    return grey;
}

/* The warped image's width is a multiple of 16. */
static RM_KERNEL(rm_image, rectified_colours, (warp, rgb), const rm_plane_warp *warp, const rm_image *rgb)
{
    rm_image colours = rm_image_new(warp->width / 2, warp->height / 2, 3);
    ptrdiff_t stride = 3 * (ptrdiff_t)rgb->width;
    uint8_t *to = colours.pixels;
    for (int row = 0; row < colours.height; row++)
        for (int column = 0; column < colours.width; column += 8) {
            rm_f8 x, y;
            rm_i8 shown = rm_plane_warp_at(warp, 2 * rm_f8_from(RM_LANES + column) + 0.5F,
                                           rm_f8_all(2 * (float)row + 0.5F), &x, &y);
            shown &= (x >= 0) & (y >= 0) & (x < (float)(rgb->width - 1)) & (y < (float)(rgb->height - 1));
            for (int i = 0; i < 8; i++, to += 3) {
                if (!shown[i])
                    continue;
                const uint8_t *from = rgb->pixels + (int)y[i] * stride + 3 * (ptrdiff_t)x[i];
                for (int c = 0; c < 3; c++)
                    to[c] = (uint8_t)((from[c] + from[3 + c] + from[stride + c] + from[stride + 3 + c] + 2) / 4);
            }
        }
    return colours;
}

/* `texture` arrives as 1 where the frame shows, and 0 elsewhere. */
static RM_KERNEL(void, fill_texture, (luma, texture), const rm_plane *luma, uint8_t *restrict texture)
{
    int count = luma->width * luma->height;
    g_auto(rm_plane) mean = rm_plane_blurred(luma, MEAN_SIGMA), magnitude = rm_plane_new(luma->width, luma->height);
    for (int i = 0; i < count; i++)
        magnitude.values[i] = texture[i] ? fabsf(luma->values[i] - mean.values[i]) : 0;
    g_auto(rm_plane) contrast = rm_plane_blurred(&magnitude, CONTRAST_SIGMA);
    const float *restrict lumas = luma->values, *restrict means = mean.values, *restrict contrasts = contrast.values;
    for (int i = 0; i < count; i++) {
        float value = RM_FINE_CONTRAST * (lumas[i] - means[i]) / (contrasts[i] + CONTRAST_FLOOR);
        texture[i] = (uint8_t)(texture[i] * (int)(CLAMP(value, -MAX_CONTRAST, MAX_CONTRAST) + 128.5F));
    }
}

static void halve(rm_plane *luma, const uint8_t *inside, uint8_t *half_inside)
{
    rm_plane half = rm_plane_new(luma->width / 2, luma->height / 2);
    for (int row = 0, i = 0, width = luma->width; row < half.height; row++) {
        for (int column = 0, at = 2 * row * width; column < half.width; column++, i++, at += 2) {
            const float *from = luma->values + at;
            half.values[i] = (from[0] + from[1] + from[width] + from[width + 1]) / 4;
            half_inside[i] = inside[at] && inside[at + width + 1];
        }
    }
    rm_plane_clear(luma);
    *luma = half;
}

rm_fine_picture rm_fine_picture_new(const rm_map *map, int frame, const rm_image *rgb, double depth, int levels)
{
    rm_fine_picture picture = {.levels = levels, .cam_from_world = rm_map_frame_at(map, frame)->cam_from_world};
    g_auto(rm_plane_warp) warp = rectifying_warp(map, frame, rgb->width, rgb->height, depth, &picture.grid);
    picture.colours = rectified_colours(&warp, rgb);
    picture.textures = rm_image_new((int)rm_fine_picture_offset(&picture.grid, levels), 1, 1);
    g_auto(rm_image) grey = grey_of(rgb);
    g_auto(rm_plane) luma = rm_plane_new(warp.width, warp.height);
    g_autofree int16_t *values = g_new(int16_t, warp.width);
    for (ptrdiff_t row = 0; row < warp.height; row++) {
        rm_plane_warp_row(&warp, &grey, (int)row, values, picture.textures.pixels + row * warp.width);
        for (int x = 0; x < warp.width; x++)
            luma.values[row * warp.width + x] = (float)values[x] / RM_WARPED_GREY;
    }
    for (int level = 0; level < levels; level++) {
        uint8_t *texture = picture.textures.pixels + rm_fine_picture_offset(&picture.grid, level);
        fill_texture(&luma, texture);
        if (level + 1 < levels)
            halve(&luma, texture, picture.textures.pixels + rm_fine_picture_offset(&picture.grid, level + 1));
    }
    return picture;
}

void rm_fine_picture_clear(rm_fine_picture *picture)
{
    rm_image_clear(&picture->textures);
    rm_image_clear(&picture->colours);
}
