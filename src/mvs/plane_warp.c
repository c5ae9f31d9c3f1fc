#include "mvs/plane_warp.h"

#include "base/shorts.h"

static int warped_side(int cells)
{
    return (cells * RM_CELL + 3 * RM_PLANE_WARP_STEP - 1) / RM_PLANE_WARP_STEP * RM_PLANE_WARP_STEP;
}

/* `ray` is a point in the frame's axes times `inv_depth`, which may be 0. */
static bool project(const rm_lens *lens, const rm_map_frame *frame, rm_vec3 ray, double inv_depth, rm_vec2 *pixel)
{
    if (!rm_lens_project(lens, ray, pixel))
        return false;
    if (lens->readout == 0)
        return true;
    rm_map_frame scaled = *frame;
    scaled.velocity = rm_scale(frame->velocity, fmax(inv_depth, 0));
    return rm_lens_project(lens, rm_map_at_row(lens, &scaled, CLAMP(pixel->y, 0, lens->height), ray), pixel);
}

rm_plane_warp rm_plane_warp_new(const rm_map *map, const rm_stereo_plan *plan, int frame)
{
    const rm_map_frame *source = rm_map_frame_at(map, frame);
    rm_lens lens = rm_map_lens(map, source);
    rm_pose world_from_view = rm_pose_inverse(&rm_map_frame_at(map, plan->frame)->cam_from_world);
    rm_pose source_from_view = rm_pose_compose(&source->cam_from_world, &world_from_view);
    rm_vec3 centre = rm_pose_centre(&source_from_view);
    rm_plane_warp warp = {warped_side(plan->grid.width), warped_side(plan->grid.height),
                          .epipole = rm_scale(centre, -1 / (1 - rm_dot(plan->plane, centre))),
                          .obstructed = rm_obstructed_if_any(map->obstructed) ? map : NULL};
    int across = warp.width / RM_PLANE_WARP_STEP + 1, knots = across * (warp.height / RM_PLANE_WARP_STEP + 1);
    warp.knots = g_new(struct rm_knot, knots);
    for (int i = 0; i < knots; i++) {
        int x = i % across * RM_PLANE_WARP_STEP, y = i / across * RM_PLANE_WARP_STEP;
        rm_vec3 ray = rm_pinhole_ray(&plan->grid, ((float)x - rm_warped_centre(0)) / RM_CELL,
                                     ((float)y - rm_warped_centre(0)) / RM_CELL);
        double inv_depth = rm_dot(plan->plane, ray);
        ray = rm_add(rm_apply(source_from_view.rotation, ray), rm_scale(source_from_view.translation, inv_depth));
        rm_vec2 pixel;
        bool seen = project(&lens, source, ray, inv_depth, &pixel);
        warp.knots[i] = (struct rm_knot){seen ? (float)pixel.x : NAN, seen ? (float)pixel.y : NAN};
    }
    return warp;
}

void rm_plane_warp_clear(rm_plane_warp *warp)
{
    g_free(warp->knots);
    *warp = (rm_plane_warp){0};
}

enum { STEP = RM_PLANE_WARP_STEP, PLACE_BITS = 10, PIXEL = 1 << PLACE_BITS, FAR = 1 << 14 };

/* A place in the frame, in fixed point. */
typedef struct {
    int32_t x, y;
} place;

/* One coordinate of a segment's pixels, from the lowest row or column that each half of it touches. */
RM_INLINE rm_s16 within_halves(int start, int step, int lowest[2])
{
    const rm_u16 second = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    for (int half = 0; half < 2; half++)
        lowest[half] = (start + 8 * half * step + MIN(7 * step, 0)) >> PLACE_BITS;
    return (rm_s16)((uint16_t)(start - lowest[0] * PIXEL) + RM_SHORT_LANES * (uint16_t)step -
                    second * (uint16_t)((lowest[1] - lowest[0]) * PIXEL));
}

/* Interpolates along one row of the frame for each half of a segment. */
RM_INLINE rm_s16 along_rows(const uint8_t *first, const uint8_t *second, rm_s16 columns, rm_s16 right)
{
    rm_s16 pairs = rm_s16_look_up(first, second, columns), left = pairs & UINT8_MAX;
    return left * RM_WARPED_GREY + ((rm_s16)((rm_u16)pairs >> 8) - left) * right;
}

/* A segment is nearly a piece of a row, so that 16 bytes of a few rows hold all that each half of it needs. False if
 * they do not. */
