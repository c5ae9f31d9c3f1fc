/* Sixteen 16-bit lanes, for kernels in fixed point. Each loop over the lanes here becomes one instruction. */
#pragma once

#include "base/simd.h"

typedef int16_t rm_s16 __attribute__((vector_size(32), aligned(2)));
typedef uint16_t rm_u16 __attribute__((vector_size(32), aligned(2))); /* for sums that may wrap round */
typedef int16_t rm_s8 __attribute__((vector_size(16), aligned(2)));
typedef uint8_t rm_b16 __attribute__((vector_size(16), aligned(1)));

#define RM_SHORT_LANES ((rm_u16){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

RM_INLINE rm_s16 rm_s16_load(const void *from)
{
    rm_s16 v;
    memcpy(&v, from, sizeof v);
    return v;
}

RM_INLINE void rm_s16_store(void *to, rm_s16 v)
{
    memcpy(to, &v, sizeof v);
}

RM_INLINE rm_s16 rm_s16_all(int x)
{
    return (rm_s16){0} + (int16_t)x;
}

/* Unrolled, such a loop would be vectorised less well. */
#define RM_EACH_LANE(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++) // NOLINT(*-macro-parentheses)

#ifdef __SANITIZE_ADDRESS__ /* which keeps loops over lanes from being vectorised, and would slow the tests */
RM_INLINE rm_s16 rm_s16_min(rm_s16 a, rm_s16 b)
{
    return b ^ ((a ^ b) & (a < b));
}

RM_INLINE rm_s16 rm_s16_max(rm_s16 a, rm_s16 b)
{
    return b ^ ((a ^ b) & (a > b));
}
#else
RM_INLINE rm_s16 rm_s16_min(rm_s16 a, rm_s16 b)
{
    rm_s16 v;
    RM_EACH_LANE (i, 16)
        v[i] = (int16_t)(a[i] < b[i] ? a[i] : b[i]);
    return v;
}

RM_INLINE rm_s16 rm_s16_max(rm_s16 a, rm_s16 b)
{
    rm_s16 v;
    RM_EACH_LANE (i, 16)
        v[i] = (int16_t)(a[i] > b[i] ? a[i] : b[i]);
    return v;
}
#endif

/* The products' upper halves. */
RM_INLINE rm_s16 rm_s16_multiply_high(rm_s16 a, rm_s16 b)
{
    rm_s16 v;
    RM_EACH_LANE (i, 16)
        v[i] = (int16_t)(a[i] * b[i] >> 16);
    return v;
}

RM_INLINE rm_u16 rm_u16_multiply_high(rm_u16 a, uint16_t b)
{
    rm_u16 v;
    RM_EACH_LANE (i, 16)
        v[i] = (uint16_t)((uint32_t)a[i] * b >> 16);
    return v;
}

RM_INLINE int16_t rm_s16_least(rm_s16 v)
{
    int16_t least = INT16_MAX;
    RM_EACH_LANE (i, 16)
        least = (int16_t)(v[i] < least ? v[i] : least);
    return least;
}

RM_INLINE int rm_u16_sum(rm_u16 v)
{
    int sum = 0;
    RM_EACH_LANE (i, 16)
        sum += v[i];
    return sum;
}

/* The bytes of `table` at indices under 16. */
RM_INLINE rm_s8 rm_s8_look_up(const uint8_t table[16], rm_s8 at)
{
    rm_b16 bytes, indices = (rm_b16)at;
    memcpy(&bytes, table, sizeof bytes);
#ifdef __clang__
    for (int i = 0; i < 16; i++)
        indices[i] = bytes[indices[i] & 15];
    return (rm_s8)indices;
#else
    return (rm_s8)__builtin_shuffle(bytes, indices);
#endif
}

/* The same for each half of the lanes, in a table of its own. */
RM_INLINE rm_s16 rm_s16_look_up(const uint8_t first[16], const uint8_t second[16], rm_s16 at)
{
    return __builtin_shufflevector(rm_s8_look_up(first, __builtin_shufflevector(at, at, 0, 1, 2, 3, 4, 5, 6, 7)),
                                   rm_s8_look_up(second, __builtin_shufflevector(at, at, 8, 9, 10, 11, 12, 13, 14, 15)),
                                   0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}
