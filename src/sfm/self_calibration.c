#include "sfm/self_calibration.h"

enum { POINTS_A_VIEW = 40, MIN_POINTS = 500 }; /* that the models are compared on */

/* Tracking errors are correlated along a track and between neighbours, so the observations hold less information than
 * their number suggests. Priors are tightened by this factor to hold their own against them. */
static const double OVERCONFIDENCE = 5;
static const double GAIN_FOR_RADIAL_TERMS = 0.01; /* share of the cost */
static const double GAIN_FOR_OFF_CENTRE = 0.03;
static const double COST_TOLERANCE = 1e-3;

rm_lens rm_calibrate_guess(int width, int height, double focal_hint)
{
    return rm_lens_ideal(RM_LENS_FLAT_PINHOLE, width, height, focal_hint > 0 ? focal_hint : MAX(width, height) / 2.0);
}

static rm_lens_prior prior_for(const rm_lens *lens, bool radial_terms, rm_calibration kind)
{
    double off_centre = (kind == RM_CALIBRATE_VIDEO ? 0.015 : 0.002) * MAX(lens->width, lens->height);
    rm_lens_prior lens_prior = {.mean = {lens->focal, (lens->width - 1) / 2.0, (lens->height - 1) / 2.0, 0, 0, 0},
                                .sigma = {0.5 * lens->focal, off_centre, off_centre, radial_terms ? 0.3 : 0,
                                          radial_terms ? 0.2 : 0, kind == RM_CALIBRATE_VIDEO ? 0.02 : 0}};
    for (int i = 0; i < RM_LENS_PARAMETERS; i++)
        lens_prior.sigma[i] /= OVERCONFIDENCE;
    return lens_prior;
}

rm_lens_prior rm_calibrate_widest_prior(const rm_lens *lens)
{
    rm_lens_prior prior = prior_for(lens, true, RM_CALIBRATE_STILLS);
    prior.sigma[RM_LENS_CX] = prior.sigma[RM_LENS_CY] = 0.05 * MAX(lens->width, lens->height) / OVERCONFIDENCE;
    return prior;
}

/* Adjusts a copy of `from` with another lens, and puts it in `best` if it costs less than `*to_beat`. */
static void try_lens(const rm_bundle *from, const rm_lens *lens, bool radial_terms, rm_calibration kind,
                     rm_bundle *best, double *to_beat)
{
    g_autoptr(rm_bundle) trial = rm_bundle_copy(from);
    trial->lens = *lens;
    trial->lens_prior = prior_for(lens, radial_terms, kind);
    double cost = rm_bundle_adjust_graduated(trial, radial_terms ? 12 : 5, COST_TOLERANCE);
    if (cost < *to_beat) {
        rm_bundle worse = *best;
        *best = *trial;
        *trial = worse;
        *to_beat = cost;
    }
}

static void choose_model(rm_bundle *bundle, rm_calibration kind, double max_difference)
{
    rm_bundle_subsample(bundle, MIN_POINTS + POINTS_A_VIEW * bundle->view_count);
    g_autoptr(rm_bundle) before = rm_bundle_copy(bundle);
    double cost = INFINITY;
    for (rm_lens_model model = 0; model < RM_LENS_MODELS; model++) {
        rm_lens plain;
        if (rm_lens_convert(&before->lens, model, false, &plain) < max_difference || model == before->lens.model)
            try_lens(before, &plain, false, kind, bundle, &cost);
    }
    /* A few keyframes can be bent to fit almost any curve. */
    cost /= 1 + GAIN_FOR_RADIAL_TERMS * (kind == RM_CALIBRATE_EARLY ? 3 : 1);
    const rm_bundle *from = before->lens.k1 != 0 ? before : bundle;
    try_lens(from, &from->lens, true, kind, bundle, &cost);
    /* If no physical model will do, the plain radial one may need less bending. */
    rm_lens radial;
    if (bundle->lens.k1 != 0 && bundle->lens.model != RM_LENS_RADIAL &&
        rm_lens_convert(&bundle->lens, RM_LENS_RADIAL, true, &radial) < max_difference)
        try_lens(bundle, &radial, true, kind, bundle, &cost);
}

/* Whether some photos are turned about the optical axis against the others, as those of a swim out and back are. */
static bool rolls(const rm_bundle *bundle)
{
    rm_vec3 across = {0}, down = {0};
    RM_EACH_OF (const rm_bundle_view, view, bundle->views, bundle->view_count) {
        across = rm_add(across, view->camera.rotation.row[0]);
        down = rm_add(down, view->camera.rotation.row[1]);
    }
    return fmax(rm_norm(across), rm_norm(down)) < 0.7 * bundle->view_count;
}

/* Photos that all face one way hardly show the principal point, so it is then held near the middle unless they clearly
 * put it elsewhere, as cropped ones can. */
