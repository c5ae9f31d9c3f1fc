#include "colonies/intervals.h"

#include "colonies/shape/outline.h"

enum { BISECTIONS = 40, HYPOTHESES = 3 };

static const double Z_95 = 1.96, TAIL = 0.025;
/* If an outline holds several colonies, the largest has from half to all of its area: the mean and the standard
 * deviation of that uniform distribution. */
static const double LARGEST_PART = 0.75, LARGEST_PART_SIGMA = 0.144;
/* The probabilities are themselves uncertain, and alike for all colonies of a survey. */
static const double RISK_SIGMA = 0.5;
static const double POOR_PICTURE_SIGMA = 0.5; /* of a length, if all of the surface were coarse */

static double normal_cdf(double z)
{
    return erfc(-z / M_SQRT2) / 2;
}

/* A split normal distribution, with half its mass on each side. */
typedef struct {
    double probability, median, sigma_below, sigma_above;
} hypothesis;

static double mixture_quantile(const hypothesis mixture[HYPOTHESES], double share)
{
    double low = 0, high = 0;
    for (int k = 0; k < HYPOTHESES; k++)
        high = fmax(high, mixture[k].median + 2 * Z_95 * mixture[k].sigma_above);
    for (int i = 0; i < BISECTIONS; i++) {
        double x = (low + high) / 2, below = 0;
        for (const hypothesis *h = mixture; h < mixture + HYPOTHESES; h++)
            below += h->probability *
                     normal_cdf((x - h->median) / (1e-30 + (x < h->median ? h->sigma_below : h->sigma_above)));
        *(below < share ? &low : &high) = x;
    }
    return low;
}

/* The colony is as outlined, or `joined` with its neighbour, or the largest part of what was outlined. The size is a
 * length to the `power`. */
static void set_interval(rm_size *size, int power, double joined, rm_segmentation_risk risk, double scale_sigma)
{
    if (isnan(size->value)) {
        size->low = size->high = NAN;
        return;
    }
    double scale = power * scale_sigma * size->value, below = hypot(size->sigma_below, scale),
           above = hypot(size->sigma_above, scale);
    double part = pow(LARGEST_PART, power / 2.0) * size->value,
           spread = power / 2.0 * LARGEST_PART_SIGMA / LARGEST_PART * part;
    double fused = (1 - risk.fragment) * risk.fused;
    const hypothesis mixture[HYPOTHESES] = {
        {1 - risk.fragment - fused, size->value, below, above},
        {risk.fragment, fmax(joined, size->value), below, above},
        {fused, part, hypot(below, spread), hypot(above, spread)},
    };
    size->low = fmin(mixture_quantile(mixture, TAIL), size->value);
    size->high = fmax(mixture_quantile(mixture, 1 - TAIL), size->value);
}

static void widen(rm_size *size, double relative_sigma)
{
    size->sigma_below = hypot(size->sigma_below, relative_sigma * size->value);
    size->sigma_above = hypot(size->sigma_above, relative_sigma * size->value);
}

void rm_colony_allow_for_poor_picture(rm_colony *colony, double coarse_share)
{
    double sigma = POOR_PICTURE_SIGMA * coarse_share;
    widen(&colony->diameter, sigma);
    widen(&colony->width, sigma);
    widen(&colony->height, sigma);
    widen(&colony->planar_area, 2 * sigma);
    widen(&colony->live_area, 2 * sigma);
    colony->poor_picture = true;
    colony->shape = RM_SHAPE_NONE;
    colony->volume.value = colony->shape_volume = colony->surface_area.value = NAN;
    colony->ellipsoid.radii = (rm_vec3){NAN, NAN, NAN};
    colony->ellipsoid_volume = colony->ellipsoid_residual = NAN;
    colony->ellipsoidal = false;
}

void rm_colony_set_intervals(rm_colony *colony, const rm_colony *neighbour, double scale_sigma)
{
    const rm_colony *other = neighbour ? neighbour : &(rm_colony){0};
    rm_feret both = rm_outline_feret(&colony->outline, &other->outline);
    rm_segmentation_risk risk = colony->risk;
    set_interval(&colony->diameter, 1, both.length, risk, scale_sigma);
    set_interval(&colony->width, 1, both.width, risk, scale_sigma);
    set_interval(&colony->height, 1, other->height.value, risk, scale_sigma);
    set_interval(&colony->planar_area, 2, colony->planar_area.value + other->planar_area.value, risk, scale_sigma);
    set_interval(&colony->live_area, 2, colony->live_area.value + other->live_area.value, risk, scale_sigma);
    if (isnan(colony->dead_share)) /* what is labelled dead may all be alive */
        colony->live_area.high = fmax(colony->live_area.high, colony->planar_area.high);
    set_interval(&colony->surface_area, 2, colony->surface_area.value + other->surface_area.value, risk, scale_sigma);
    set_interval(&colony->volume, 3, colony->volume.value + other->volume.value, risk, scale_sigma);
}

void rm_count_errors_add(rm_count_errors *errors, const rm_colony *colony, double min_diameter)
{
    const rm_size *diameter = &colony->diameter;
    double margin = diameter->value - min_diameter;
    double other_side =
        normal_cdf(-fabs(margin) / (1e-30 + (margin < 0 ? diameter->sigma_above : diameter->sigma_below)));
    if (margin < 0) {
        errors->deficit += other_side * (1 - colony->risk.spurious);
        return;
    }
    errors->count++;
    /* Both fragments of a pair carry its risk. */
    errors->surplus += 1 - (1 - other_side) * (1 - colony->risk.spurious) * (1 - colony->risk.fragment / 2);
    errors->deficit += colony->risk.fused;
}

/* The errors are Poisson counts, whose means are uncertain too. */
void rm_count_interval(const rm_count_errors *errors, double unseen_share, int *low, int *high)
{
    double surplus = errors->surplus, deficit = errors->deficit + errors->count * unseen_share;
    double margin = Z_95 * sqrt(surplus + deficit + RISK_SIGMA * RISK_SIGMA * (surplus * surplus + deficit * deficit));
    double expected = errors->count - surplus + deficit;
    *low = (int)CLAMP(round(expected - margin), 0, errors->count);
    *high = (int)fmax(round(expected + margin), errors->count);
}
