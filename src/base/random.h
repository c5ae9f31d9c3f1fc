/* Seeded random numbers (SplitMix64), the same on every machine. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* any value is a seed */
} rm_random;

static inline uint64_t rm_random_bits(rm_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* From 0 to limit - 1. */
static inline int rm_random_below(rm_random *random, int limit)
{
    return (int)(rm_random_bits(random) % (uint64_t)limit);
}

static inline double rm_random_between(rm_random *random, double low, double high)
{
    return low + (high - low) * (double)(rm_random_bits(random) >> 11) * 0x1p-53;
}

static inline double rm_random_normal(rm_random *random)
{
    double radius = sqrt(-2 * log(1 - rm_random_between(random, 0, 1)));
    return radius * cos(rm_random_between(random, 0, 2 * M_PI));
}
