#include "ecology/seabed.h"

#include "base/quantile.h"
#include "geometry/linear.h"

enum { BINS = 21, MOST_SAMPLES = 72, LEAST_SAMPLES = 4 };

/* In spacings: the ground's relief, the distance over which it changes, and the error of a sample. */
static const double RELIEF = 6, RELIEF_LENGTH = 22, NOISE = 0.8;
static const double SLOPE_SPREAD = 0.4;
static const double SPAN = 1.5;       /* of the grid to each side, in radii */
static const double LEAST_UP = 0.5;   /* steeper facets are walls, or a colony's flank under another label */
static const double HIGH_SPREADS = 2; /* a sample this far above what the others foretell is on something */

typedef struct {
    rm_vec3 at; /* from the centre, in spacings */
    double weight;
} sample;

static int by_distance(const void *first, const void *second)
{
    const sample *a = first, *b = second;
    double difference = rm_plan_distance(a->at, (rm_vec3){0}) - rm_plan_distance(b->at, (rm_vec3){0});
    return (difference > 0) - (difference < 0);
}

/* The mean ground of each bin, nearest first. */
static int gather(const rm_facets *facets, const uint8_t *ground, rm_vec3 centre, double radius, sample *samples)
{
    double spacing = facets->surface->spacing, bin = fmax(radius / 2.7, facets->mean->spacing);
    g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(int));
    rm_list near = rm_facets_near(facets, centre, bin * (BINS - 1) / 2, scratch);
    for (int k = 0; k < near.count; k++) {
        int facet = near.items[k];
        if (!ground[facet] || facets->mean->normal[facet].z < LEAST_UP)
            continue;
        rm_vec3 offset = rm_sub(rm_facet_position(facets, facet), centre);
        sample *s = &samples[(int)(offset.y / bin + BINS / 2.0) * BINS + (int)(offset.x / bin + BINS / 2.0)];
        double weight = facets->area[facet] / (spacing * spacing);
        s->at = rm_add(s->at, rm_scale(offset, weight / spacing));
        s->weight += weight;
    }
    int count = 0;
    for (int i = 0; i < BINS * BINS; i++)
        if (samples[i].weight > 2)
            samples[count++] = (sample){rm_scale(samples[i].at, 1 / samples[i].weight), samples[i].weight};
    qsort(samples, count, sizeof *samples, by_distance);
    return MIN(count, MOST_SAMPLES);
}

/* Matern 3/2, on top of an unknown plane. */
static double covariance(rm_vec3 a, rm_vec3 b)
{
    double apart = sqrt(3) * rm_plan_distance(a, b) / RELIEF_LENGTH;
    return RELIEF * RELIEF * (4 + (1 + apart) * expf((float)-apart)) +
           SLOPE_SPREAD * SLOPE_SPREAD * (a.x * b.x + a.y * b.y);
}

/* The weights w such that the height at p is `level` plus the sum of w covariance(p, sample). */
static bool krige(const sample *samples, int count, double level, double *weights)
{
    g_autofree double *prior = g_new(double, (size_t)count *count), *factor = g_new(double, (size_t)count *count);
    double noise[MOST_SAMPLES];
    for (int i = 0; i < count; i++) {
        noise[i] = NOISE * NOISE;
        for (int j = 0; j <= i; j++)
            prior[i * count + j] = covariance(samples[i].at, samples[j].at);
    }
    for (int round = 0; round < 3; round++) {
        memcpy(factor, prior, sizeof *prior * count * count);
        for (int i = 0; i < count; i++) {
            factor[i * count + i] += noise[i];
            weights[i] = samples[i].at.z - level;
        }
        if (!rm_solve(factor, weights, count))
            return false;
        for (int i = 0; i < count; i++) {
            double above = HIGH_SPREADS * fmax(0, weights[i] * noise[i]);
            noise[i] = NOISE * NOISE + above * above;
        }
    }
    return true;
}

bool rm_seabed_fit(const rm_facets *facets, const uint8_t *ground, rm_vec3 centre, double radius, rm_seabed *seabed)
{
    sample samples[BINS * BINS] = {0};
    int count = gather(facets, ground, centre, radius, samples);
    float heights[MOST_SAMPLES];
    for (int i = 0; i < count; i++)
        heights[i] = (float)samples[i].at.z;
    double weights[MOST_SAMPLES], level = rm_quantile(heights, count, 0.5), spacing = facets->surface->spacing;
    bool found = count >= LEAST_SAMPLES && krige(samples, count, level, weights);

    double half = SPAN * fmax(radius, facets->mean->spacing);
    *seabed = (rm_seabed){.left = centre.x - half, .bottom = centre.y - half, .step = 2 * half / (RM_SEABED_NODES - 1)};
    for (int row = 0; row < RM_SEABED_NODES; row++)
        for (int column = 0; column < RM_SEABED_NODES; column++) {
            rm_vec3 node = {(column * seabed->step - half) / spacing, (row * seabed->step - half) / spacing, 0};
            double z = found ? level : 0;
            for (int i = 0; found && i < count; i++)
                z += weights[i] * covariance(node, samples[i].at);
            seabed->z[row][column] = (float)(centre.z + z * spacing);
        }
    return found;
}

double rm_seabed_clearance(const rm_seabed *seabed, rm_vec3 point)
{
    double last = RM_SEABED_NODES - 1.001;
    double x = CLAMP((point.x - seabed->left) / seabed->step, 0, last);
    double y = CLAMP((point.y - seabed->bottom) / seabed->step, 0, last);
    const float *near = &seabed->z[(int)y][(int)x], *far = &seabed->z[(int)y + 1][(int)x];
    double right = x - (int)x, south = near[0] + right * (near[1] - near[0]),
           north = far[0] + right * (far[1] - far[0]);
    return point.z - (south + (y - (int)y) * (north - south));
}
