#include "mvs/depth_select.h"

#include "base/simd.h"
#include "mvs/cost_aggregation.h"
#include "mvs/sgm.h"

/* A match's margin is how far its cost lies below the cell's mean cost. Textured reef matches cell by cell. Sand under
 * caustics or in haze does not, but it is smooth, so there the costs of a wide window are summed along a smoothed
 * surface, for a few planes either side of it. */
static const float MIN_LOCAL_MARGIN = 140;
static const float MIN_WIDE_MARGIN = 8.5F;
static const float MIN_WEAK_SHARE = 0.4F; /* of a wide window's cells, that must be weakly textured */
static const float AMBIGUOUS_P1 = 130, DISTINCT_P1 = 22;
static const float MIN_OWN_MARGIN = 0.45F; /* a cell with less of its neighbours' margin straddles an outline */
enum { LOCAL_RADIUS = 1, WIDE_RADIUS = 9, SMOOTH_RADIUS = 9 }; /* cells */
enum { WIDE_ITERATIONS = 2, SLICES = 16 /* planes around the smoothed surface */ };
enum { COARSE = 4, COARSE_SHIFT = 4, COARSE_MEAN = 1500, COARSE_P1 = 40 };

/* Pixels: error = BEST_ERROR + NOISE / margin. */
static const float BEST_ERROR = 0.1F, LOCAL_NOISE = 70, WIDE_NOISE = 15;

typedef struct {
    const rm_cost_volume *volume;
    int cells;
    float *mean_cost;    /* 0 for a cell outside the picture */
    float *weak;         /* 1 for a cell in the picture without a local match, otherwise 0 */
    float *scratch_sums; /* SLICES for each cell */
} matcher;

/* One pass of a box sum over `count` runs of `run` floats, the runs `stride` apart. */
RM_INLINE void box_pass(const float *restrict from, float *restrict to, int count, int run, ptrdiff_t stride,
                        int radius)
{
    memset(to, 0, (size_t)run * sizeof *to);
    for (int i = 0; i <= MIN(radius, count - 1); i++)
        for (int k = 0; k < run; k++)
            to[k] += from[i * stride + k];
    for (int i = 1; i < count; i++) {
        const float *entering = from + MIN(i + radius, count - 1) * stride;
        const float *leaving = from + MAX(i - radius - 1, 0) * stride;
        float enters = (i + radius < count), leaves = (i > radius);
        for (int k = 0; k < run; k++)
            to[i * stride + k] = to[(i - 1) * stride + k] + enters * entering[k] - leaves * leaving[k];
    }
}

/* Sums over a square of cells, in place, for `channels` floats a cell. */
RM_INLINE void box_sum(const matcher *m, float *values, int channels, int radius)
{
    ptrdiff_t row = (ptrdiff_t)m->volume->width * channels;
    box_pass(values, m->scratch_sums, m->volume->height, (int)row, row, radius);
    for (int y = 0; y < m->volume->height; y++)
        box_pass(m->scratch_sums + y * row, values + y * row, m->volume->width, channels, channels, radius);
}

RM_INLINE void match_locally(const matcher *m, const float *depth_indices, rm_depth_match *matches)
{
    const float area = (2 * LOCAL_RADIUS + 1) * (2 * LOCAL_RADIUS + 1);
    const rm_band *bands = m->volume->bands;
    g_autofree float *margin = g_new0(float, m->cells);
    for (int i = 0; i < m->cells; i++)
        if (bands[i].count)
            margin[i] = m->mean_cost[i] -
                        (float)m->volume->costs[bands[i].at + (int)(depth_indices[i] + 0.5F) - bands[i].first];
    g_autofree float *own = g_memdup2(margin, (size_t)m->cells * sizeof *margin);
    box_sum(m, margin, 1, LOCAL_RADIUS);
    for (int i = 0; i < m->cells; i++) {
        bool shown = m->mean_cost[i] > 0;
        bool textured = shown && margin[i] > MIN_LOCAL_MARGIN * area && depth_indices[i] > (float)bands[i].first &&
                        depth_indices[i] < (float)(bands[i].first + bands[i].count - 1);
        bool accepted = textured && own[i] * area > MIN_OWN_MARGIN * margin[i];
        matches[i] =
            (rm_depth_match){depth_indices[i], accepted ? BEST_ERROR + LOCAL_NOISE / MIN(own[i], margin[i] / area) : 0,
                             accepted ? RM_DEPTH_MATCH_LOCAL : RM_DEPTH_MATCH_WIDE};
        m->weak[i] = shown && !textured;
    }
}