static void try_off_centre(rm_bundle *bundle)
{
    g_autoptr(rm_bundle) trial = rm_bundle_copy(bundle);
    trial->lens_prior = rm_calibrate_widest_prior(&bundle->lens);
    if (bundle->lens.k1 == 0)
        trial->lens_prior.sigma[RM_LENS_K1] = trial->lens_prior.sigma[RM_LENS_K2] = 0;
    rm_bundle_subsample(bundle, MIN_POINTS + POINTS_A_VIEW * bundle->view_count);
    rm_bundle_subsample(trial, MIN_POINTS + POINTS_A_VIEW * bundle->view_count);
    if (rolls(bundle) || rm_bundle_adjust(trial, 8, COST_TOLERANCE) <
                             rm_bundle_adjust(bundle, 2, COST_TOLERANCE) / (1 + GAIN_FOR_OFF_CENTRE)) {
        rm_bundle centred = *bundle;
        *bundle = *trial;
        *trial = centred;
        rm_bundle_adjust(bundle, 8, COST_TOLERANCE / 10);
    }
    rm_bundle_triangulate_filter(bundle, true);
}

/* The fall in the bundle's cost that is worth this value of chi-square. */
static double cost_of_chi_square(const rm_bundle *bundle, double chi_square)
{
    return chi_square * pow(OVERCONFIDENCE * bundle->noise, 2);
}

/* A likelihood-ratio test, since a false readout of 2 ms can bend a turn, and a short, steady swim may show 5 by
 * chance. */
static void drop_insignificant_readout(rm_bundle *bundle)
{
    if (bundle->lens.readout == 0)
        return;
    const double margin = cost_of_chi_square(bundle, 3.84); /* one free parameter, at 5% */
    g_autoptr(rm_bundle) rolling = rm_bundle_copy(bundle);
    rm_bundle_subsample(rolling, MIN_POINTS + POINTS_A_VIEW * bundle->view_count);
    g_autoptr(rm_bundle) global = rm_bundle_copy(rolling);
    global->lens.readout = global->lens_prior.sigma[RM_LENS_READOUT] = 0;
    if (rm_bundle_cost(global) < rm_bundle_cost(rolling) + margin ||
        rm_bundle_adjust(global, 4, COST_TOLERANCE) < rm_bundle_adjust(rolling, 2, COST_TOLERANCE) + margin)
        bundle->lens.readout = bundle->lens_prior.sigma[RM_LENS_READOUT] = 0;
}

void rm_calibrate(rm_bundle *bundle, rm_calibration kind)
{
    enum { MAX_ROUNDS = 3, FEW_VIEWS = 20 };
    double side = MAX(bundle->lens.width, bundle->lens.height);
    rm_bundle_triangulate_filter(bundle, true);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double noise = bundle->noise;
        choose_model(bundle, kind, (bundle->view_count < FEW_VIEWS ? 0.1 : 0.004) * side);
        rm_bundle_triangulate_filter(bundle, true);
        if (bundle->noise > 0.85 * noise)
            break;
    }
    if (kind == RM_CALIBRATE_STILLS)
        try_off_centre(bundle);
    drop_insignificant_readout(bundle);
}

void rm_calibrate_readout(rm_bundle *bundle, bool rolling)
{
    bundle->lens_prior = (rm_lens_prior){0};
    if (rolling)
        bundle->lens_prior.sigma[RM_LENS_READOUT] =
            prior_for(&bundle->lens, false, RM_CALIBRATE_VIDEO).sigma[RM_LENS_READOUT];
    rm_bundle_adjust_graduated(bundle, 4, COST_TOLERANCE);
    rm_bundle_triangulate_filter(bundle, true);
    drop_insignificant_readout(bundle);
}

bool rm_calibrate_is_better(const rm_bundle *bundle, const rm_bundle *other)
{
    const double chi_square = 11.3; /* that three free parameters gain by chance once in a hundred times */
    rm_bundle *copies[] = {rm_bundle_copy(bundle), rm_bundle_copy(other)};
    double costs[2];
    for (int k = 0; k < 2; k++) { /* on the same points, with the same weights */
        copies[k]->noise = bundle->noise;
        copies[k]->lens_prior = (rm_lens_prior){0};
        for (int i = 0; i < bundle->point_count; i++) {
            copies[k]->points[i].weight = fmin(bundle->points[i].weight, other->points[i].weight);
            if (isinf(bundle->points[i].point.rel_sigma + other->points[i].point.rel_sigma))
                copies[k]->points[i].point.rel_sigma = INFINITY;
        }
        costs[k] = rm_bundle_adjust(copies[k], 4, COST_TOLERANCE / 10);
        rm_bundle_free(copies[k]);
    }
    return costs[1] - costs[0] > cost_of_chi_square(bundle, chi_square);
}
