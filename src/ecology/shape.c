#include "ecology/shape.h"

#include "base/quantile.h"
#include "ecology/ellipsoid.h"
#include "ecology/outline.h"
#include "geometry/hull.h"
#include "geometry/linear.h"

enum { MOST_SAMPLES = 500 };

static const double MASSIVE_TALLNESS = 0.85, BARREL_TALLNESS = 2;
static const double LEAST_SEEN = 0.2;   /* share of the surface, below which there is no volume */
static const double WELL_SEEN = 0.85;   /* above which the fitted body hardly matters */
static const double WORST_FIT = 0.25;   /* residual over radius */
static const double WIDEST_FIT = 1.8;   /* the fitted solid's width over the mapped one */
static const double FLAT_TOP = 0.8;     /* a barrel's radius near its top, over that of the whole */
static const double FOOT_CLEARANCE = 1; /* spacings; lower points may be ground under the colony's label */

const char *rm_shape_name(rm_shape shape)
{
    static const char *const names[] = {"", "surface", "ellipsoid", "dome", "table", "barrel", "hull"};
    return names[shape];
}

/* An even sample of the points, about `step` apart. */
typedef struct {
    rm_vec3 points[MOST_SAMPLES];
    int count;
    double step;
} sample;

static void draw_sample(const rm_sheet *sheet, sample *s)
{
    s->count = MIN(sheet->count, MOST_SAMPLES);
    s->step = sqrt(sheet->area / s->count);
    for (int i = 0; i < s->count; i++)
        s->points[i] = sheet->points[(size_t)i * sheet->count / s->count];
}

static double seabed_under(const rm_sheet *sheet, rm_vec3 place)
{
    return place.z - rm_seabed_clearance(sheet->seabed, place);
}

/* The half ellipsoid that stands on the seabed and just holds the points. */
static rm_ellipsoid fit_dome(const rm_sheet *sheet)
{
    rm_vec3 mean = {0}, low = {INFINITY, INFINITY, INFINITY}, high = rm_scale(low, -1);
    rm_mat3 scatter = {0};
    for (int i = 0; i < sheet->count; i++)
        mean = rm_add(mean, rm_scale(sheet->points[i], 1.0 / sheet->count));
    for (int i = 0; i < sheet->count; i++)
        rm_add_outer(&scatter, rm_sub(sheet->points[i], mean), rm_sub(sheet->points[i], mean), 1);
    double yaw = atan2(2 * scatter.row[0].y, scatter.row[0].x - scatter.row[1].y) / 2;
    rm_ellipsoid dome = {.axes = {{{cos(yaw), sin(yaw), 0}, {-sin(yaw), cos(yaw), 0}, {0, 0, 1}}}};
    for (int i = 0; i < sheet->count; i++) {
        rm_vec3 p = rm_apply(dome.axes, sheet->points[i]);
        low = (rm_vec3){MIN(low.x, p.x), MIN(low.y, p.y), MIN(low.z, p.z)};
        high = (rm_vec3){MAX(high.x, p.x), MAX(high.y, p.y), MAX(high.z, p.z)};
    }
    dome.centre = rm_apply_transposed(dome.axes, rm_scale(rm_add(low, high), 0.5));
    dome.centre.z = fmin(seabed_under(sheet, dome.centre), high.z - sheet->spacing);
    dome.radii = (rm_vec3){fmax(high.x - low.x, sheet->spacing) / 2, fmax(high.y - low.y, sheet->spacing) / 2,
                           high.z - dome.centre.z};
    return dome;
}

static void fit_ellipsoid(const sample *s, const rm_ellipsoid *dome, rm_growth growth, rm_colony *colony)
{
    rm_ellipsoid_habit habit = {growth == RM_GROWTH_BARREL ? BARREL_TALLNESS : MASSIVE_TALLNESS, dome->centre.z};
    if (!rm_ellipsoid_fit(s->points, s->count, habit, &colony->ellipsoid, &colony->ellipsoid_residual))
        return;
    colony->ellipsoid_volume = rm_ellipsoid_volume(&colony->ellipsoid);
    colony->ellipsoid_turn = rm_ellipsoid_turn(&colony->ellipsoid);
}