/* Replaces depth indices with their robust local mean, by IRLS with Cauchy weights. */
RM_INLINE void smooth(const matcher *m, float *depth_indices, const float *weights)
{
    const float cauchy_scale = 2; /* planes */
    g_autofree float *sums = g_new0(float, 2 * (size_t)m->cells);
    for (int iteration = 0; iteration < 3; iteration++) {
        for (ptrdiff_t i = 0; i < m->cells; i++) {
            float residual = iteration ? (depth_indices[i] - sums[2 * i] / sums[2 * i + 1]) / cauchy_scale : 0;
            sums[2 * i + 1] = weights[i] / (1 + residual * residual) + 1e-3F;
            sums[2 * i] = sums[2 * i + 1] * depth_indices[i];
        }
        box_sum(m, sums, 2, SMOOTH_RADIUS);
    }
    for (ptrdiff_t i = 0; i < m->cells; i++)
        depth_indices[i] = sums[2 * i] / sums[2 * i + 1];
}

/* The margin of each weak cell on the planes around its own, summed over the wide window. */
RM_INLINE void sum_slices(const matcher *m, const float *depth_indices, float *slices)
{
    int planes = m->volume->planes;
    for (ptrdiff_t i = 0; i < m->cells; i++) {
        float lowest = depth_indices[i] - SLICES / 2.0F, *restrict slice = slices + i * SLICES;
        memset(slice, 0, SLICES * sizeof *slice);
        if (m->weak[i] == 0 || !(lowest >= 0 && lowest < (float)(planes - SLICES - 1)))
            continue;
        float share = lowest - (float)(int)lowest, mean = m->mean_cost[i];
        rm_s16 below = rm_band_load(m->volume->costs, m->volume->bands[i], (int)lowest, rm_s16_all((int)mean));
        rm_s16 above = rm_band_load(m->volume->costs, m->volume->bands[i], (int)lowest + 1, rm_s16_all((int)mean));
        RM_EACH_LANE (k, SLICES)
            slice[k] = mean - (float)below[k] - share * (float)(above[k] - below[k]);
    }
    box_sum(m, slices, SLICES, WIDE_RADIUS);
}

/* The height of the slices' peak above their mean, and its offset in planes. 0 if it lies at an end. */
RM_INLINE float find_peak(const float *slice, float *offset)
{
    int best = 0;
    float mean = 0;
    for (int k = 0; k < SLICES; k++) {
        best = slice[k] > slice[best] ? k : best;
        mean += slice[k] / SLICES;
    }
    *offset = 0;
    if (best == 0 || best == SLICES - 1)
        return 0;
    float below = slice[best] - slice[best - 1], above = slice[best] - slice[best + 1];
    *offset = (float)best - SLICES / 2.0F + 0.5F * (below - above) / (below + above + 1e-3F);
    return slice[best] - mean;
}

