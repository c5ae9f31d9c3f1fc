#include "mvs/subpixel.h"

/* A source's block, taken e pixels short of the true place, is about gain (reference - gradient . e). So its products
 * with the reference block and its gradients give e, and all sources together give the depth index. Sources in which
 * the cell is occluded have little gain, and so little weight. */
static const float GRADIENT_GAIN = 1.15F; /* central differences flatten fine texture by this much */
static const float MIN_GAIN = 0.3F;
static const float PIXEL_NOISE = 30;   /* in a texture's bytes, allowing for neighbouring pixels being alike */
static const float SWEEP_ERROR = 0.5F; /* pixels: the sigma of the prior that the sweep gives */
static const float ROUGHNESS = 1.0F;   /* of the reef, in cell widths from one cell to the next */

/* Gaussian estimates of the cells' depth indices. Each array has eight to spare. */
typedef struct {
    float *depth_index, *weight; /* 1 over its variance; 0 if the cell is left alone */
} estimates;

enum { PIXELS = RM_CELL * RM_CELL };

/* Eight blocks, a lane for each. */
typedef struct {
    rm_f8 pixel[PIXELS];
} blocks;

RM_INLINE void load_blocks(const rm_stereo_texture *texture, rm_i8 at, blocks *b)
{
    for (ptrdiff_t row = 0; row < RM_CELL; row++) {
        rm_i8 words = RM_GATHER_BYTES(texture->bytes + row * texture->width, at);
        for (int k = 0; k < RM_CELL; k++)
            b->pixel[RM_CELL * row + k] = rm_byte_of(words, k) - 128;
    }
}

RM_INLINE rm_f8 dots(const blocks *a, const blocks *b)
{
    rm_f8 even = {0}, odd = {0};
    for (int i = 0; i < PIXELS; i += 2) {
        even += a->pixel[i] * b->pixel[i];
        odd += a->pixel[i + 1] * b->pixel[i + 1];
    }
    return even + odd;
}

/* Of eight cells of a row. */
typedef struct {
    blocks reference, across, down; /* the last two are gradients, orthogonal to the first */
    rm_f8 energy, xx, xy, yy;
} templates;

RM_INLINE void make_gradient(const rm_stereo_texture *reference, rm_i8 at, int step, const templates *m,
                             blocks *gradient)
{
    blocks before;
    load_blocks(reference, at - step, &before);
    load_blocks(reference, at + step, gradient);
    for (int i = 0; i < PIXELS; i++)
        gradient->pixel[i] = GRADIENT_GAIN / 2 * (gradient->pixel[i] - before.pixel[i]);
    rm_f8 share = dots(gradient, &m->reference) / m->energy;
    for (int i = 0; i < PIXELS; i++)
        gradient->pixel[i] -= share * m->reference.pixel[i];
}

RM_INLINE void make_templates(const rm_stereo_texture *reference, rm_i8 columns, int row, templates *m)
{
    rm_i8 at = (int)rm_stereo_texture_cell(reference, 0, row) + columns * RM_CELL;
    load_blocks(reference, at, &m->reference);
    m->energy = dots(&m->reference, &m->reference) + 1;
    make_gradient(reference, at, 1, m, &m->across);
    make_gradient(reference, at, reference->width, m, &m->down);
    m->xx = dots(&m->across, &m->across);
    m->xy = dots(&m->across, &m->down);
    m->yy = dots(&m->down, &m->down);
}

/* The normal equations of eight cells' depth indices. */
typedef struct {
    rm_f8 hessian, gradient;
} equations;

RM_INLINE void add_source(const rm_stereo_plan *plan, const rm_stereo_texture *source, rm_vec3 e, rm_f8 columns,
                          int row, rm_f8 offset, const templates *m, equations *sum)
{
    const rm_pinhole *grid = &plan->grid;
    rm_f8 inv_scale = 1 / (1 + offset * (float)e.z), focal = grid->focal * RM_CELL * inv_scale;
    rm_f8 across = focal * ((float)e.x - (columns - grid->cx) * ((float)e.z / grid->focal));
    rm_f8 down = focal * ((float)e.y - ((float)row - grid->cy) * ((float)e.z / grid->focal));
    rm_f8 x = RM_PLANE_WARP_STEP + columns * RM_CELL + offset * across;
    rm_f8 y = (float)(RM_PLANE_WARP_STEP + row * RM_CELL) + offset * down;
    rm_i8 inside = (inv_scale > 0) & (x > 0) & (y > 0) & (x < (float)(source->width - RM_CELL)) &
                   (y < (float)(source->height - RM_CELL));
    x = rm_f8_select(inside, x, rm_f8_all(0));
    y = rm_f8_select(inside, y, rm_f8_all(0));
    rm_i8 left = rm_i8_from(x + 0.5F), top = rm_i8_from(y + 0.5F), at = top * source->width + left;
    rm_f8 in_reference = {0}, in_across = {0}, in_down = {0};
    for (ptrdiff_t line = 0; line < RM_CELL; line++) {
        rm_i8 words = RM_GATHER_BYTES(source->bytes + line * source->width, at);
        for (int k = 0; k < RM_CELL; k++) {
            rm_f8 pixel = rm_byte_of(words, k) - 128;
            in_reference += pixel * m->reference.pixel[RM_CELL * line + k];
            in_across += pixel * m->across.pixel[RM_CELL * line + k];
            in_down += pixel * m->down.pixel[RM_CELL * line + k];
        }
    }

    rm_f8 gain = in_reference / m->energy;
    rm_i8 visible = inside & (gain > MIN_GAIN);
    gain = rm_f8_min(gain, rm_f8_all(1));
    /* Pixels for each plane. */
    rm_f8 dx = rm_f8_select(visible, across * inv_scale * (float)plan->step, rm_f8_all(0));
    rm_f8 dy = rm_f8_select(visible, down * inv_scale * (float)plan->step, rm_f8_all(0));
    rm_f8 gx = gain * (m->xx * dx + m->xy * dy), gy = gain * (m->xy * dx + m->yy * dy);
    rm_f8 weight = gain * gain * (1 / (PIXEL_NOISE * PIXEL_NOISE));
    sum->gradient +=
        weight * (dx * in_across + dy * in_down + gx * (x - rm_f8_from(left)) + gy * (y - rm_f8_from(top)));
    sum->hessian +=
        weight * (gx * dx + gy * dy) + (dx * dx + dy * dy) * (1 / (RM_MAX_SOURCES * SWEEP_ERROR * SWEEP_ERROR));
}

