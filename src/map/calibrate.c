#include "map/calibrate.h"

#include "track/tune.h"
#include <stdio.h>

/* Tracking errors are shared along a track and between neighbours, so the sightings know less than their number
 * suggests. Beliefs are tightened by this factor to hold their own against them. */
static const double OVERCONFIDENCE = 5;
#define GAIN_FOR_RADIAL_TERMS TUNE("RGAIN", 0.01F) /* share of the cost */
static const double LEAST_READOUT = 0.003;         /* seconds; less is taken for noise */

rm_lens rm_calibrate_guess(int width, int height, double focal_hint)
{
    rm_lens housed = rm_lens_plain(RM_LENS_FLAT_PINHOLE, width, height, MAX(width, height) / 2.0);
    if (focal_hint > 0)
        housed.focal = focal_hint;
    /* Half way between a flat port's pincushion and a fisheye's barrel, so as to reach either. */
    rm_lens guess = rm_lens_plain(RM_LENS_RADIAL, width, height, rm_lens_sharpness(&housed));
    guess.k1 = 0.15;
    return guess;
}

static rm_lens_belief belief_for(const rm_lens *lens, bool centre, bool radial_terms, bool rolling)
{
    double side = MAX(lens->width, lens->height), off_centre = centre ? TUNE("CENTRE", 0.005F) * side : 0;
    rm_lens_belief belief = {.likely = {lens->focal, (lens->width - 1) / 2.0, (lens->height - 1) / 2.0, 0, 0, 0},
                             .slack = {0.2 * lens->focal, off_centre, off_centre, radial_terms ? 0.3 : 0,
                                       radial_terms ? 0.2 : 0, rolling ? 0.02 : 0}};
    for (int i = 0; i < RM_LENS_UNKNOWNS; i++)
        belief.slack[i] /= OVERCONFIDENCE;
    return belief;
}

/* Restates the lens in the model that needs the smallest radial terms for it. */
static void take_nearest_model(rm_lens *lens)
{
    rm_lens_model nearest = lens->model;
    double least = INFINITY;
    rm_lens other;
    for (rm_lens_model model = 0; model < RM_LENS_MODELS; model++) {
        double difference = rm_lens_convert(lens, model, false, &other);
        if (difference < least && rm_lens_convert(lens, model, true, &other) < 1) {
            least = difference;
            nearest = model;
        }
    }
    if (nearest != lens->model && isfinite(rm_lens_convert(lens, nearest, true, &other)))
        *lens = other;
}

static void show(const char *what, const rm_bundle *b, double cost)
{
    const rm_lens *l = &b->lens;
    if (TUNE("LOG", 0))
        fprintf(stderr,
                "%s views %d pts %d obs %d noise %.3f cost %.1f model %d f %.2f c %.2f %.2f k %.4f %.4f ro %.4f\n",
                what, b->view_count, b->point_count, b->sighting_count, b->noise, cost, l->model, l->focal, l->cx,
                l->cy, l->k1, l->k2, l->readout);
}

void rm_calibrate_roughly(rm_bundle *bundle)
{
    enum { MOST_ROUNDS = 4 };
    rm_bundle_review(bundle);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double noise = bundle->noise;
        bundle->belief = belief_for(&bundle->lens, true, true, false);
        double cost = rm_bundle_adjust(bundle, 8, 1e-3);
        take_nearest_model(&bundle->lens);
        rm_bundle_review(bundle);
        show("rough", bundle, cost);
        if (bundle->noise > 0.93 * noise)
            break;
    }
}

void rm_calibrate_choose(rm_bundle *bundle, bool rolling)
{
    enum { STEPS = 8 };
    const double enough = 2e-4, near_enough = 0.004 * MAX(bundle->lens.width, bundle->lens.height);
    rm_bundle_review(bundle);
    bundle->belief = belief_for(&bundle->lens, true, true, rolling);
    double least = rm_bundle_adjust(bundle, STEPS, enough);
    show("free", bundle, least);
    least *= 1 + GAIN_FOR_RADIAL_TERMS;
    g_autoptr(rm_bundle) free = rm_bundle_copy(bundle);
    for (rm_lens_model model = 0; model < RM_LENS_MODELS; model++) {
        rm_lens plain;
        if (rm_lens_convert(&free->lens, model, false, &plain) > near_enough)
            continue;
        g_autoptr(rm_bundle) trial = rm_bundle_copy(free);
        trial->lens = plain;
        trial->belief = belief_for(&plain, true, false, rolling);
        double cost = rm_bundle_adjust(trial, STEPS, enough);
        show("plain", trial, cost);
        if (cost < least) {
            rm_bundle beaten = *bundle;
            *bundle = *trial;
            *trial = beaten;
            least = cost;
        }
    }
    if (fabs(bundle->lens.readout) < LEAST_READOUT)
        bundle->lens.readout = bundle->belief.slack[RM_LENS_READOUT] = 0;
}
