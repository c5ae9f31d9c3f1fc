/* The seabed is taken for a fractional Brownian surface on an unknown plane, whose roughness is estimated from the
 * samples themselves. Lengths here are in cells of the DSM, from the middle of the outline. */
#include "colonies/shape/base_kriging.h"

#include "base/compare.h"
#include "base/logarithm.h"
#include "colonies/priors.h"
#include "colonies/shape/ellipsoid.h"
#include "colonies/shape/outline.h"
#include "geometry/linear.h"
#include "image/distance_transform.h"
#include "solve/loss.h"

enum { MAX_SAMPLES = 80, CEILINGS = 12, CAPACITY = MAX_SAMPLES + CEILINGS, MIN_SAMPLES = 3, ROUNDS = 4 };
enum { BINS_ROUND_OUTLINE = 30, MIN_MARGIN = 8, BLOCK_POINTS = 48, BLUR_RADIUS = 2, CEILING_POINTS = 200 };

/* The stereo's own errors, in cells. */
static const double NOISE = 0.25;
static const double BLUR = 1.4;        /* standard deviation */
static const double STEP = 1.7;        /* a crease that is sharper than this is an occluding edge, and no blur */
static const double SHEET = 6;         /* the height, with one view, of the sheet that it hangs from such an edge */
static const double ALOFT = 4;         /* the same for a place that is level with a head's top */
static const double SHEET_FADE = 4;    /* the distance over which those fade */
static const double FLANK = 2;         /* what lies this near a head's ellipsoid is the head under another label */
static const double CEILING_GAP = 0.5; /* between a colony's lowest visible place and the seabed; also its error */

/* A sample this many robust standard deviations, and a cell, above the others' prediction lies on something. */
static const double PERCHED = 3;
/* The error of a perched sample and of one on another colony, over their heights above that prediction. */
static const double PERCHED_GAIN = 10, NEIGHBOUR_GAIN = 3;
/* Variances that leave the plane's height and slope to the samples. */
static const double VAGUE_HEIGHT = 1e7, VAGUE_SLOPE = 0.25;
/* Where the estimate of roughness starts, the samples that this start is worth, and its least. */
static const double FIRST_ROUGHNESS = 0.4;
static const double FIRST_WEIGHT = 2;
static const double MIN_ROUGHNESS = 0.1;

typedef struct {
    double distance; /* from the outline; first, for sorting */
    rm_vec3 at;
    double sigma;
    double outlier; /* added to sigma for lying above the rest */
    double weight;
    bool on_colony; /* so the seabed is no higher, and may be far lower */
} sample;

/* Places from above, with room for a last vector. */
typedef struct {
    int count;
    float x[CAPACITY + 8], y[CAPACITY + 8];
} places;

/* The height at p is the sum of weight covariance(p, sample). */
typedef struct {
    rm_vec3 origin; /* in the world */
    double cell;
    const rm_base_clues *clues;
    sample samples[CAPACITY];
    int count;
    places solved;    /* of the samples that have weights */
    double roughness; /* standard deviation of the height difference over one cell */
    double weights[CAPACITY], factor[CAPACITY * CAPACITY];
} kriging;

static rm_vec3 in_cells(const kriging *k, rm_vec3 place)
{
    return rm_scale(rm_sub(place, k->origin), 1 / k->cell);
}

/* How far blur has raised a cell in a crease, by unsharp masking with a Gaussian of one cell. Opposite cells are taken
 * in pairs, so that a slope beside a hole is no crease. */
static double blur_lift(const rm_dsm *dsm, int cell)
{
    static const double kernel[BLUR_RADIUS + 1] = {0.403, 0.244, 0.054};
    int width = dsm->raster.width, column = cell % width, row = cell / width;
    int across = MIN(BLUR_RADIUS, MIN(column, width - 1 - column));
    int down = MIN(BLUR_RADIUS, MIN(row, dsm->raster.height - 1 - row));
    double excess = 0;
    for (int y = -down; y <= down; y++)
        for (int x = -across; x <= across; x++) {
            double pair = (dsm->z[cell + y * width + x] + dsm->z[cell - y * width - x]) / 2 - dsm->z[cell];
            excess += isnan(pair) ? 0 : kernel[abs(x)] * kernel[abs(y)] * pair;
        }
    double lift = BLUR * BLUR * fmax(excess, 0) / dsm->raster.cell;
    return lift * exp(-lift / STEP);
}

