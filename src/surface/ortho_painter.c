#include "surface/ortho_painter.h"

#include "image/tile_pyramid.h"
#include "surface/seams.h"

/* Corners run top left, top right, bottom left, bottom right. Each has the terms of the blend, or else the surface's
 * colour, and in the other lanes these. */
enum { CORNERS = 4 };
enum { HEIGHT = RM_BLEND_EXCESS, COLUMN, ROW, WEIGHT };

static const float MAX_HEIGHT_STEP = 4; /* cells of height within which neighbours are one sheet */

rm_cell_range rm_ortho_cells(const rm_ortho_layout *layout, int tile_column, int tile_row, int margin)
{
    int left = tile_column * RM_TILE_SIDE, top = tile_row * RM_TILE_SIDE;
    return (rm_cell_range){MAX(left / layout->side - margin, 0), MAX(top / layout->side - margin, 0),
                           MIN((left + RM_TILE_SIDE - 1) / layout->side + 1 + margin, layout->dsm->raster.width),
                           MIN((top + RM_TILE_SIDE - 1) / layout->side + 1 + margin, layout->dsm->raster.height)};
}

static bool near_view(const rm_ortho_layout *layout, int column, int row, int view)
{
    const rm_raster *raster = &layout->dsm->raster;
    for (int y = MAX(row - 1, 0); y < MIN(row + 2, raster->height); y++)
        for (int x = MAX(column - 1, 0); x < MIN(column + 2, raster->width); x++)
            if (layout->view[y * raster->width + x] == view)
                return true;
    return false;
}

/* Narrows a row of `cells` to those from the first to the last that is near the view. */
RM_INLINE rm_cell_range span_near_view(const rm_ortho_layout *layout, rm_cell_range cells, int row, int view)
{
    const rm_raster *raster = &layout->dsm->raster;
    int first = INT_MAX, last = -INT_MAX;
    for (int y = MAX(row - 1, 0); y < MIN(row + 2, raster->height); y++) {
        const int *views = layout->view + (ptrdiff_t)y * raster->width;
        for (int x = MAX(cells.left - 1, 0), end = MIN(cells.right + 1, raster->width); x < end; x++) {
            int other = -(views[x] != view);
            first = MIN(first, x | (other & INT_MAX));
            last = MAX(last, x | other);
        }
    }
    return (rm_cell_range){MAX(first - 1, cells.left), row, MIN(last + 2, cells.right), row + 1};
}

/* The means over the cells of the same sheet that meet at each corner. */
RM_INLINE void find_corners(const rm_ortho_layout *layout, int column, int row, int view, rm_f8 corners[CORNERS])
{
    const rm_dsm *dsm = layout->dsm;
    float own = dsm->z[row * dsm->raster.width + column], limit = MAX_HEIGHT_STEP * (float)dsm->raster.cell;
    rm_f8 around[3][3] = {0}; /* with a count in the lane of COLUMN */
    for (int y = MAX(row - 1, 0); y < MIN(row + 2, dsm->raster.height); y++)
        for (int x = MAX(column - 1, 0); x < MIN(column + 2, dsm->raster.width); x++) {
            int cell = y * dsm->raster.width + x;
            rm_colour c = dsm->colour[cell];
            G_STATIC_ASSERT(HEIGHT == 4 && COLUMN == 5 && WEIGHT == 7);
            if (fabsf(dsm->z[cell] - own) < limit)
                around[y - row + 1][x - column + 1] =
                    rm_f8_from((rm_i8){c.red, c.green, c.blue, 0, 0, 1, 0, layout->view[cell] == view}) +
                    dsm->z[cell] * (rm_f8){0, 0, 0, 0, 1};
        }
    for (int i = 0; i < CORNERS; i++) {
        const rm_f8 *above = &around[i / 2][i % 2], *below = &around[i / 2 + 1][i % 2];
        rm_f8 sum = above[0] + above[1] + below[0] + below[1];
        corners[i] = sum / sum[COLUMN];
    }
}

/* Finds the corners in the picture. */
RM_INLINE void place(const rm_ortho_layout *layout, const rm_ortho_source *source, int column, int row,
                     rm_f8 corners[CORNERS])
{
    const rm_raster *raster = &layout->dsm->raster;
    rm_vec3 camera = rm_pose_centre(&source->frame->cam_from_world);
    rm_vec2 origin = rm_world_from_raster(raster, column, row);
    rm_vec3x8 offset = {(float)(origin.x - camera.x) + (float)raster->cell * (rm_f8){0, 1, 0, 1},
                        (float)(origin.y - camera.y) - (float)raster->cell * (rm_f8){0, 0, 1, 1},
                        (rm_f8){corners[0][HEIGHT], corners[1][HEIGHT], corners[2][HEIGHT], corners[3][HEIGHT]} -
                            (float)camera.z};
    rm_f8 x, y;
    rm_projector_apply(source->projector, source->frame, offset, &x, &y);
    for (int i = 0; i < CORNERS; i++) {
        float weight = corners[i][WEIGHT];
        rm_band_blend_at(source->blend, x[i], y[i], &corners[i]);
        corners[i][COLUMN] = (x[i] + 0.5F) * (float)source->rgb->width / source->projector->width - 0.5F;
        corners[i][ROW] = (y[i] + 0.5F) * (float)source->rgb->height / source->projector->height - 0.5F;
        corners[i][WEIGHT] = weight;
    }
}

