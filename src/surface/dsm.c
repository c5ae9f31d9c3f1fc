#include "surface/dsm.h"

/* In voxels. Points within LAYER of each other in height are one layer, and the one nearest the cell's centre stands
 * for it. A higher layer wins if it comes within MAX_OFF_CENTRE of the centre. */
static const double LAYER = 2.5, MAX_OFF_CENTRE = 0.55;

/* Threads share the raster in strips, and each looks only at the spans of points that reach into its own. */
enum { SPAN_POINTS = 1024, SPANS_A_TASK = 64, STRIP_COLUMNS = 128, ROWS_A_TASK = 32 };

typedef struct {
    rm_vec2 low, high;
} bounds;

typedef struct {
    const rm_surface *surface;
    int span_count;
    bounds *spans;
    rm_dsm *dsm;
} drawing;

static bounds joined(bounds a, bounds b)
{
    return (bounds){{MIN(a.low.x, b.low.x), MIN(a.low.y, b.low.y)}, {MAX(a.high.x, b.high.x), MAX(a.high.y, b.high.y)}};
}

static bounds bounds_of(rm_point p)
{
    return (bounds){{p.x, p.y}, {p.x, p.y}};
}

static void bound_spans(void *context, int task)
{
    const drawing *d = context;
    for (int span = task * SPANS_A_TASK; span < MIN((task + 1) * SPANS_A_TASK, d->span_count); span++) {
        const rm_point *points = d->surface->position + (ptrdiff_t)span * SPAN_POINTS;
        bounds all = bounds_of(*points);
        for (int i = 1; i < MIN(SPAN_POINTS, d->surface->count - span * SPAN_POINTS); i++)
            all = joined(all, bounds_of(points[i]));
        d->spans[span] = all;
    }
}

static rm_raster fit_raster(const drawing *d)
{
    bounds all = bounds_of(d->surface->position[0]);
    RM_EACH_OF (const bounds, span, d->spans, d->span_count)
        all = joined(all, *span);
    for (int voxels = 1;; voxels++) {
        double cell = voxels * d->surface->voxel_size;
        if (!(((all.high.x - all.low.x) / cell + 2) * ((all.high.y - all.low.y) / cell + 2) > RM_DSM_MAX_CELLS))
            return rm_raster_covering(all.low, all.high, cell, 0);
    }
}

/* How far a point lies from the centre of its cell along x or y, whichever is more, in voxels. */
static double off_centre(const rm_raster *raster, rm_point p, double voxel_size)
{
    rm_vec2 at = rm_raster_from_world(raster, p.x, p.y);
    double x = fabs(at.x - (int)at.x - 0.5), y = fabs(at.y - (int)at.y - 0.5);
    return MAX(x, y) * raster->cell / voxel_size;
}

static bool replaces(const rm_raster *raster, rm_point candidate, rm_point current, double voxel_size)
{
    double mine = off_centre(raster, candidate, voxel_size), theirs = off_centre(raster, current, voxel_size);
    double rise = (candidate.z - current.z) / voxel_size;
    return mine < MAX_OFF_CENTRE && theirs < MAX_OFF_CENTRE && fabs(rise) > LAYER ? rise > 0 : mine < theirs;
}

static void clear_rows(void *context, int task)
{
    const rm_dsm *dsm = context;
    size_t step = (size_t)ROWS_A_TASK * (size_t)dsm->raster.width;
    for (size_t i = task * step, end = MIN(i + step, rm_raster_size(&dsm->raster)); i < end; i++) {
        dsm->point[i] = -1;
        dsm->z[i] = NAN;
    }
}

static void draw_strip(void *context, int strip)
{
    const drawing *d = context;
    const rm_surface *surface = d->surface;
    const rm_dsm dsm = *d->dsm;
    int left = strip * STRIP_COLUMNS, right = MIN(left + STRIP_COLUMNS, dsm.raster.width);
    for (int span = 0; span < d->span_count; span++) {
        if (rm_raster_from_world(&dsm.raster, d->spans[span].high.x, 0).x < left ||
            rm_raster_from_world(&dsm.raster, d->spans[span].low.x, 0).x >= right)
            continue;
        for (int i = span * SPAN_POINTS, end = i + MIN(SPAN_POINTS, surface->count - i); i < end; i++) {
            rm_point p = surface->position[i];
            rm_vec2 place = rm_raster_from_world(&dsm.raster, p.x, p.y);
            if (!(place.x >= left && place.x < right && place.y >= 0 && place.y < dsm.raster.height))
                continue;
            int at = (int)place.y * dsm.raster.width + (int)place.x;
            if (dsm.point[at] >= 0 && !replaces(&dsm.raster, p, surface->position[dsm.point[at]], surface->voxel_size))
                continue;
            dsm.point[at] = i;
            dsm.z[at] = p.z;
            dsm.colour[at] = surface->colour[i];
            dsm.class_id[at] = surface->class_id[i];
        }
    }
}

rm_dsm *rm_dsm_new(const rm_surface *surface, rm_pool *pool)
{
    int span_count = (surface->count + SPAN_POINTS - 1) / SPAN_POINTS;
    g_autofree bounds *spans = g_new0(bounds, span_count);
    drawing d = {surface, span_count, spans, NULL};
    rm_parallel_for(pool, span_count / SPANS_A_TASK + 1, bound_spans, &d);
    rm_raster raster = fit_raster(&d);
    size_t cells = rm_raster_size(&raster);
    d.dsm = RM_NEW(rm_dsm, raster, g_new(int32_t, cells), g_new(float, cells), g_new0(rm_colour, cells),
                   g_new0(uint8_t, cells));
    rm_parallel_for(pool, raster.height / ROWS_A_TASK + 1, clear_rows, d.dsm);
    rm_parallel_for(pool, raster.width / STRIP_COLUMNS + 1, draw_strip, &d);
    return d.dsm;
}

void rm_dsm_free(rm_dsm *dsm)
{
    if (!dsm)
        return;
    g_free(dsm->point);
    g_free(dsm->z);
    g_free(dsm->colour);
    g_free(dsm->class_id);
    g_free(dsm);
}