/* Without weight if the DSM shows no seabed or neighbour there. */
static sample sample_at(const rm_reef_patch *patch, const kriging *k, rm_vec2 place, double distance)
{
    int point = rm_patch_top_point(patch, place);
    if (point < 0)
        return (sample){0};
    const rm_surface *surface = patch->surface;
    const rm_ellipsoid *head = k->clues->head;
    rm_vec3 at = rm_point_vec(surface->position[point]);
    double off_head = head ? rm_ellipsoid_distance(head, at) / k->cell : INFINITY;
    if (off_head < FLANK)
        return (sample){0};
    double lift = blur_lift(patch->dsm, rm_dsm_index(patch->dsm, place.x, place.y));
    double views = MAX(surface->views[point], 1),
           sheet = SHEET * exp((1 - distance) / SHEET_FADE) / (views * sqrt(views));
    if (head)
        sheet += ALOFT * exp((1 - off_head) / SHEET_FADE) * CLAMP(rm_ellipsoid_local(head, at).z, 0, 1);
    sample s = {.distance = distance,
                .at = in_cells(k, at),
                .sigma = sqrt(NOISE * NOISE + (lift / 2 + sheet) * (lift / 2 + sheet)),
                .on_colony = patch->classes->by_id[surface->class_id[point]].growth != RM_GROWTH_FORM_NONE};
    s.at.z -= lift;
    s.weight = 1 / (s.sigma * s.sigma + pow(FIRST_ROUGHNESS * distance, 2));
    return s;
}

static void accumulate(sample *sum, sample s)
{
    sum->at = rm_add(sum->at, rm_scale(s.at, s.weight));
    sum->distance += s.weight * s.distance;
    sum->sigma += s.weight * s.sigma;
    sum->weight += s.weight;
}

/* Each bin gives the mean of its ground, or without any the lowest place on another colony. */
static void gather(const rm_reef_patch *patch, const rm_polygons *outline, kriging *k)
{
    double radius = sqrt(rm_polygons_area(outline) / M_PI) / k->cell;
    int bin = (int)fmax(2, round(rm_outline_perimeter(outline) / k->cell / BINS_ROUND_OUTLINE));
    rm_raster window = rm_outline_window(outline, k->cell, MIN_MARGIN + (int)radius);
    g_auto(rm_polygons) shells = {0}; /* a hole may be a dead patch on top of the colony */
    for (const rm_ring *ring = outline->rings; ring < outline->rings + outline->count; ring++)
        if (!ring->hole)
            rm_polygons_add_ring(&shells, ring->corners, ring->count, false);
    g_auto(rm_image) mask = rm_outline_mask(&shells, &window);
    g_auto(rm_plane) distances = rm_distance_transform(&mask, NULL);
    int columns = window.width / bin + 1, bins = columns * (window.height / bin + 1), count = 0;
    g_autofree sample *ground = g_new0(sample, bins), *lowest = g_new0(sample, bins);
    for (int i = 0; i < (int)rm_raster_size(&window); i++) {
        if (mask.pixels[i] || distances.values[i] > MIN_MARGIN + radius)
            continue;
        sample s = sample_at(patch, k, rm_raster_centre(&window, i), distances.values[i]);
        int b = i / window.width / bin * columns + i % window.width / bin;
        if (!s.on_colony)
            accumulate(&ground[b], s);
        else if (!lowest[b].on_colony || s.at.z < lowest[b].at.z)
            lowest[b] = s;
    }
    for (int b = 0; b < bins; b++) {
        sample sum = ground[b];
        if (sum.weight > 0)
            ground[count++] =
                (sample){sum.distance / sum.weight, rm_scale(sum.at, 1 / sum.weight), .sigma = sum.sigma / sum.weight};
        else if (lowest[b].on_colony)
            ground[count++] = lowest[b];
    }
    qsort(ground, count, sizeof *ground, rm_compare_doubles);
    k->count = MIN(count, MAX_SAMPLES);
    memcpy(k->samples, ground, k->count * sizeof *ground);
}

