#include "mvs/sgm.h"

enum { P2_OVER_P1 = 5 }; /* P1 is the penalty for a step of one plane, and P2 for any larger jump */

/* A path's costs at one cell have a slot for all planes, with sentinels outside the cell's band. */
enum { SENTINEL = 10000, PATH_STRIDE_EXTRA = RM_DEPTH_PLANE_MULTIPLE };
enum { PATHS = 4, RUN = RM_DEPTH_PLANE_MULTIPLE };

/* Lane 2 i is the least of the lanes of v[i]. */
RM_INLINE rm_s16 least_of_each(const rm_s16 v[PATHS])
{
#define LOW(a, b) __builtin_shufflevector(a, b, 0, 1, 16, 17, 2, 3, 18, 19, 8, 9, 24, 25, 10, 11, 26, 27)
#define HIGH(a, b) __builtin_shufflevector(a, b, 4, 5, 20, 21, 6, 7, 22, 23, 12, 13, 28, 29, 14, 15, 30, 31)
    rm_s16 even = rm_s16_min(LOW(v[0], v[2]), HIGH(v[0], v[2])), odd = rm_s16_min(LOW(v[1], v[3]), HIGH(v[1], v[3]));
    rm_s16 m = rm_s16_min(LOW(even, odd), HIGH(even, odd));
#undef LOW
#undef HIGH
    m = rm_s16_min(m, __builtin_shufflevector(m, m, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14));
    return rm_s16_min(m, __builtin_shufflevector(m, m, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
}

/* Extends the four paths by one cell, and adds them to its totals. A path's minimum lies before its first sentinel. */
RM_INLINE void extend(const int16_t *const before[PATHS], int16_t *after, ptrdiff_t stride, const int16_t *costs,
                      int16_t *totals, bool first_pass, rm_band band, int16_t p1)
{
    rm_s16 least[PATHS], least_before[PATHS];
    for (int path = 0; path < PATHS; path++) {
        least[path] = rm_s16_all(SENTINEL);
        least_before[path] = rm_s16_all(before[path][-2]);
    }
    for (int i = 0; i < band.count; i += RUN) {
        rm_s16 cost = rm_s16_load(costs + i), total = first_pass ? rm_s16_all(0) : rm_s16_load(totals + i);
#pragma GCC unroll 4
        for (int path = 0; path < PATHS; path++) {
            const int16_t *from = before[path] + band.first + i;
            rm_s16 best = rm_s16_min(rm_s16_load(from), rm_s16_min(rm_s16_load(from - 1), rm_s16_load(from + 1)) + p1);
            best = cost + rm_s16_min(best - least_before[path], rm_s16_all(P2_OVER_P1 * p1));
            rm_s16_store(after + path * stride + band.first + i, best);
            least[path] = rm_s16_min(least[path], best);
            total += best;
        }
        rm_s16_store(totals + i, total);
    }
    rm_s16 found = least_of_each(least);
    for (int path = 0; path < PATHS; path++)
        after[path * stride - 2] = found[2 * path];
}

RM_INLINE float winner_take_all(const int16_t *totals, int planes)
{
    rm_s16 least = rm_s16_all(INT16_MAX), places = least;
    for (int i = 0; i < planes; i += RUN)
        least = rm_s16_min(least, rm_s16_load(totals + i));
    least = rm_s16_all(rm_s16_least(least));
    for (int i = 0; i < planes; i += RUN) {
        rm_s16 higher = rm_s16_min(rm_s16_load(totals + i) - least, rm_s16_all(1));
        places = rm_s16_min(places, (rm_s16)RM_SHORT_LANES + (int16_t)i + higher * RM_MAX_DEPTH_PLANES);
    }
    int depth_index = rm_s16_least(places);
    if (depth_index == 0 || depth_index == planes - 1)
        return (float)depth_index;
    int below = totals[depth_index - 1] - totals[depth_index], above = totals[depth_index + 1] - totals[depth_index];
    return (float)depth_index + 0.5F * (float)(below - above) / (float)MAX(below + above, 1);
}

/* Four paths: along the row, and from the three cells of the row before. The second pass runs backwards. */
RM_INLINE void run_pass(const rm_cost_volume *volume, const int16_t *penalties, int16_t *totals, bool first_pass)
{
    ptrdiff_t width = volume->width, height = volume->height, stride = volume->planes + PATH_STRIDE_EXTRA;
    ptrdiff_t slots = (width + 2) * 2 * PATHS, direction = first_pass ? 1 : -1;
    g_autofree int16_t *memory = g_new(int16_t, (slots + 1) * stride);
    for (ptrdiff_t i = 0; i < (slots + 1) * stride; i++)
        memory[i] = SENTINEL;
    ptrdiff_t cell = first_pass ? 0 : width * height - 1;
    for (ptrdiff_t y = 0; y < height; y++) {
        int16_t *now = memory + PATH_STRIDE_EXTRA + (y % 2 * (width + 2) + 1) * PATHS * stride;
        const int16_t *above = memory + PATH_STRIDE_EXTRA + ((y + 1) % 2 * (width + 2) + 1) * PATHS * stride;
        for (int x = 0; x < width; x++, cell += direction, now += PATHS * stride, above += PATHS * stride) {
            rm_band band = volume->bands[cell], stale = y < 2 ? band : volume->bands[cell - 2 * direction * width];
            for (int i = 0; (stale.first != band.first || stale.count != band.count) && i < stale.count; i += RUN)
                for (int path = 0; path < PATHS; path++)
                    rm_s16_store(now + path * stride + stale.first + i, rm_s16_all(SENTINEL));
            const int16_t *before[PATHS] = {now - PATHS * stride, above + (1 - PATHS) * stride, above + 2 * stride,
                                            above + (3 + PATHS) * stride};
            extend(before, now, stride, volume->costs + band.at, totals + band.at, first_pass, band, penalties[cell]);
        }
    }
}

RM_KERNEL(void, rm_sgm, (volume, penalties, depth_indices), const rm_cost_volume *volume, const int16_t *penalties,
          float *depth_indices)
{
    g_autofree int16_t *totals = g_new(int16_t, volume->size + 1);
    run_pass(volume, penalties, totals, true);
    run_pass(volume, penalties, totals, false);
    for (int cell = 0; cell < volume->width * volume->height; cell++) {
        rm_band band = volume->bands[cell];
        depth_indices[cell] = band.count ? (float)band.first + winner_take_all(totals + band.at, band.count) : 0;
    }
}
