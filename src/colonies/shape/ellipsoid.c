#include "colonies/shape/ellipsoid.h"

#include "solve/levenberg_marquardt.h"

enum { UNKNOWNS = 9, MIN_POINTS = 12, ITERATIONS = 14, REFINE_ITERATIONS = 4 };

/* Fitting is done on points that are centred and have an RMS length of 1. */
static const double MIN_RADIUS = 0.15, MIN_LENGTH = 0.7, MAX_RADIUS = 5, MAX_RATIO = 6;
/* A colony's lumps correlate the residuals of neighbouring points, so this is their effective sample size. */
static const double EFFECTIVE_POINTS = 15;
static const double CAUCHY_SIGMAS = 2.385; /* 95% efficient for Gaussian noise */

/* The surface |shape (p - centre)| = 1, with `shape` symmetric. */
typedef struct {
    rm_vec3 centre;
    rm_mat3 shape;
} quadric;

static void decompose(rm_mat3 m, double values[3], rm_mat3 *vectors)
{
    double a[9], v[9];
    for (size_t i = 0; i < 3; i++) {
        a[3 * i] = m.row[i].x;
        a[3 * i + 1] = m.row[i].y;
        a[3 * i + 2] = m.row[i].z;
    }
    rm_symmetric_eigen(a, 3, values, v);
    for (size_t i = 0; i < 3; i++)
        vectors->row[i] = (rm_vec3){v[3 * i], v[3 * i + 1], v[3 * i + 2]};
}

/* `inverse_radii` rise. */
static bool is_sane(const double inverse_radii[3])
{
    return inverse_radii[0] > 1 / MAX_RADIUS && inverse_radii[2] < 1 / MIN_RADIUS &&
           inverse_radii[0] < 1 / MIN_LENGTH && inverse_radii[2] < MAX_RATIO * inverse_radii[0];
}

/* From the coefficients of algebraic_fit. */
static bool from_coefficients(const double u[UNKNOWNS], quadric *q)
{
    rm_mat3 a = {
        {{1 - u[0] - u[1], -u[2], -u[3]}, {-u[2], 1 - u[0] + 2 * u[1], -u[4]}, {-u[3], -u[4], 1 + 2 * u[0] - u[1]}}};
    rm_vec3 linear = {u[5], u[6], u[7]};
    double values[3];
    rm_mat3 vectors;
    decompose(a, values, &vectors);
    if (!(values[0] > 0))
        return false;
    *q = (quadric){0};
    for (int i = 0; i < 3; i++)
        q->centre = rm_add(q->centre, rm_scale(vectors.row[i], rm_dot(vectors.row[i], linear) / values[i]));
    double level = u[8] + rm_dot(q->centre, linear);
    for (int i = 0; i < 3; i++) {
        values[i] = sqrt(values[i] / level);
        rm_add_outer(&q->shape, vectors.row[i], vectors.row[i], values[i]);
    }
    return is_sane(values);
}

/* Least squares on the general quadric, with its trace fixed:
 *   xx + yy + zz = u0 (xx + yy - 2 zz) + u1 (xx + zz - 2 yy) + 2 (u2 xy + u3 xz + u4 yz + u5 x + u6 y + u7 z) + u8
 * With u0 to u4 at zero it is a sphere, so they are damped more and more until the answer is a sane ellipsoid. */
static bool algebraic_fit(const rm_vec3 *points, int count, quadric *q)
{
    double a[UNKNOWNS * UNKNOWNS] = {0}, b[UNKNOWNS] = {0};
    for (int i = 0; i < count; i++) {
        double x = points[i].x, y = points[i].y, z = points[i].z, xx = x * x, yy = y * y, zz = z * z;
        double row[] = {xx + yy - 2 * zz, xx + zz - 2 * yy, 2 * x * y, 2 * x * z, 2 * y * z, 2 * x, 2 * y, 2 * z, 1};
        rm_add_equation(a, b, UNKNOWNS, row, xx + yy + zz, 1.0 / count);
    }
    for (int power = -3; power <= 2; power++) {
        double damped[UNKNOWNS * UNKNOWNS], u[UNKNOWNS];
        memcpy(damped, a, sizeof a);
        memcpy(u, b, sizeof b);
        for (int i = 0; i < 5; i++)
            damped[i * UNKNOWNS + i] += pow(10, power);
        if (rm_solve(damped, u, UNKNOWNS) && from_coefficients(u, q))
            return true;
    }
    return false;
}

/* A point's signed distance, and its Jacobian by the centre and by the shape's xx, yy, zz, xy, xz, yz. The Jacobian is
 * taken on the surface: at the point itself it would favour ever larger ellipsoids. */
