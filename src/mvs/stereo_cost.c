#include "mvs/stereo_cost.h"

#include <stdlib.h>

#include "base/simd.h"

/* add_sads adds to each of `count` costs, a multiple of 8, the sum of absolute differences between the 16 bytes at
 * `reference` and those at `bytes + at[i]`. The intrinsics add up eight planes' partial sums at once. */
#if defined(__SSE2__) && !defined(RM_BASELINE_ONLY)
#include <emmintrin.h>

RM_INLINE __m128i load(const void *from)
{
    return _mm_loadu_si128(from);
}

/* Four planes, each as two half sums. */
RM_INLINE __m128i four_sads(__m128i reference, const uint8_t *bytes, const int32_t *at)
{
    return _mm_sad_epu8(reference, load(bytes + at[0])) |
           _mm_slli_epi64(_mm_sad_epu8(reference, load(bytes + at[1])), 16) |
           _mm_slli_epi64(_mm_sad_epu8(reference, load(bytes + at[2])), 32) |
           _mm_slli_epi64(_mm_sad_epu8(reference, load(bytes + at[3])), 48);
}

RM_INLINE void add_sads(const uint8_t *reference, const uint8_t *bytes, const int32_t *at, int count, int16_t *costs)
{
    __m128i block = load(reference);
    for (int i = 0; i < count; i += 8) {
        __m128i a = four_sads(block, bytes, at + i), b = four_sads(block, bytes, at + i + 4);
        __m128i sums = _mm_add_epi16(_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)); // NOLINT(portability-simd-*)
        sums = _mm_add_epi16(sums, load(costs + i));                                      // NOLINT(portability-simd-*)
        memcpy(costs + i, &sums, sizeof sums);
    }
}
#elif defined(__aarch64__) && !defined(RM_BASELINE_ONLY)
#include <arm_neon.h>

/* Two planes, each as four partial sums. */
RM_INLINE uint16x8_t two_sads(uint8x16_t reference, const uint8_t *bytes, const int32_t *at)
{
    return vpaddq_u16(vpaddlq_u8(vabdq_u8(reference, vld1q_u8(bytes + at[0]))),
                      vpaddlq_u8(vabdq_u8(reference, vld1q_u8(bytes + at[1]))));
}

RM_INLINE void add_sads(const uint8_t *reference, const uint8_t *bytes, const int32_t *at, int count, int16_t *costs)
{
    uint8x16_t block = vld1q_u8(reference);
    for (int i = 0; i < count; i += 8) {
        uint16x8_t first = vpaddq_u16(two_sads(block, bytes, at + i), two_sads(block, bytes, at + i + 2));
        uint16x8_t second = vpaddq_u16(two_sads(block, bytes, at + i + 4), two_sads(block, bytes, at + i + 6));
        vst1q_s16(costs + i, vaddq_s16(vld1q_s16(costs + i), vreinterpretq_s16_u16(vpaddq_u16(first, second))));
    }
}
#else
RM_INLINE void add_sads(const uint8_t *reference, const uint8_t *bytes, const int32_t *at, int count, int16_t *costs)
{
    for (int i = 0; i < count; i++) {
        const uint8_t *a = reference, *b = bytes + at[i];
        int sum = costs[i];
        for (int k = 0; k < RM_CELL * RM_CELL; k++)
            sum += abs(a[k] - b[k]);
        costs[i] = (int16_t)sum;
    }
}
#endif

/* Blocks along one axis of a texture, in pixels. */
typedef struct {
    int count, first, spacing, size;
    int side, stride; /* of the texture, and the bytes from one pixel to the next */
    float centre, epipole;
} axis;

/* Disparity across depends only on a block's column, and disparity down only on its row. This gives, for each column or
 * row, the offset of its block on each plane. */
RM_INLINE int32_t *place_blocks(const rm_stereo_plan *plan, axis a, float epipole_z)
{
    int planes = plan->planes;
    int32_t *places = g_new(int32_t, (size_t)a.count * (size_t)planes);
    float focal = plan->grid.focal * RM_CELL, first = (float)plan->first, step = (float)plan->step;
    for (int i = 0; i < a.count; i++) {
        float start = (float)(RM_PLANE_WARP_STEP + a.first + i * a.spacing);
        float tangent = (start + (float)(a.size - 1) / 2 - rm_warped_centre(0) - RM_CELL * a.centre) / focal;
        for (int plane = 0; plane < planes; plane++) {
            float place =
                start + 0.5F + rm_disparity(focal, tangent, a.epipole, epipole_z, first + step * (float)plane);
            places[i * planes + plane] = (int32_t)CLAMP(place, 0, (float)(a.side - a.size)) * a.stride;
        }
    }
    return places;
}