static bool ellipsoid_serves(const sample *s, const rm_sheet *sheet, const rm_ellipsoid *dome, const rm_colony *colony,
                             rm_solid *solid)
{
    double radius = cbrt(colony->ellipsoid_volume * 3 / (4 * M_PI)), reach = 0;
    if (!(colony->ellipsoid_residual < WORST_FIT * radius) ||
        !rm_solid_close(s->points, s->count, s->step, &colony->ellipsoid, sheet->seabed, solid))
        return false;
    for (int i = 0; i < RM_SOLID_SECTORS / 2; i++)
        reach = fmax(reach, rm_plan_distance(solid->rim[i], solid->rim[i + RM_SOLID_SECTORS / 2]) / 2);
    return reach < WIDEST_FIT * dome->radii.x;
}

/* How far out the top sixth of a colony reaches, as a share of the body's radius. */
static double top_width(const sample *s, const rm_ellipsoid *body, const rm_ellipsoid *dome)
{
    float reach[MOST_SAMPLES];
    int count = 0;
    for (int i = 0; i < s->count; i++) {
        rm_vec3 local = rm_ellipsoid_local(body, (rm_vec3){s->points[i].x, s->points[i].y, body->centre.z});
        if (s->points[i].z - dome->centre.z > dome->radii.z * 5 / 6)
            reach[count++] = (float)rm_norm(local);
    }
    return rm_quantile(reach, count, 0.6);
}

/* The plate is as thick as its points stray from a plane, leaving out those of the stalk. */
static rm_ellipsoid fit_table(const sample *s, const rm_ellipsoid *dome, double spacing)
{
    double plane[3] = {dome->centre.z + dome->radii.z, 0, 0};
    float above[MOST_SAMPLES];
    for (int round = 0; round < 6; round++) {
        double a[9] = {[4] = 1e-9, [8] = 1e-9}, b[3] = {0};
        for (int i = 0; i < s->count; i++) {
            rm_vec3 p = rm_apply(dome->axes, rm_sub(s->points[i], dome->centre));
            double miss = s->points[i].z - plane[0] - plane[1] * p.x - plane[2] * p.y;
            above[i] = (float)miss;
            rm_add_equation(a, b, 3, (double[]){1, p.x, p.y}, s->points[i].z, 1 / (1 + pow(miss / (2 * spacing), 2)));
        }
        if (rm_solve(a, b, 3))
            memcpy(plane, b, sizeof plane);
    }
    double top = rm_quantile(above, s->count, 0.9),
           thickness = fmax(top - rm_quantile(above, s->count, 0.15), 2 * spacing);
    rm_ellipsoid table = *dome;
    table.radii.z = thickness / 2;
    table.centre.z = plane[0] + top - thickness / 2;
    return table;
}

/* The hull of the colony and of the spot that it grows from. */
static double bush_volume(const sample *s, const rm_ellipsoid *dome)
{
    rm_vec3 points[MOST_SAMPLES + 1];
    memcpy(points, s->points, s->count * sizeof *points);
    points[s->count] = dome->centre;
    return rm_hull_volume(points, s->count + 1);
}

static void take_cylinder(rm_colony *colony, rm_shape shape, rm_ellipsoid body)
{
    colony->shape = shape;
    colony->body = body;
    colony->volume = colony->shape_volume = 1.5 * rm_ellipsoid_volume(&body);
}