RM_INLINE rm_f8 channel_of(rm_i8 words, int channel)
{
    return __builtin_convertvector(words >> 8 * channel & UINT8_MAX, rm_f8);
}

RM_INLINE void sample(const rm_image *rgb, rm_f8 x, rm_f8 y, rm_f8 colour[3])
{
    const float margin = 1.01F; /* leaves room to interpolate */
    x = rm_f8_clamp(x, (float)rgb->width - margin);
    y = rm_f8_clamp(y, (float)rgb->height - margin);
    rm_i8 column = __builtin_convertvector(x, rm_i8), row = __builtin_convertvector(y, rm_i8),
          at = 3 * (row * rgb->width + column);
    rm_f8 right = x - __builtin_convertvector(column, rm_f8), down = y - __builtin_convertvector(row, rm_f8);
    const uint8_t *above = rgb->pixels, *below = above + 3 * (ptrdiff_t)rgb->width;
    rm_i8 words[CORNERS] = {RM_GATHER_BYTES(above, at), RM_GATHER_BYTES(above + 3, at), RM_GATHER_BYTES(below, at),
                            RM_GATHER_BYTES(below + 3, at)};
    for (int c = 0; c < 3; c++)
        colour[c] = (1 - down) * ((1 - right) * channel_of(words[0], c) + right * channel_of(words[1], c)) +
                    down * ((1 - right) * channel_of(words[2], c) + right * channel_of(words[3], c));
}

/* Up to eight pixels of a row, `along` steps from `start`. They are read and written as eight. */
RM_INLINE void paint_run(const rm_image *rgb, rm_f8 start, rm_f8 step, rm_f8 along, int count, uint8_t *pixels)
{
    rm_f8 colour[3], seen[3];
    for (int c = 0; c < 3; c++)
        colour[c] = start[c] + along * step[c];
    if (rgb) {
        sample(rgb, start[COLUMN] + along * step[COLUMN], start[ROW] + along * step[ROW], seen);
        rm_f8 brightness = RM_BRIGHTNESS(seen[0], seen[1], seen[2]),
              gain = start[RM_BLEND_GAIN] + along * step[RM_BLEND_GAIN];
        for (int c = 0; c < 3; c++)
            colour[c] = gain * seen[c] + colour[c] * brightness;
    }
    rm_i8 old, words = {0};
    memcpy(&old, pixels, sizeof old);
    rm_f8 weight = rm_f8_clamp(UINT8_MAX * (start[WEIGHT] + along * step[WEIGHT]), UINT8_MAX) + 1e-3F,
          total = channel_of(old, 3) + weight;
    for (int c = 0; c < 3; c++) {
        rm_f8 before = channel_of(old, c);
        words |= __builtin_convertvector(before + (rm_f8_clamp(colour[c], UINT8_MAX) - before) * weight / total + 0.5F,
                                         rm_i8)
                 << 8 * c;
    }
    rm_i8 alpha = __builtin_convertvector(rm_f8_clamp(total + 0.5F, UINT8_MAX), rm_i8),
          wanted = (rm_i8){0, 1, 2, 3, 4, 5, 6, 7} < count;
    words |= (alpha & INT8_MAX) << 24 | ((alpha > INT8_MAX) & INT32_MIN);
    words = (words & wanted) | (old & ~wanted);
    memcpy(pixels, &words, sizeof words);
}

/* The cell's own corner is at (left, top) of the tile. */
RM_INLINE void paint_cell(const rm_image *rgb, const rm_f8 corners[CORNERS], int side, int left, int top,
                          rm_image *rgba)
{
    int end = MIN(side, RM_TILE_SIDE - left);
    for (int row = MAX(-top, 0); row < MIN(side, RM_TILE_SIDE - top); row++) {
        float down = ((float)row + 0.5F) / (float)side;
        rm_f8 start = corners[0] + down * (corners[2] - corners[0]),
              step = (corners[1] + down * (corners[3] - corners[1]) - start) / (float)side;
        for (int column = MAX(-left, 0); column < end; column += 8)
            paint_run(rgb, start, step, (float)column + 0.5F + (rm_f8){0, 1, 2, 3, 4, 5, 6, 7}, end - column,
                      rgba->pixels + 4 * ((ptrdiff_t)(top + row) * RM_TILE_SIDE + left + column));
    }
}

RM_KERNEL(void, rm_ortho_paint, (layout, source, tile_column, tile_row, rgba), const rm_ortho_layout *layout,
          const rm_ortho_source *source, int tile_column, int tile_row, rm_image *rgba)
{
    rm_cell_range cells = rm_ortho_cells(layout, tile_column, tile_row, 0);
    bool viewed = source->view != RM_NO_VIEW;
    for (int row = cells.top; row < cells.bottom; row++) {
        rm_cell_range near = viewed ? span_near_view(layout, cells, row, source->view) : cells;
        for (int column = near.left; column < near.right; column++) {
            int cell = row * layout->dsm->raster.width + column;
            if (isnan(layout->dsm->z[cell]) ||
                !(viewed ? near_view(layout, column, row, source->view) : layout->view[cell] == RM_NO_VIEW))
                continue;
            rm_f8 corners[CORNERS];
            find_corners(layout, column, row, source->view, corners);
            if (viewed)
                place(layout, source, column, row, corners);
            paint_cell(viewed ? source->rgb : NULL, corners, layout->side,
                       column * layout->side - tile_column * RM_TILE_SIDE, row * layout->side - tile_row * RM_TILE_SIDE,
                       rgba);
        }
    }
}