RM_INLINE void add_places(const int32_t *down, const int32_t *across, rm_band band, int32_t *restrict at)
{
    for (int i = 0; i < band.count; i += 8) {
        rm_i8 a, b;
        memcpy(&a, down + band.first + i, sizeof a);
        memcpy(&b, across + band.first + i, sizeof b);
        a += b;
        memcpy(at + i, &a, sizeof a);
    }
}

/* A word for each of `count` pixels, with the three below it, so that any block of 4 x 4 is 16 bytes in a row. */
RM_INLINE void interleave(const uint8_t *restrict from, ptrdiff_t width, ptrdiff_t count, uint8_t *restrict words)
{
    for (ptrdiff_t i = 0; i < count; i++)
        for (int k = 0; k < RM_CELL; k++)
            words[RM_CELL * i + k] = from[i + k * width];
}

RM_KERNEL(void, rm_stereo_cost_add, (volume, plan, reference, source, epipole, scratch), rm_cost_volume *volume,
          const rm_stereo_plan *plan, const rm_stereo_texture *reference, const rm_stereo_texture *source,
          rm_vec3 epipole, uint32_t *scratch)
{
    ptrdiff_t planes = volume->planes, width = source->width, count = width * (source->height - (RM_CELL - 1));
    axis x = {volume->width, 0, RM_CELL, RM_CELL, source->width, RM_CELL, plan->grid.cx, (float)epipole.x};
    axis y = {volume->height,  0, RM_CELL, RM_CELL, source->height, RM_CELL * source->width, plan->grid.cy,
              (float)epipole.y};
    g_autofree int32_t *across = place_blocks(plan, x, (float)epipole.z),
                       *down = place_blocks(plan, y, (float)epipole.z);
    uint8_t *words = (uint8_t *)scratch, *blocks = (uint8_t *)(scratch + count);
    interleave(source->bytes, width, count, words);
    const rm_band *band = volume->bands;
    int32_t at[RM_MAX_DEPTH_PLANES] = {0};
    for (int row = 0; row < volume->height; row++) {
        interleave(reference->bytes + rm_stereo_texture_cell(reference, 0, row), width,
                   (ptrdiff_t)RM_CELL * volume->width, blocks);
        for (ptrdiff_t column = 0; column < volume->width; column++, band++) {
            add_places(down + row * planes, across + column * planes, *band, at);
            add_sads(blocks + column * RM_CELL * RM_CELL, words, at, band->count, volume->costs + band->at);
        }
    }
}

RM_KERNEL(void, rm_stereo_cost_add_patches, (volume, plan, reference, source, epipole), rm_cost_volume *volume,
          const rm_stereo_plan *plan, const rm_stereo_texture *reference, const rm_stereo_texture *source,
          rm_vec3 epipole)
{
    enum { WIDTH = RM_PATCH_COLUMNS * RM_CELL, HEIGHT = RM_PATCH_ROWS * RM_CELL, APART = 3 };
    enum { SAMPLED = APART * (RM_PATCH_SAMPLES - 1) + 1, TOP = (HEIGHT - SAMPLED) / 2 };
    ptrdiff_t planes = volume->planes, width = source->width;
    axis x = {volume->width, 0, WIDTH, WIDTH, source->width, 1, plan->grid.cx, (float)epipole.x};
    axis y = {volume->height, TOP, HEIGHT, SAMPLED, source->height, source->width, plan->grid.cy, (float)epipole.y};
    g_autofree int32_t *across = place_blocks(plan, x, (float)epipole.z),
                       *down = place_blocks(plan, y, (float)epipole.z);
    const rm_band *band = volume->bands;
    int32_t at[RM_MAX_DEPTH_PLANES] = {0};
    for (int row = 0; row < volume->height; row++)
        for (int column = 0; column < volume->width; column++, band++) {
            add_places(down + row * planes, across + column * planes, *band, at);
            const uint8_t *own = reference->bytes + TOP * width +
                                 rm_stereo_texture_cell(reference, column * RM_PATCH_COLUMNS, row * RM_PATCH_ROWS);
            for (ptrdiff_t below = 0; below < SAMPLED * width; below += APART * width)
                add_sads(own + below, source->bytes + below, at, band->count, volume->costs + band->at);
        }
}