/* For forms that are solid. Returns false if no body could be closed. */
static bool measure_solid(const sample *s, const rm_sheet *sheet, const rm_ellipsoid *dome, rm_growth growth,
                          rm_colony *colony, rm_solid *solid)
{
    bool round = ellipsoid_serves(s, sheet, dome, colony, solid);
    if (!round && !rm_solid_close(s->points, s->count, s->step, dome, sheet->seabed, solid))
        return false;
    colony->body = round ? colony->ellipsoid : *dome;
    colony->shape_volume = rm_ellipsoid_volume(&colony->body) / (round ? 1 : 2);
    colony->seen_share = 1 - solid->unseen_share;
    colony->shape = colony->seen_share > WELL_SEEN ? RM_SHAPE_SURFACE : round ? RM_SHAPE_ELLIPSOID : RM_SHAPE_DOME;
    colony->volume = solid->volume;
    if (growth == RM_GROWTH_BARREL && top_width(s, dome, dome) > FLAT_TOP) {
        rm_ellipsoid barrel = *dome;
        barrel.radii.z /= 2;
        barrel.centre.z += barrel.radii.z;
        take_cylinder(colony, RM_SHAPE_BARREL, barrel);
    }
    return true;
}

/* For plates, crusts and bushes, whose outline is known by now. */
static void measure_open(const sample *s, const rm_sheet *sheet, const rm_ellipsoid *dome, rm_growth growth,
                         rm_colony *colony)
{
    colony->seen_share = fmin(1, colony->planar_area / (M_PI * dome->radii.x * dome->radii.y));
    if (growth == RM_GROWTH_TABLE) {
        take_cylinder(colony, RM_SHAPE_TABLE, fit_table(s, dome, sheet->spacing));
    } else if (growth == RM_GROWTH_BRANCHING) {
        rm_solid envelope;
        if (rm_solid_close(s->points, s->count, s->step, dome, sheet->seabed, &envelope))
            colony->seen_share = 1 - envelope.unseen_share;
        colony->volume = colony->shape_volume = bush_volume(s, dome);
        colony->shape = RM_SHAPE_HULL;
    } else {
        double mean = 0;
        for (int i = 0; i < s->count; i++)
            mean += rm_seabed_clearance(sheet->seabed, s->points[i]) / s->count;
        colony->volume = mean > FOOT_CLEARANCE * sheet->spacing ? mean * colony->planar_area : NAN;
        colony->shape = RM_SHAPE_SURFACE;
    }
}

void rm_shape_measure(const rm_sheet *sheet, rm_growth growth, rm_colony *colony)
{
    rm_vec3 unknown = {NAN, NAN, NAN};
    colony->body = colony->ellipsoid = (rm_ellipsoid){.centre = unknown, .axes = rm_mat3_identity(), .radii = unknown};
    colony->ellipsoid_turn = unknown;
    colony->ellipsoid_volume = colony->ellipsoid_residual = colony->shape_volume = NAN;

    sample s;
    draw_sample(sheet, &s);
    rm_ellipsoid dome = fit_dome(sheet);
    fit_ellipsoid(&s, &dome, growth, colony);
    rm_solid solid;
    bool open = growth == RM_GROWTH_BRANCHING || growth == RM_GROWTH_TABLE || growth == RM_GROWTH_ENCRUSTING;
    bool closed = !open && measure_solid(&s, sheet, &dome, growth, colony, &solid);
    bool completed = closed && colony->seen_share >= LEAST_SEEN;
    rm_outline_measure(sheet->points, sheet->count, sheet->spacing, solid.rim, completed ? RM_SOLID_SECTORS : 0,
                       colony);
    if (!closed)
        measure_open(&s, sheet, &dome, growth, colony);

    double top = fmax(dome.centre.z + dome.radii.z, completed ? solid.top : -INFINITY);
    double bottom = fmin(seabed_under(sheet, colony->centre), top);
    colony->height = top - bottom;
    colony->centre.z = (top + bottom) / 2;
    colony->surface_area = colony->seen_share >= LEAST_SEEN ? sheet->area / colony->seen_share : NAN;
    if (colony->seen_share < LEAST_SEEN || isnan(colony->volume)) {
        colony->shape = RM_SHAPE_NONE;
        colony->volume = colony->shape_volume = NAN;
        colony->body.radii = unknown;
    }
}
