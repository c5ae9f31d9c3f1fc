/* Moving floats between the lanes of vectors. Each of these takes a few shuffles, where one lane at a time takes dozens
 * of steps. */
#pragma once

#include <stddef.h>

#include "base/simd.h"

typedef float rm_f4 __attribute__((vector_size(16), aligned(4)));

#define RM_LANES ((rm_i8){0, 1, 2, 3, 4, 5, 6, 7})

RM_INLINE rm_f8 rm_f8_from(rm_i8 whole)
{
    return __builtin_convertvector(whole, rm_f8);
}

/* Rounds towards zero. */
RM_INLINE rm_i8 rm_i8_from(rm_f8 v)
{
    return __builtin_convertvector(v, rm_i8);
}

RM_INLINE rm_f8 rm_f8_min(rm_f8 a, rm_f8 b)
{
    return rm_f8_select(a < b, a, b);
}

RM_INLINE rm_f8 rm_f8_max(rm_f8 a, rm_f8 b)
{
    return rm_f8_select(a > b, a, b);
}

RM_INLINE rm_f8 rm_f8_sqrt(rm_f8 v)
{
    for (int i = 0; i < 8; i++)
        v[i] = __builtin_sqrtf(v[i]);
    return v;
}

/* Whether a comparison held in any lane. */
RM_INLINE int rm_i8_any(rm_i8 mask)
{
    uint64_t quarters[4];
    memcpy(quarters, &mask, sizeof mask);
    return (quarters[0] | quarters[1] | quarters[2] | quarters[3]) != 0;
}

typedef struct {
    rm_f8 member[4];
} rm_f8x4;

RM_INLINE rm_f8 rm_f8_from_halves(const char *low, const char *high)
{
    rm_f4 a, b;
    memcpy(&a, low, sizeof a);
    memcpy(&b, high, sizeof b);
    return __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* The four floats that start at each of eight items of an array. All four must lie within it. */
RM_INLINE rm_f8x4 rm_gather4(const void *items, size_t item_size, rm_i8 at)
{
    const char *bytes = items;
    rm_f8 row[4];
    for (int i = 0; i < 4; i++)
        row[i] = rm_f8_from_halves(bytes + (uint32_t)at[i] * item_size, bytes + (uint32_t)at[i + 4] * item_size);
    rm_f8 first = __builtin_shufflevector(row[0], row[1], 0, 8, 1, 9, 4, 12, 5, 13),
          second = __builtin_shufflevector(row[2], row[3], 0, 8, 1, 9, 4, 12, 5, 13),
          third = __builtin_shufflevector(row[0], row[1], 2, 10, 3, 11, 6, 14, 7, 15),
          fourth = __builtin_shufflevector(row[2], row[3], 2, 10, 3, 11, 6, 14, 7, 15);
    return (rm_f8x4){{__builtin_shufflevector(first, second, 0, 1, 8, 9, 4, 5, 12, 13),
                      __builtin_shufflevector(first, second, 2, 3, 10, 11, 6, 7, 14, 15),
                      __builtin_shufflevector(third, fourth, 0, 1, 8, 9, 4, 5, 12, 13),
                      __builtin_shufflevector(third, fourth, 2, 3, 10, 11, 6, 7, 14, 15)}};
}
