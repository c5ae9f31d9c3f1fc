/* The later surface is the earlier moved by a shift t, with the colony also scaled by 1 + k about its foot. A pair of
 * points p, q has the residual n . (p + t + k (p - foot) - q), and pairs are chosen anew each iteration. */
#include "metrics/change/growth_icp.h"

#include "solve/levenberg_marquardt.h"

enum { SCALE = 3, UNKNOWNS, ITERATIONS = 6, MAX_PAIRS = 200, CANDIDATES = 16 };

static const double SHIFT_SIGMA = 1, MIN_SIGMA = 0.15; /* voxels: what registration may have left; of one pair */
static const double SCALE_SIGMA = 0.3;
static const double MAX_DISTANCE = 2.5;   /* voxels between a pair, at the end */
static const double FIRST_DISTANCE = 0.3; /* more than that at first, in radii */
static const double MIN_COSINE = 0.7;     /* between a pair's normals */
static const double MIN_MATCHED = 0.3;    /* of the colony's points */
static const double EFFECTIVE_PAIRS = 12; /* neighbouring pairs err alike, so a set says no more than this many */
static const double CAUCHY_SIGMAS = 2.4;
static const double SIGNIFICANT = 2.7, MIN_LOG_RATIO = 0.12; /* standard errors; of the volumes */

rm_icp_target rm_icp_target_new(const rm_surface *surface)
{
    rm_vec2 *places = g_new(rm_vec2, surface->count);
    for (int i = 0; i < surface->count; i++)
        places[i] = (rm_vec2){surface->position[i].x, surface->position[i].y};
    return (rm_icp_target){surface, places, rm_grid_knn_new(places, surface->count)};
}

void rm_icp_target_clear(rm_icp_target *target)
{
    rm_grid_knn_free(target->index);
    g_free(target->places);
}

typedef struct {
    const rm_surface *earlier;
    const rm_icp_target *later;
    rm_vec3 foot;
    double x[UNKNOWNS]; /* t, k */
} fitting;

static int closest_point(const rm_icp_target *target, rm_vec3 p, rm_vec3 normal, bool colony, double reach)
{
    int near[CANDIDATES], found = -1;
    int count = rm_grid_knn_find(target->index, (rm_vec2){p.x, p.y}, reach, CANDIDATES, near);
    for (int k = 0; k < count; k++) {
        double distance = rm_distance(rm_point_vec(target->surface->position[near[k]]), p);
        if (distance < reach && (colony || !target->surface->colony[near[k]]) &&
            rm_dot(normal, rm_point_vec(target->surface->normal[near[k]])) > MIN_COSINE) {
            reach = distance;
            found = near[k];
        }
    }
    return found;
}

/* The mean of two normals measures the gap truly on a curved surface, however the points are offset along it. Returns
 * the share of the points that found a partner. Coarse points were not measured, so they make no pair. */
static double add_pairs(const fitting *f, rm_list points, bool colony, double reach, rm_least_squares *equations)
{
    double jacobians[MAX_PAIRS][UNKNOWNS], residuals[MAX_PAIRS];
    float sizes[MAX_PAIRS];
    int count = 0, tried = MIN(points.count, MAX_PAIRS);
    for (int i = 0; i < tried; i++) {
        int point = points.items[(size_t)i * points.count / tried];
        rm_vec3 p = rm_point_vec(f->earlier->position[point]), n = rm_point_vec(f->earlier->normal[point]);
        rm_vec3 arm = rm_scale(rm_sub(p, f->foot), colony);
        p = rm_add(rm_add(p, (rm_vec3){f->x[0], f->x[1], f->x[2]}), rm_scale(arm, f->x[SCALE]));
        int other = closest_point(f->later, p, n, colony, reach);
        if (other < 0 || f->earlier->coarse[point] || f->later->surface->coarse[other])
            continue;
        n = rm_unit(rm_add(n, rm_point_vec(f->later->surface->normal[other])));
        memcpy(jacobians[count], (double[]){n.x, n.y, n.z, rm_dot(n, arm)}, sizeof *jacobians);
        residuals[count] = rm_dot(n, rm_sub(p, rm_point_vec(f->later->surface->position[other])));
        sizes[count] = (float)fabs(residuals[count]);
        count++;
    }
    double sigma = fmax(rm_mad_sigma(sizes, count), MIN_SIGMA * f->earlier->voxel_size);
    for (int i = 0; i < count; i++)
        rm_add_residual(equations, residuals[i], jacobians[i], rm_cauchy(CAUCHY_SIGMAS * sigma),
                        EFFECTIVE_PAIRS / (count + EFFECTIVE_PAIRS) / (sigma * sigma));
    return (double)count / MAX(tried, 1);
}

/* Under the middle of its bounding box. Returns the box's half width. */
static double find_foot(const rm_surface *surface, rm_list colony, rm_vec3 *foot)
{
    rm_vec3 low = {INFINITY, INFINITY, INFINITY}, high = rm_scale(low, -1);
    for (int i = 0; i < colony.count; i++) {
        rm_point p = surface->position[colony.items[i]];
        low = (rm_vec3){fmin(low.x, p.x), fmin(low.y, p.y), fmin(low.z, p.z)};
        high = (rm_vec3){fmax(high.x, p.x), fmax(high.y, p.y), 0};
    }
    *foot = (rm_vec3){(low.x + high.x) / 2, (low.y + high.y) / 2, low.z};
    return fmax(high.x - low.x, high.y - low.y) / 2;
}

rm_growth_fit rm_growth_fit_colony(const rm_surface *earlier, rm_list colony, rm_list ground,
                                   const rm_icp_target *later)
{
    if (!colony.count)
        return (rm_growth_fit){NAN, NAN};
    fitting f = {.earlier = earlier, .later = later};
    double radius = find_foot(earlier, colony, &f.foot), reach = MAX_DISTANCE * later->surface->voxel_size, matched = 0;
    rm_lm lm = {.equations.unknowns = UNKNOWNS,
                .state = f.x,
                .state_size = sizeof f.x,
                .max_iterations = ITERATIONS,
                .gauss_newton = true};
    int iteration = 0;
    do {
        for (int k = 0; k < UNKNOWNS; k++) {
            double jacobian[UNKNOWNS] = {0}, sigma = k == SCALE ? SCALE_SIGMA : SHIFT_SIGMA * earlier->voxel_size;
            jacobian[k] = 1;
            rm_add_residual(&lm.equations, f.x[k], jacobian, (rm_loss){0}, 1 / (sigma * sigma));
        }
        double wider = FIRST_DISTANCE * radius * fmax(0, 1 - iteration++ / (ITERATIONS - 2.0));
        matched = add_pairs(&f, colony, true, reach + wider, &lm.equations);
        add_pairs(&f, ground, false, reach, &lm.equations);
    } while (rm_lm_step(&lm));
    if (lm.failed || matched < MIN_MATCHED || f.x[SCALE] <= -1)
        return (rm_growth_fit){NAN, NAN};
    return (rm_growth_fit){3 * log1p(f.x[SCALE]),
                           fmax(MIN_LOG_RATIO, SIGNIFICANT * 3 * sqrt(rm_lm_variance(&lm, SCALE)))};
}