/* Returns the place as it is kept. */
static rm_vec2 add_place(places *list, rm_vec3 at)
{
    list->x[list->count] = (float)at.x;
    list->y[list->count] = (float)at.y;
    list->count++;
    return (rm_vec2){list->x[list->count - 1], list->y[list->count - 1]};
}

/* Of one place with each of a list. A generalised covariance: the vague height makes it positive definite. */
static RM_KERNEL(void, covariances, (k, at, list, found), const kriging *k, rm_vec2 at, const places *list,
                 double *restrict found)
{
    float hurst = (float)rm_priors[RM_PRIOR_SEABED_HURST].value, variograms[CAPACITY + 8];
    for (int i = 0; i < list->count; i += 8) {
        rm_f8 x = rm_f8_load(list->x + i) - (float)at.x, y = rm_f8_load(list->y + i) - (float)at.y;
        rm_f8_store(variograms + i, rm_f8_exp(hurst * rm_f8_log(x * x + y * y)) / 2);
    }
    for (int i = 0; i < list->count; i++)
        found[i] = VAGUE_HEIGHT + VAGUE_SLOPE * (at.x * list->x[i] + at.y * list->y[i]) -
                   k->roughness * k->roughness * variograms[i];
}

static RM_KERNEL(bool, solve, (k), kriging *k)
{
    k->solved.count = 0;
    for (ptrdiff_t i = 0; i < k->count; i++) {
        covariances(k, add_place(&k->solved, k->samples[i].at), &k->solved, k->factor + i * k->count);
        k->factor[i * k->count + i] += pow(k->samples[i].sigma + k->samples[i].outlier, 2);
        k->weights[i] = k->samples[i].at.z;
    }
    return rm_solve(k->factor, k->weights, k->count);
}

static double predict(const kriging *k, rm_vec3 at)
{
    double with[CAPACITY], z = 0;
    covariances(k, (rm_vec2){at.x, at.y}, &k->solved, with);
    for (int i = 0; i < k->solved.count; i++)
        z += k->weights[i] * with[i];
    return z;
}

/* Entry (i, i) of the inverse of the matrix that has been factored: the squared norm of column i of the factor's. */
static double inverse_diagonal(const kriging *k, int i)
{
    double column[CAPACITY], squares = 0;
    for (int j = i; j < k->count; j++) {
        const double *row = k->factor + (ptrdiff_t)j * k->count;
        double sum = j == i;
        for (int m = i; m < j; m++)
            sum -= row[m] * column[m];
        column[j] = sum * (1 / row[j]);
        squares += column[j] * column[j];
    }
    return squares;
}

/* One step of maximum likelihood for the roughness, and of IRLS with a one-sided loss on the leave-one-out residuals:
 * what lies on the seabed, and the stereo's errors, can only raise a sample. */
static void reweight(kriging *k)
{
    double chi_squared = FIRST_WEIGHT, residuals[CAPACITY], sigmas[CAPACITY];
    float sizes[CAPACITY];
    for (int i = 0; i < k->count; i++) {
        double precision = inverse_diagonal(k, i);
        residuals[i] = k->weights[i] / precision;
        sigmas[i] = 1 / sqrt(precision);
        sizes[i] = (float)fabs(residuals[i] / sigmas[i]);
        chi_squared += k->weights[i] * k->samples[i].at.z;
    }
    double limit = PERCHED * rm_mad_sigma(sizes, k->count);
    for (int i = 0; i < k->count; i++) {
        sample *s = &k->samples[i];
        if (s->on_colony)
            s->outlier = NEIGHBOUR_GAIN * fmax(residuals[i], 0);
        else if (residuals[i] > limit * sigmas[i] && residuals[i] > 1)
            s->outlier = PERCHED_GAIN * residuals[i];
    }
    k->roughness = fmax(k->roughness * sqrt(chi_squared / (k->count + FIRST_WEIGHT)), MIN_ROUGHNESS);
}

static void keep_if_deepest(const kriging *k, rm_vec3 visible, sample deepest[CEILINGS])
{
    rm_vec3 at = in_cells(k, visible);
    sample *s = &deepest[(int)((atan2(at.y, at.x) / (2 * M_PI) + 1) * CEILINGS) % CEILINGS];
    double depth = predict(k, at) - at.z;
    if (depth > s->distance)
        *s = (sample){depth, {at.x, at.y, at.z - CEILING_GAP}, .sigma = CEILING_GAP};
}