static inline double linearise(const quadric *q, rm_vec3 point, double jacobian[UNKNOWNS])
{
    rm_vec3 offset = rm_sub(point, q->centre), local = rm_apply(q->shape, offset);
    double length = rm_norm(local) + 1e-30;
    rm_vec3 u = rm_scale(local, 1 / length), gradient = rm_apply(q->shape, u);
    double steepness = rm_norm(gradient) + 1e-30;
    rm_vec3 n = rm_scale(gradient, 1 / steepness), f = rm_scale(offset, 1 / (length * steepness));
    double row[] = {-n.x,
                    -n.y,
                    -n.z,
                    u.x * f.x,
                    u.y * f.y,
                    u.z * f.z,
                    u.x * f.y + u.y * f.x,
                    u.x * f.z + u.z * f.x,
                    u.y * f.z + u.z * f.y};
    memcpy(jacobian, row, sizeof row);
    return (length - 1) / steepness;
}

/* An isotropic Gaussian on the shape's five deviatoric components. Two of them, a and b, make the logarithm of the
 * ratio of two axes 2 hypot(a, b) over the mean of the diagonal. */
static void add_prior(const quadric *q, rm_shape_prior prior, rm_least_squares *equations)
{
    const rm_vec3 *m = q->shape.row;
    double sigma = prior.log_axis_ratio / sqrt(8) * (m[0].x + m[1].y + m[2].z) / 3, half = 0.5 / sqrt(3);
    const struct {
        double residual, jacobian[UNKNOWNS];
    } components[] = {
        {(m[0].x - m[1].y) / 2, {[3] = 0.5, [4] = -0.5}},
        {m[0].y, {[6] = 1}},
        {m[0].z, {[7] = 1}},
        {m[1].z, {[8] = 1}},
        {half * (2 * m[2].z - m[0].x - m[1].y), {[3] = -half, [4] = -half, [5] = 2 * half}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(components) - prior.any_height; i++)
        rm_add_residual(equations, components[i].residual, components[i].jacobian, (rm_loss){0}, 1 / (sigma * sigma));
}

static bool step_quadric(void *state, const double *s)
{
    quadric *q = state;
    rm_mat3 change = {{{s[3], s[6], s[7]}, {s[6], s[4], s[8]}, {s[7], s[8], s[5]}}}, vectors;
    q->centre = rm_add(q->centre, (rm_vec3){s[0], s[1], s[2]});
    for (int i = 0; i < 3; i++)
        q->shape.row[i] = rm_add(q->shape.row[i], change.row[i]);
    double values[3];
    decompose(q->shape, values, &vectors);
    return is_sane(values);
}

/* Cauchy's loss, with its scale estimated afresh from each pass's residuals. */
static void refine(const rm_vec3 *points, int count, const rm_tangent_points *tangents, rm_shape_prior prior,
                   int iterations, quadric *q)
{
    g_autofree float *sizes = g_new(float, count);
    g_autofree double *distances = g_new(double, count), (*jacobians)[UNKNOWNS] = g_malloc_n(count, sizeof *jacobians);
    rm_lm lm = {.equations.unknowns = UNKNOWNS,
                .state = q,
                .state_size = sizeof *q,
                .update = step_quadric,
                .max_iterations = iterations,
                .gauss_newton = true};
    do {
        for (int i = 0; i < count; i++) {
            distances[i] = linearise(q, points[i], jacobians[i]);
            sizes[i] = (float)fabs(distances[i]);
        }
        double sigma = fmax(rm_mad_sigma(sizes, count), 1e-5);
        for (int i = 0; i < count; i++)
            rm_add_residual(&lm.equations, distances[i], jacobians[i], rm_cauchy(CAUCHY_SIGMAS * sigma),
                            EFFECTIVE_POINTS / count / (sigma * sigma));
        sigma = hypot(sigma, tangents->sigma);
        for (int i = 0; i < tangents->count; i++) {
            double jacobian[UNKNOWNS], distance = linearise(q, tangents->points[i], jacobian);
            rm_add_residual(&lm.equations, distance, jacobian, rm_cauchy(CAUCHY_SIGMAS * sigma),
                            tangents->weights[i] / (sigma * sigma));
        }
        add_prior(q, prior, &lm.equations);
    } while (rm_lm_step(&lm));
}

static rm_ellipsoid from_quadric(const quadric *q, rm_vec3 middle, double size)
{
    double values[3];
    rm_mat3 vectors;
    decompose(q->shape, values, &vectors);
    int up = 0;
    for (int i = 1; i < 3; i++)
        if (fabs(vectors.row[i].z) > fabs(vectors.row[up].z))
            up = i;
    int longer = up == 0 ? 1 : 0, shorter = 3 - up - longer;
    rm_vec3 x = rm_scale(vectors.row[longer], copysign(1, vectors.row[longer].x));
    rm_vec3 z = rm_scale(vectors.row[up], copysign(1, vectors.row[up].z));
    return (rm_ellipsoid){.centre = rm_add(middle, rm_scale(q->centre, size)),
                          .axes = {{x, rm_cross(z, x), z}},
                          .radii = {size / values[longer], size / values[shorter], size / values[up]}};
}

/* The points as they are fitted. */
typedef struct {
    rm_vec3 middle, *points;
    double size;
} scaling;

static void clear_scaling(scaling *s)
{
    g_free(s->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scaling, clear_scaling)

static rm_vec3 scaled(const scaling *s, rm_vec3 point)
{
    return rm_scale(rm_sub(point, s->middle), 1 / s->size);
}

static scaling scale_down(const rm_vec3 *points, int count)
{
    scaling s = {.points = g_new(rm_vec3, count)};
    for (int i = 0; i < count; i++)
        s.middle = rm_add(s.middle, rm_scale(points[i], 1.0 / count));
    for (int i = 0; i < count; i++)
        s.size += rm_dot(rm_sub(points[i], s.middle), rm_sub(points[i], s.middle));
    s.size = sqrt(s.size / count);
    for (int i = 0; i < count; i++)
        s.points[i] = scaled(&s, points[i]);
    return s;
}

static double residual_of(const rm_ellipsoid *fit, const rm_vec3 *points, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += pow(rm_ellipsoid_distance(fit, points[i]), 2);
    return sqrt(sum / count);
}

bool rm_ellipsoid_fit(const rm_vec3 *points, int count, rm_shape_prior prior, rm_ellipsoid *fit, double *residual)
{
    if (count < MIN_POINTS)
        return false;
    g_auto(scaling) s = scale_down(points, count);
    quadric q;
    if (!(s.size > 0) || !algebraic_fit(s.points, count, &q))
        return false;
    refine(s.points, count, &(rm_tangent_points){0}, prior, ITERATIONS, &q);
    *fit = from_quadric(&q, s.middle, s.size);
    *residual = residual_of(fit, points, count);
    return true;
}

void rm_ellipsoid_refit(const rm_vec3 *points, int count, const rm_tangent_points *tangents, rm_shape_prior prior,
                        rm_ellipsoid *fit, double *residual)
{
    g_auto(scaling) s = scale_down(points, count);
    rm_tangent_points scaled_tangents = *tangents;
    for (int i = 0; i < tangents->count; i++)
        scaled_tangents.points[i] = scaled(&s, tangents->points[i]);
    quadric q = {.centre = scaled(&s, fit->centre)};
    const double radii[] = {fit->radii.x, fit->radii.y, fit->radii.z};
    for (int i = 0; i < 3; i++)
        rm_add_outer(&q.shape, fit->axes.row[i], fit->axes.row[i], s.size / radii[i]);
    scaled_tangents.sigma /= s.size;
    refine(s.points, count, &scaled_tangents, prior, REFINE_ITERATIONS, &q);
    *fit = from_quadric(&q, s.middle, s.size);
    *residual = residual_of(fit, points, count);
}

static rm_vec3 over_radii(const rm_ellipsoid *ellipsoid, rm_vec3 v)
{
    return (rm_vec3){v.x / ellipsoid->radii.x, v.y / ellipsoid->radii.y, v.z / ellipsoid->radii.z};
}

rm_vec3 rm_ellipsoid_local(const rm_ellipsoid *ellipsoid, rm_vec3 point)
{
    return over_radii(ellipsoid, rm_apply(ellipsoid->axes, rm_sub(point, ellipsoid->centre)));
}

double rm_ellipsoid_distance(const rm_ellipsoid *ellipsoid, rm_vec3 point)
{
    rm_vec3 local = rm_ellipsoid_local(ellipsoid, point);
    double length = rm_norm(local);
    return length > 0 ? (length - 1) * length / rm_norm(over_radii(ellipsoid, local)) : -ellipsoid->radii.y;
}

double rm_ellipsoid_exit(const rm_ellipsoid *ellipsoid, rm_vec3 from, rm_vec3 direction)
{
    rm_vec3 p = rm_ellipsoid_local(ellipsoid, from), d = over_radii(ellipsoid, rm_apply(ellipsoid->axes, direction));
    double along = rm_dot(p, d), square = rm_dot(d, d);
    return (sqrt(along * along + square * (1 - rm_dot(p, p))) - along) / square;
}

bool rm_ellipsoid_column(const rm_ellipsoid *ellipsoid, rm_vec2 place, double *bottom, double *top)
{
    rm_vec3 p = rm_ellipsoid_local(ellipsoid, (rm_vec3){place.x, place.y, ellipsoid->centre.z});
    rm_vec3 up = over_radii(ellipsoid, rm_apply(ellipsoid->axes, (rm_vec3){0, 0, 1}));
    double along = rm_dot(p, up), square = rm_dot(up, up), discriminant = along * along + square * (1 - rm_dot(p, p));
    *bottom = ellipsoid->centre.z - (along + sqrt(fmax(discriminant, 0))) / square;
    *top = ellipsoid->centre.z - (along - sqrt(fmax(discriminant, 0))) / square;
    return discriminant > 0;
}

double rm_ellipsoid_volume(const rm_ellipsoid *ellipsoid)
{
    return 4.0 / 3 * M_PI * ellipsoid->radii.x * ellipsoid->radii.y * ellipsoid->radii.z;
}

rm_vec3 rm_ellipsoid_euler_angles(const rm_ellipsoid *ellipsoid)
{
    const rm_vec3 *axis = ellipsoid->axes.row;
    rm_vec3 angles = {atan2(axis[0].y, axis[0].x), -asin(CLAMP(axis[0].z, -1, 1)), atan2(axis[1].z, axis[2].z)};
    return rm_scale(angles, 180 / M_PI);
}
