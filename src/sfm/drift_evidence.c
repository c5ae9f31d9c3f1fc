#include "sfm/drift_evidence.h"

#include "base/quantile.h"
#include "sfm/global_ba.h"
#include "sfm/gravity_align.h"

/* The least noise that is assumed: of a diver's speed and altitude, relative; and of a tape's heading, in radians. */
static const double MIN_SWIM_NOISE = 0.05, MIN_TAPE_NOISE = 0.03;
static const double MAD_TO_SIGMA = 1.48;

/* The mean of `width` nodes from `first`, less that of as many before it. */
static rm_drift_weights step_at(const rm_drift *drift, int first, int width)
{
    rm_drift_weights step = {0};
    int before = MIN(width, first), after = MIN(width, drift->count - first);
    for (int i = first - before; i < first + after; i++)
        step.weight[i] = i < first ? -1.0 / before : 1.0 / after;
    return step;
}

/* Of those that are numbers; NaN unless most are. */
static double median_of(const double *values, int count, bool absolute)
{
    g_autofree float *known = g_new(float, count + 1);
    size_t found = 0;
    for (int i = 0; i < count; i++)
        if (isfinite(values[i]))
            known[found++] = (float)(absolute ? fabs(values[i]) : values[i]);
    return 2 * found > (size_t)count ? rm_quantile(known, found, 0.5) : NAN;
}

static const rm_map_frame *frame_of(const rm_drift *drift, const rm_map *map, int node)
{
    return rm_map_frame_at(map, drift->nodes[node].frame);
}

/* Whether the camera was tracked from the node before to this one. */
static bool follows(const rm_drift *drift, const rm_map *map, int node)
{
    const rm_map_frame *a = frame_of(drift, map, node - 1), *b = frame_of(drift, map, node);
    return a->clip == b->clip && a->segment == b->segment;
}

void rm_drift_check_gyro(rm_drift *drift, const rm_map *map)
{
    /* The gyro's own error: a multiple of the usual disagreement, and a share of the turn for its clock and gain. */
    const double usual_multiple = 4, turn_share = 0.15;
    double residual[RM_DRIFT_NODES] = {NAN}, turn[RM_DRIFT_NODES] = {0};
    for (int i = 1; i < drift->count; i++) {
        const rm_map_frame *a = frame_of(drift, map, i - 1), *b = frame_of(drift, map, i);
        rm_mat3 visual = rm_multiply(b->cam_from_world.rotation, rm_transpose(a->cam_from_world.rotation));
        rm_mat3 inertial = rm_multiply(b->attitude.cam_from_start, rm_transpose(a->attitude.cam_from_start));
        bool known = a->attitude.has_turn && b->attitude.has_turn && follows(drift, map, i);
        residual[i] = known ? rm_norm(rm_so3_log(rm_multiply(visual, rm_transpose(inertial)))) : NAN;
        turn[i] = rm_norm(rm_so3_log(visual));
    }
    double usual = median_of(residual, drift->count, true);
    for (int i = 1; i < drift->count; i++) {
        rm_drift_weights step = step_at(drift, i, 1);
        double excess = residual[i] - usual_multiple * usual - turn_share * turn[i];
        if (excess > 0)
            rm_drift_widen(drift, &step, excess * excess);
    }
}

/* The log of the speed on the way to each node. NaN where the diver turns, and so slows down. */
static void log_speeds(const rm_drift *drift, const rm_map *map, double speeds[RM_DRIFT_NODES])
{
    const double turning = 0.25; /* radians a second, or a still */
    speeds[0] = NAN;
    for (int i = 1; i < drift->count; i++) {
        const rm_map_frame *a = frame_of(drift, map, i - 1), *b = frame_of(drift, map, i);
        double seconds = map->stills ? (double)(b - a) : b->time - a->time;
        double turn = rm_angle(a->cam_from_world.rotation.row[0], b->cam_from_world.rotation.row[0]);
        speeds[i] = follows(drift, map, i) && turn < turning * seconds
                        ? log(rm_distance(drift->nodes[i].camera, drift->nodes[i - 1].camera) / seconds)
                        : NAN;
    }
}

/* The step in a series at each node, between the medians of `width` nodes either side. Returns the steps' noise. */
static double steps_of(const double *series, int count, int width, double steps[RM_DRIFT_NODES])
{
    steps[0] = NAN;
    for (int i = 1; i < count; i++)
        steps[i] = median_of(series + i, MIN(width, count - i), false) -
                   median_of(series + MAX(i - width, 0), MIN(width, i), false);
    double deviations[RM_DRIFT_NODES] = {0};
    int known = 0;
    for (int i = 0; i < count; i++)
        if (isfinite(steps[i]))
            deviations[known++] = steps[i];
    double trend = median_of(deviations, known, false); /* a steady one is not noise */
    for (int i = 0; i < known; i++)
        deviations[i] -= trend;
    return fmax(MAD_TO_SIGMA * median_of(deviations, known, true), MIN_SWIM_NOISE);
}

enum { KINDS = 2, NARROWEST_STEP = 4 /* nodes on each side */ };

/* The logs of altitude and of speed at each node, and their steps over one width. */
typedef struct {
    double series[KINDS][RM_DRIFT_NODES], steps[KINDS][RM_DRIFT_NODES], noise[KINDS];
} swim;