/* A first guess at the weak cells' depth indices, by SGM on a downsampled cost volume. */
RM_INLINE void coarse_sgm(const matcher *m, float *depth_indices)
{
    const rm_cost_volume *fine = m->volume;
    g_auto(rm_cost_volume) coarse =
        rm_cost_volume_whole((fine->width + COARSE - 1) / COARSE, (fine->height + COARSE - 1) / COARSE, fine->planes);
    int squares = coarse.width * coarse.height;
    g_autofree int16_t *penalties = g_new(int16_t, squares);
    g_autofree float *found = g_new(float, squares);
    for (size_t i = 0; i < coarse.size; i++)
        coarse.costs[i] = COARSE_MEAN;
    for (int row = 0, i = 0; row < fine->height; row++)
        for (int column = 0; column < fine->width; column++, i++) {
            rm_band band = fine->bands[i];
            int16_t *to = coarse.costs + coarse.bands[row / COARSE * coarse.width + column / COARSE].at + band.first;
            int16_t mean = (int16_t)(m->mean_cost[i] - (1 << COARSE_SHIFT) / 2.0F);
            for (int k = 0; k < band.count; k += RM_DEPTH_PLANE_MULTIPLE)
                rm_s16_store(to + k,
                             rm_s16_load(to + k) + ((rm_s16_load(fine->costs + band.at + k) - mean) >> COARSE_SHIFT));
        }
    for (int i = 0; i < squares; i++)
        penalties[i] = COARSE_P1;
    rm_sgm(&coarse, penalties, found);
    for (int i = 0; i < m->cells; i++)
        depth_indices[i] = found[i / fine->width / COARSE * coarse.width + i % fine->width / COARSE];
}

RM_INLINE void match_wide_windows(const matcher *m, float *depth_indices, rm_depth_match *matches)
{
    const float area = (2 * WIDE_RADIUS + 1) * (2 * WIDE_RADIUS + 1);
    g_autofree float *slices = g_new(float, (size_t)m->cells *SLICES);
    g_autofree float *margin = g_memdup2(m->weak, (size_t)m->cells * sizeof(float));
    g_autofree float *weak_count = g_memdup2(m->weak, (size_t)m->cells * sizeof(float));
    box_sum(m, weak_count, 1, WIDE_RADIUS);
    for (int iteration = 0; iteration < WIDE_ITERATIONS; iteration++) {
        smooth(m, depth_indices, margin);
        sum_slices(m, depth_indices, slices);
        for (ptrdiff_t i = 0; i < m->cells; i++) {
            float offset = 0;
            bool wide = m->weak[i] > 0 && weak_count[i] > MIN_WEAK_SHARE * area;
            /* A window with few weak cells is noisier. */
            margin[i] = wide ? find_peak(slices + i * SLICES, &offset) / sqrtf(weak_count[i] * area) : 0;
            depth_indices[i] += offset;
        }
    }
    for (int i = 0; i < m->cells; i++)
        if (margin[i] > MIN_WIDE_MARGIN)
            matches[i] = (rm_depth_match){depth_indices[i], BEST_ERROR + WIDE_NOISE / margin[i], RM_DEPTH_MATCH_WIDE};
}

void rm_depth_indices_find(rm_cost_volume *volume, int sources, float *depth_indices, float *mean_cost,
                           float *distinctiveness)
{
    int cells = volume->width * volume->height;
    g_autofree int16_t *penalties = g_new(int16_t, cells);
    rm_cost_volume_aggregate(volume, sources, mean_cost, distinctiveness);
    for (int i = 0; i < cells; i++)
        penalties[i] = (int16_t)(AMBIGUOUS_P1 + (DISTINCT_P1 - AMBIGUOUS_P1) * distinctiveness[i]);
    rm_sgm(volume, penalties, depth_indices);
}

RM_KERNEL(void, rm_depth_select, (volume, sources, matches), rm_cost_volume *volume, int sources,
          rm_depth_match *matches)
{
    int cells = volume->width * volume->height;
    g_autofree float *depth_indices = g_new(float, cells), *mean_cost = g_new(float, cells),
                     *weak = g_new(float, cells);
    g_autofree float *scratch_sums = g_new(float, (size_t)cells *SLICES);
    const matcher m = {volume, cells, mean_cost, weak, scratch_sums};
    rm_depth_indices_find(volume, sources, depth_indices, mean_cost, scratch_sums);
    match_locally(&m, depth_indices, matches);
    coarse_sgm(&m, depth_indices);
    match_wide_windows(&m, depth_indices, matches);
}
