#include "mvs/cost_aggregation.h"

/* Two unrelated blocks of texture have about the first SAD, and with a full set of sources cost the second. */
static const float CHANCE_SAD = 830, CHANCE_COST = 1000;
/* How far the minimum cost lies below the mean, at distinctiveness 0 and 1. */
static const float AMBIGUOUS_MARGIN = 130, DISTINCT_MARGIN = 300;
static const float MAX_CENTRE_WEIGHT = 0.8F;

/* A match lowers the costs of about so many planes, which weigh more in the mean of a band than in that of all. */
static const float PEAK_PLANES = 10;
enum { RUN = RM_DEPTH_PLANE_MULTIPLE };

RM_INLINE rm_s16 weighted(rm_s16 values, uint16_t weight)
{
    return (rm_s16)rm_u16_multiply_high((rm_u16)values, weight);
}

RM_INLINE uint16_t to_q16(float weight)
{
    return (uint16_t)MIN(65536 * weight, UINT16_MAX);
}

/* Sums three cells across. On a plane that a neighbour lacks, it is replaced by the cell itself. */
RM_INLINE void sum_across(const rm_cost_volume *volume, int row, uint16_t weight, int16_t *sums)
{
    const rm_band *bands = volume->bands + (ptrdiff_t)row * volume->width;
    for (int column = 0; column < volume->width; column++) {
        rm_band own = bands[column], left = bands[MAX(column - 1, 0)],
                right = bands[MIN(column + 1, volume->width - 1)];
        for (int i = 0; i < own.count; i += RUN) {
            rm_s16 middle = rm_s16_load(volume->costs + own.at + i);
            rm_s16_store(sums + own.at - bands->at + i,
                         weighted(rm_band_load(volume->costs, left, own.first + i, middle), weight) +
                             weighted(middle, weight) +
                             weighted(rm_band_load(volume->costs, right, own.first + i, middle), weight));
        }
    }
}

/* A cell's sums across, in the row above, its own and the row below. */
typedef struct {
    const int16_t *sums[3];
    rm_band bands[3];
} window;

RM_INLINE void blend_cell(const window *w, int16_t *costs, int planes, float scale, float *mean_cost,
                          float *distinctiveness)
{
    rm_band own = w->bands[1];
    rm_s16 sums[RM_MAX_DEPTH_PLANES / RUN], least = rm_s16_all(INT16_MAX);
    rm_u16 total = {0};
    for (int i = 0; i < own.count; i += RUN) {
        rm_s16 middle = rm_s16_load(w->sums[1] + own.at + i);
        sums[i / RUN] = middle + rm_band_load(w->sums[0], w->bands[0], own.first + i, middle) +
                        rm_band_load(w->sums[2], w->bands[2], own.first + i, middle);
        least = rm_s16_min(least, sums[i / RUN]);
        total += (rm_u16)sums[i / RUN];
    }
    float share = 1 / (float)own.count, margin = (float)rm_u16_sum(total) * share - (float)rm_s16_least(least);
    float bias = margin * PEAK_PLANES * (share - 1 / (float)planes);
    *distinctiveness = CLAMP((margin + bias - AMBIGUOUS_MARGIN) * (1 / (DISTINCT_MARGIN - AMBIGUOUS_MARGIN)), 0, 1);
    uint16_t centre_weight = to_q16(MAX_CENTRE_WEIGHT * *distinctiveness * scale),
             window_weight = to_q16(1 - MAX_CENTRE_WEIGHT * *distinctiveness);
    total = (rm_u16){0};
    for (int i = 0; i < own.count; i += RUN) {
        rm_s16 blend = weighted(rm_s16_load(costs + i), centre_weight) + weighted(sums[i / RUN], window_weight);
        rm_s16_store(costs + i, blend);
        total += (rm_u16)blend;
    }
    *mean_cost = (float)rm_u16_sum(total) * share + bias;
}

RM_KERNEL(void, rm_cost_volume_aggregate, (volume, sources, mean_cost, distinctiveness), rm_cost_volume *volume,
          int sources, float *mean_cost, float *distinctiveness)
{
    ptrdiff_t width = volume->width, size = (width + 2) * RM_MAX_DEPTH_PLANES;
    float scale = CHANCE_COST / (CHANCE_SAD * sqrtf((float)(sources * RM_MAX_SOURCES)));
    g_autofree int16_t *memory = g_new0(int16_t, 3 * size);
    int16_t *sums = memory + RM_MAX_DEPTH_PLANES;
    sum_across(volume, 0, to_q16(scale / 9), sums);
    for (int row = 0, cell = 0; row < volume->height; row++) {
        const int rows[3] = {MAX(row - 1, 0), row, MIN(row + 1, volume->height - 1)};
        if (rows[2] > row)
            sum_across(volume, rows[2], to_q16(scale / 9), sums + rows[2] % 3 * size);
        window w = {.sums = {sums + rows[0] % 3 * size, sums + row % 3 * size, sums + rows[2] % 3 * size}};
        for (int column = 0; column < width; column++, cell++) {
            mean_cost[cell] = distinctiveness[cell] = 0;
            if (!volume->bands[cell].count)
                continue;
            for (int k = 0; k < 3; k++) {
                w.bands[k] = volume->bands[rows[k] * width + column];
                w.bands[k].at -= volume->bands[rows[k] * width].at;
            }
            blend_cell(&w, volume->costs + volume->bands[cell].at, volume->planes, scale, &mean_cost[cell],
                       &distinctiveness[cell]);
        }
    }
}
