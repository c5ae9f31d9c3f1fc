#include "surface/paths.h"

#include "base/simd.h"

static const float CHANCE_DIFFERENCE = 830; /* between two unrelated blocks of texture */
static const int16_t STEP_PENALTY = 60;
static const int16_t JUMP_PENALTY = 700;

/* A path's costs at one cell, less their least, between two walls. */
enum { WALL = 10000, PATH_STRIDE_EXTRA = RM_LEVEL_RUN };

RM_INLINE void sum_across(const rm_volume *volume, int row, uint16_t share, uint16_t *restrict sums)
{
    int levels = volume->levels;
    for (int column = 0; column < volume->width; column++, sums += levels) {
        const int16_t *left = rm_volume_cell(volume, MAX(column - 1, 0), row);
        const int16_t *middle = rm_volume_cell(volume, column, row);
        const int16_t *right = rm_volume_cell(volume, MIN(column + 1, volume->width - 1), row);
        for (int i = 0; i < levels; i++)
            sums[i] = (uint16_t)((uint32_t)(uint16_t)(left[i] + middle[i] + right[i]) * share >> 16);
    }
}

RM_KERNEL void rm_volume_window(rm_volume *volume, int sources)
{
    ptrdiff_t size = (ptrdiff_t)volume->width * volume->levels;
    uint16_t share = (uint16_t)(65536.0F * RM_CHANCE_COST / (9 * (float)sources * CHANCE_DIFFERENCE));
    g_autofree uint16_t *sums = g_new(uint16_t, 3 * size);
    sum_across(volume, 0, share, sums);
    for (int row = 0; row < volume->height; row++) {
        int next = MIN(row + 1, volume->height - 1);
        if (next > row)
            sum_across(volume, next, share, sums + next % 3 * size);
        const uint16_t *above = sums + MAX(row - 1, 0) % 3 * size, *middle = sums + row % 3 * size;
        const uint16_t *below = sums + next % 3 * size;
        int16_t *costs = rm_volume_cell(volume, 0, row);
        for (ptrdiff_t i = 0; i < size; i++)
            costs[i] = (int16_t)(above[i] + middle[i] + below[i]);
    }
}

/* The paths that reach the cells of a row from one direction. Each end has a cell of zeros, where a path starts. */
typedef struct {
    int16_t *costs, *least;
} path_row;

RM_INLINE int16_t smaller(int16_t a, int16_t b)
{
    return a < b ? a : b;
}

/* Extends a path by one cell, adds it to the totals, and returns its least cost. */
RM_INLINE int16_t extend(const int16_t *restrict before, int16_t least_before, const int16_t *restrict costs,
                         int16_t *restrict after, int16_t *restrict totals, int levels)
{
    int16_t least = WALL, jump = (int16_t)(least_before + JUMP_PENALTY);
    for (int i = 0; i < levels; i++) {
        int16_t step = (int16_t)(smaller(before[i - 1], before[i + 1]) + STEP_PENALTY);
        int16_t cost = (int16_t)(costs[i] + smaller(smaller(before[i], step), jump) - least_before);
        after[i] = cost;
        totals[i] = (int16_t)(totals[i] + cost);
        least = smaller(least, cost);
    }
    return least;
}

RM_INLINE float best_level(const int16_t *totals, int levels)
{
    int32_t best = INT32_MAX;
    for (int i = 0; i < levels; i++)
        best = MIN(best, totals[i] * 256 + i);
    int level = best % 256;
    if (level == 0 || level == levels - 1)
        return (float)level;
    int below = totals[level - 1] - totals[level], above = totals[level + 1] - totals[level];
    return (float)level + 0.5F * (float)(below - above) / (float)MAX(below + above, 1);
}

/* Four paths: along the row, and from the three cells of the row before. The second pass runs backwards. */
RM_INLINE void run_pass(const rm_volume *volume, int16_t *totals, float *found)
{
    enum { PATHS = 4 };
    int width = volume->width, height = volume->height, levels = volume->levels / RM_LEVEL_RUN * RM_LEVEL_RUN;
    ptrdiff_t stride = levels + PATH_STRIDE_EXTRA, slots = (ptrdiff_t)2 * PATHS * (width + 2);
    g_autofree int16_t *memory = g_new0(int16_t, (slots + 1) * stride), *least = g_new0(int16_t, slots);
    int16_t *paths = memory + PATH_STRIDE_EXTRA;
    for (ptrdiff_t slot = 0; slot < slots; slot++)
        paths[slot * stride - 1] = paths[slot * stride + levels] = WALL;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int cell = found ? width * height - 1 - (y * width + x) : y * width + x;
            int16_t *total = totals + (ptrdiff_t)cell * levels;
            if (!found)
                memset(total, 0, (size_t)levels * sizeof *total);
            for (int path = 0; path < PATHS; path++) {
                ptrdiff_t now = (y % 2 * (width + 2) + x + 1) * PATHS + path;
                ptrdiff_t before = path ? ((y + 1) % 2 * (width + 2) + x + path - 1) * PATHS + path : now - PATHS;
                least[now] = extend(paths + before * stride, least[before], volume->costs + (ptrdiff_t)cell * levels,
                                    paths + now * stride, total, levels);
            }
            if (found)
                found[cell] = best_level(total, levels);
        }
    }
}

RM_KERNEL void rm_follow_paths(const rm_volume *volume, int16_t *scratch, float *levels)
{
    run_pass(volume, scratch, NULL);
    run_pass(volume, scratch, levels);
}