/* Low ground beside a colony is often hidden where the flank that reaches down to it is not. Adds a sample under the
 * most deeply buried visible place of each sector. */
static void add_ceilings(const rm_reef_patch *patch, kriging *k)
{
    sample deepest[CEILINGS] = {0};
    for (int i = 0; i < patch->sample_count; i += 1 + patch->sample_count / CEILING_POINTS)
        keep_if_deepest(k, patch->sample[i], deepest);
    for (guint i = 0; k->clues->visible && i < k->clues->visible->len; i++)
        keep_if_deepest(k, g_array_index(k->clues->visible, rm_vec3, i), deepest);
    for (int i = 0; i < CEILINGS; i++)
        if (deepest[i].distance > 0)
            k->samples[k->count++] = deepest[i];
}

static bool krige(const rm_reef_patch *patch, kriging *k)
{
    k->roughness = FIRST_ROUGHNESS;
    for (int i = 0; i < k->count; i++)
        k->samples[i].outlier = k->samples[i].on_colony ? NEIGHBOUR_GAIN : 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (k->count < MIN_SAMPLES || !solve(k))
            return false;
        if (round + 1 < ROUNDS)
            reweight(k);
    }
    add_ceilings(patch, k);
    return solve(k);
}

/* Block kriging, with the colony's own points for the block. */
static double block_sigma(const rm_reef_patch *patch, const kriging *k)
{
    int count = MIN(patch->sample_count, BLOCK_POINTS);
    places block = {0};
    for (int i = 0; i < count; i++)
        add_place(&block, in_cells(k, patch->sample[i * patch->sample_count / count]));
    double variance = 0, with[CAPACITY] = {0}, solved[CAPACITY], row[CAPACITY];
    for (int i = 0; i < count; i++) {
        rm_vec2 at = {block.x[i], block.y[i]};
        covariances(k, at, &block, row);
        for (int j = 0; j < count; j++)
            variance += row[j] / (count * count);
        covariances(k, at, &k->solved, row);
        for (int j = 0; j < k->solved.count; j++)
            with[j] += row[j] / count;
    }
    memcpy(solved, with, sizeof with);
    rm_cholesky_solve(k->factor, solved, k->count);
    for (int j = 0; j < k->count; j++)
        variance -= with[j] * solved[j];
    return sqrt(fmax(variance, 0)) * k->cell;
}

void rm_colony_base_fit(const rm_reef_patch *patch, const rm_polygons *outline, rm_base_clues clues,
                        rm_colony_base *base)
{
    rm_vec2 low, high;
    rm_polygons_bounds(outline, &low, &high);
    g_autofree kriging *k = g_new0(kriging, 1);
    k->cell = patch->dsm->raster.cell;
    k->origin = (rm_vec3){(low.x + high.x) / 2, (low.y + high.y) / 2, INFINITY};
    for (int i = 0; i < patch->sample_count; i++)
        k->origin.z = fmin(k->origin.z, patch->sample[i].z);
    k->clues = &clues;
    gather(patch, outline, k);
    bool found = krige(patch, k);

    double half = 0.6 * fmax(high.x - low.x, high.y - low.y) + k->cell;
    *base = (rm_colony_base){.left = k->origin.x - half,
                             .bottom = k->origin.y - half,
                             .step = 2 * half / (RM_BASE_NODES - 1),
                             .sigma = found ? block_sigma(patch, k) : half / 2};
    for (int row = 0; row < RM_BASE_NODES; row++)
        for (int column = 0; column < RM_BASE_NODES; column++) {
            rm_vec3 node = {base->left + column * base->step, base->bottom + row * base->step, 0};
            base->z[row][column] = (float)(k->origin.z + (found ? predict(k, in_cells(k, node)) * k->cell : 0));
        }
}

double rm_colony_base_at(const rm_colony_base *base, double x, double y)
{
    const double last = RM_BASE_NODES - 1.001;
    return rm_plane_at(&(rm_plane){RM_BASE_NODES, RM_BASE_NODES, (float *)base->z},
                       (float)CLAMP((x - base->left) / base->step, 0, last),
                       (float)CLAMP((y - base->bottom) / base->step, 0, last));
}