static swim swim_of(const rm_drift *drift, const rm_map *map, int part)
{
    swim s = {0};
    rm_vec3 cameras[RM_DRIFT_NODES];
    for (int i = 0; i < drift->count; i++)
        cameras[i] = drift->nodes[i].camera;
    g_autofree float *altitudes = rm_map_altitudes(map, part, cameras, drift->count);
    for (int i = 0; i < drift->count; i++)
        s.series[0][i] = logf(altitudes[i]);
    log_speeds(drift, map, s.series[1]);
    return s;
}

static void measure_steps(swim *s, int count, int width)
{
    for (int kind = 0; kind < KINDS; kind++)
        s->noise[kind] = steps_of(s->series[kind], count, width, s->steps[kind]);
}

/* Of a step in scale at a node, given its prior variance. NaN unless both speed and altitude are known there. */
static double posterior_of_step(const swim *s, int node, double variance)
{
    rm_drift_evidence evidence[KINDS];
    for (int kind = 0; kind < KINDS; kind++)
        evidence[kind] = (rm_drift_evidence){s->steps[kind][node], s->noise[kind]};
    return isfinite(evidence[0].value + evidence[1].value) ? rm_drift_posterior(variance, evidence, KINDS) : NAN;
}

/* The mean of two passes is as uncertain as half of their difference, which is the correction that each got. A steady
 * creep is no such error: it runs one way on the way out, and the other on the way back. Where one pass slipped
 * grossly and the other mended it, the swim runs on without a step, which bounds what is left. */
void rm_drift_check_passes(rm_drift *drift, const rm_map *open, const rm_map *closed, int part)
{
    double correction[RM_DRIFT_NODES], distance[RM_DRIFT_NODES] = {0}, creep[RM_DRIFT_NODES] = {NAN};
    for (int i = 0; i < drift->count; i++) {
        correction[i] = log(rm_map_local_scale_change(open, closed, drift->nodes[i].frame));
        if (!i)
            continue;
        distance[i] = rm_distance(drift->nodes[i].camera, drift->nodes[i - 1].camera);
        bool rigid = follows(drift, open, i) && frame_of(drift, open, i)->part == frame_of(drift, open, i - 1)->part;
        creep[i] = rigid ? (correction[i] - correction[i - 1]) / distance[i] : NAN;
    }
    double usual = median_of(creep, drift->count, false);
    swim s = swim_of(drift, closed, part);
    measure_steps(&s, drift->count, NARROWEST_STEP);
    for (int i = 1; i < drift->count && !closed->stills; i++) {
        rm_drift_weights step = step_at(drift, i, 1);
        double excess = pow((creep[i] - usual) * distance[i], 2) - rm_drift_covariance(drift, &step, &step);
        if (excess > 0)
            rm_drift_widen(drift, &step, fmin(excess, posterior_of_step(&s, i, excess)));
    }
}

/* Over each width in turn. Neighbours share their evidence, so only the peaks count. */
void rm_drift_check_swim(rm_drift *drift, const rm_map *map, int part)
{
    swim s = swim_of(drift, map, part);
    for (int width = NARROWEST_STEP; 2 * width <= drift->count; width *= 3) {
        double posterior[RM_DRIFT_NODES];
        measure_steps(&s, drift->count, width);
        for (int i = 1; i < drift->count; i++) {
            rm_drift_weights step = step_at(drift, i, width);
            posterior[i] = fmax(posterior_of_step(&s, i, rm_drift_covariance(drift, &step, &step)), 0);
        }
        for (int i = 1; i < drift->count; i++) {
            bool peak = true;
            for (int k = MAX(i - width / 2, 1); k < MIN(i + width / 2 + 1, drift->count); k++)
                peak &= posterior[k] <= posterior[i];
            rm_drift_weights step = step_at(drift, i, width);
            double own = rm_drift_covariance(drift, &step, &step);
            if (peak && posterior[i] > 2 * own)
                rm_drift_widen(drift, &step, posterior[i] - own);
        }
    }
}

void rm_drift_check_tape(rm_drift *drift, const rm_vec2 *tape, int count)
{
    enum { ARM = 3 }; /* corners either side of a kink */
    if (count <= 2 * ARM)
        return;
    g_autofree double *kinks = g_new0(double, count);
    for (int k = ARM; k + ARM < count; k++)
        kinks[k] = atan2(tape[k + ARM].y - tape[k].y, tape[k + ARM].x - tape[k].x) -
                   atan2(tape[k].y - tape[k - ARM].y, tape[k].x - tape[k - ARM].x);
    double noise = fmax(MAD_TO_SIGMA * median_of(kinks + ARM, count - 2 * ARM, true), MIN_TAPE_NOISE);
    for (int k = ARM; k + ARM < count; k++) {
        rm_drift_weights step = {0};
        int sides[2] = {0, 0};
        for (int i = 0; i < drift->count; i++) {
            double x = drift->nodes[i].place.x;
            step.weight[i] = x < tape[k - ARM].x || x > tape[k + ARM].x ? 0 : x < tape[k].x ? -1 : 1;
            sides[step.weight[i] > 0] += step.weight[i] != 0;
        }
        if (!sides[0] || !sides[1])
            continue;
        for (int i = 0; i < drift->count; i++)
            step.weight[i] /= sides[step.weight[i] > 0];
        double own = rm_drift_covariance(drift, &step, &step);
        double excess = rm_drift_posterior(own, &(rm_drift_evidence){kinks[k], noise}, 1) - own;
        if (excess > own)
            rm_drift_widen(drift, &step, excess);
    }
}
