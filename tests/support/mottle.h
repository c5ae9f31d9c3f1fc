/* Endless smooth noise, for textures and terrain whose value is known everywhere. */
#pragma once

#include "base/random.h"

/* From -1 to 1, with features about one unit across. */
static inline double mottle(uint64_t seed, double x, double y)
{
    double column = floor(x), row = floor(y), u = x - column, v = y - row, sum = 0;
    u = u * u * (3 - 2 * u);
    v = v * v * (3 - 2 * v);
    for (int corner = 0; corner < 4; corner++) {
        int right = corner % 2, down = corner / 2;
        rm_random random = {seed << 48 ^ (uint64_t)(((int64_t)column + right) * 1000003 + (int64_t)row + down)};
        sum += rm_random_between(&random, -1, 1) * (right ? u : 1 - u) * (down ? v : 1 - v);
    }
    return sum;
}