RM_INLINE bool warp_by_rows(const rm_image *luma, place from, place to, int16_t *values)
{
    int dx = (to.x - from.x + STEP / 2) >> 4, dy = (to.y - from.y + STEP / 2) >> 4, left[2], top[2];
    int rows = 3 + (7 * abs(dy) >> PLACE_BITS);
    if (MAX(abs(dx), abs(dy)) >= 2 * PIXEL || MIN(from.x, to.x) < PIXEL || MIN(from.y, to.y) < PIXEL ||
        MAX(from.x, to.x) >> PLACE_BITS >= luma->width - 2 || (MAX(from.y, to.y) >> PLACE_BITS) + rows >= luma->height)
        return false;
    rm_s16 x = within_halves(from.x, dx, left) + (PIXEL / RM_WARPED_GREY / 2), y = within_halves(from.y, dy, top);
    rm_s16 columns = (x >> PLACE_BITS) * 0x101 + 0x100, right = (x & (PIXEL - 1)) >> (PLACE_BITS - RM_WARPED_BITS);
    const uint8_t *first = luma->pixels + (ptrdiff_t)top[0] * luma->width + left[0],
                  *second = luma->pixels + (ptrdiff_t)top[1] * luma->width + left[1];
    __builtin_prefetch(first + (ptrdiff_t)(rows + 4) * luma->width);
    rm_s16 above = along_rows(first, second, columns, right), sum = above;
    for (int row = 1; row < rows; row++, y -= PIXEL) {
        rm_s16 below = along_rows(first += luma->width, second += luma->width, columns, right);
        rm_s16 down = rm_s16_min(rm_s16_max(y, rm_s16_all(0)), rm_s16_all(PIXEL));
        sum = (rm_s16)((rm_u16)sum + 4 * (rm_u16)rm_s16_multiply_high(below - above, down << (14 - PLACE_BITS)));
        above = below;
    }
    rm_s16_store(values, rm_s16_max(sum, rm_s16_all(0))); /* each product rounds down */
    return true;
}

/* Any eight places. One outside the frame takes the value of its edge. */
RM_INLINE void warp_by_pixels(const rm_image *luma, rm_f8 x, rm_f8 y, int16_t *values, uint8_t *inside)
{
    rm_f8 clamped_x = rm_f8_clamp(x, (float)luma->width - 1.01F),
          clamped_y = rm_f8_clamp(y, (float)luma->height - 1.01F);
    rm_i8 column = rm_i8_from(clamped_x), row = rm_i8_from(clamped_y), at = row * luma->width + column;
    rm_i8 above = RM_GATHER_BYTES(luma->pixels, at), below = RM_GATHER_BYTES(luma->pixels + luma->width, at);
    rm_f8 right = clamped_x - rm_f8_from(column), down = clamped_y - rm_f8_from(row);
    rm_f8 top = rm_byte_of(above, 0) + right * (rm_byte_of(above, 1) - rm_byte_of(above, 0));
    rm_f8 bottom = rm_byte_of(below, 0) + right * (rm_byte_of(below, 1) - rm_byte_of(below, 0));
    rm_i8 fixed = rm_i8_from((top + down * (bottom - top)) * RM_WARPED_GREY);
    rm_i8 in_frame = (clamped_x == x) & (clamped_y == y);
    RM_EACH_LANE (i, 8) {
        values[i] = (int16_t)fixed[i];
        inside[i] = in_frame[i] & 1;
    }
}

/* Whether both ends of a segment lie so far off one side of the frame that no filter reaches it from inside. */
RM_INLINE bool beyond(int a, int b, int side)
{
    return MAX(a, b) < -STEP * PIXEL || MIN(a, b) > (side + STEP) * PIXEL;
}

RM_INLINE rm_f8 eight_along(int from, int to, int first)
{
    return ((float)from + rm_f8_from(RM_LANES + first) * ((float)(to - from) / STEP)) / PIXEL;
}

RM_INLINE void warp_segment(const rm_plane_warp *warp, const rm_image *luma, place from, place to, int16_t *values,
                            uint8_t *inside)
{
    if (warp_by_rows(luma, from, to, values)) {
        memset(inside, 1, STEP);
    } else if (MIN(from.x, to.x) <= -FAR * PIXEL || beyond(from.x, to.x, luma->width) ||
               beyond(from.y, to.y, luma->height)) {
        memset(values, 0, STEP * sizeof *values);
        memset(inside, 0, STEP);
        return;
    } else {
        for (int i = 0; i < STEP; i += 8)
            warp_by_pixels(luma, eight_along(from.x, to.x, i), eight_along(from.y, to.y, i), values + i, inside + i);
    }
    for (int first = 0; warp->obstructed && first < STEP; first += 8) {
        rm_f8 x = eight_along(from.x, to.x, first), y = eight_along(from.y, to.y, first);
        for (int i = 0; i < 8; i++)
            inside[first + i] &= !rm_plane_warp_obstructed(warp, x[i], y[i]);
    }
}

RM_KERNEL(void, rm_plane_warp_row, (warp, luma, row, values, inside), const rm_plane_warp *warp, const rm_image *luma,
          int row, int16_t *values, uint8_t *inside)
{
    enum { AT_ONCE = 64 };
    const rm_image frame = *luma;
    int segments = warp->width / STEP;
    const struct rm_knot *above = warp->knots + (ptrdiff_t)(row / STEP) * (segments + 1), *below = above + segments + 1;
    float down = (float)(row % STEP) / STEP;
    for (ptrdiff_t first = 0; first < segments; first += AT_ONCE) {
        place ends[AT_ONCE + 1];
        ptrdiff_t count = MIN(AT_ONCE, segments - first);
        for (ptrdiff_t i = 0, k = first; i <= count; i++, k++) {
            float x = above[k].x + down * (below[k].x - above[k].x), y = above[k].y + down * (below[k].y - above[k].y);
            ends[i] = (place){(int)(PIXEL * MIN(MAX(x, -FAR), 4 * FAR) + 0.5F * (x > 0)), /* NaN becomes -FAR */
                              (int)(PIXEL * MIN(MAX(y, -FAR), 4 * FAR) + 0.5F * (y > 0))};
        }
        for (ptrdiff_t i = 0; i < count; i++)
            warp_segment(warp, &frame, ends[i], ends[i + 1], values + (first + i) * STEP, inside + (first + i) * STEP);
    }
}