/* Takes the row's local matches eight at a time. */
RM_INLINE void refine_row(const rm_stereo_plan *plan, const rm_stereo_texture *textures, const rm_plane_warp *warps,
                          int row, const rm_depth_match *matches, estimates found)
{
    ptrdiff_t first = (ptrdiff_t)row * plan->grid.width;
    for (int next = 0; next < plan->grid.width;) {
        int32_t listed[9] = {0}, count = 0;
        for (; next < plan->grid.width && count < 8; next++) {
            listed[count] = next;
            count += matches[first + next].kind == RM_DEPTH_MATCH_LOCAL;
        }
        if (!count)
            break;
        rm_i8 columns;
        memcpy(&columns, listed, sizeof columns);
        templates m;
        make_templates(textures, columns, row, &m);
        rm_f8 depth_index = RM_GATHER(matches + first, columns, .depth_index);
        rm_f8 offset = (float)plan->first + (float)plan->step * depth_index;
        equations sum = {0};
        for (int i = 1; i <= plan->source_count; i++)
            add_source(plan, &textures[i], warps[i].epipole, rm_f8_from(columns), row, offset, &m, &sum);
        depth_index -= rm_f8_select(sum.hessian > 0, sum.gradient / sum.hessian, rm_f8_all(0));
        for (int i = 0; i < count; i++) {
            found.depth_index[first + listed[i]] = depth_index[i];
            found.weight[first + listed[i]] = sum.hessian[i];
        }
    }
}

/* Edge-preserving smoothing: a cell takes from its neighbours as much as its own error exceeds the reef's roughness. */
RM_INLINE rm_f8 regularised(estimates found, int cell, int width, rm_f8 roughness)
{
    rm_f8 own = rm_f8_load(found.depth_index + cell), sum = {0}, total = rm_f8_load(found.weight + cell);
    rm_f8 inv_limit = 1 / (9 * (1 / total + roughness * roughness));
    for (int k = 0; k < 9; k += 1 + (k == 3)) {
        int other = cell + (k / 3 - 1) * width + k % 3 - 1;
        rm_f8 difference = rm_f8_load(found.depth_index + other) - own, weight = rm_f8_load(found.weight + other);
        rm_f8 t2 = difference * difference * inv_limit;
        weight = rm_f8_select(t2 < 1, (1 - t2) * weight / (1 + weight * roughness * roughness), rm_f8_all(0));
        sum += weight * difference;
        total += weight;
    }
    return own + sum / total;
}

RM_KERNEL(void, rm_subpixel_refine, (plan, textures, warps, matches), const rm_stereo_plan *plan,
          const rm_stereo_texture *textures, const rm_plane_warp *warps, rm_depth_match *matches)
{
    const rm_pinhole *grid = &plan->grid;
    size_t room = (size_t)grid->width * (size_t)grid->height + 8;
    g_autofree float *depth_indices = g_new0(float, room), *weights = g_new0(float, room);
    estimates found = {depth_indices, weights};
    for (int row = 0; row < grid->height; row++)
        refine_row(plan, textures, warps, row, matches, found);
    for (int row = 1; row < grid->height - 1; row++)
        for (int column = 1; column < grid->width - 1; column += 8) {
            int first = row * grid->width + column, count = MIN(grid->width - 1 - column, 8);
            if (!rm_i8_any(rm_f8_load(weights + first) != 0))
                continue;
            rm_i8 at = first + (RM_LANES & (RM_LANES < count));
            rm_f8 inv_depth = (float)rm_stereo_plan_inv_depth(plan, column, row, 0) +
                              (float)(plan->plane.x / grid->focal) * rm_f8_from(RM_LANES) +
                              (float)plan->step * RM_GATHER(matches, at, .depth_index);
            rm_f8 smooth =
                regularised(found, first, grid->width, (float)(ROUGHNESS / grid->focal / plan->step) * inv_depth);
            for (int i = 0; i < count; i++)
                matches[first + i].depth_index = weights[first + i] != 0 ? smooth[i] : matches[first + i].depth_index;
        }
}
