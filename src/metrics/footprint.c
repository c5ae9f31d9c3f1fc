#include "metrics/footprint.h"

#include "image/morphology.h"
#include "image/vectorise.h"

/* In voxels: the radius of the closing that fills holes, and the distances from a colony between which more reef must
 * show if the colony is not to count as cut. */
static const double HOLE_RADIUS = 10, MARGIN = 3, MAX_OCCLUSION = 80;
/* With less seen of a colony at the edge, its centre is not known, and is most likely off the map. */
static const double SLIVER = 0.2;
enum { MAX_SECTIONS = 10000, GAUSS_SEIDEL_ITERATIONS = 25, BEARINGS = 16, CUT_BEARINGS = 2 };

enum { CELLS_A_TASK = 1 << 16 };

typedef struct {
    rm_footprint *footprint;
    const rm_transect *transect;
    float *along;
    struct extent {
        double first, last;
    } * extents; /* along the line, of each task's cells */
} placing;

static void place_cells(void *context, int task)
{
    const placing *p = context;
    rm_footprint *footprint = p->footprint;
    struct extent extent = {INFINITY, -INFINITY};
    for (int i = task * CELLS_A_TASK; i < MIN((task + 1) * CELLS_A_TASK, (int)rm_image_bytes(&footprint->mapped));
         i++) {
        footprint->section[i] = RM_UNSURVEYED;
        if (!footprint->mapped.pixels[i] || !p->transect)
            continue;
        rm_vec2 centre = rm_raster_centre(&footprint->view->raster, i);
        double place;
        if (rm_transect_place(p->transect, centre.x, centre.y, &place))
            footprint->section[i] = 0;
        if (!rm_transect_spans(p->transect, place)) /* what lies beside the belt from above may be in it on a wall */
            continue;
        p->along[i] = (float)place;
        extent = (struct extent){MIN(extent.first, place), MAX(extent.last, place)};
    }
    p->extents[task] = extent;
}

static void assign_sections(rm_footprint *footprint, const rm_transect *transect, rm_pool *pool)
{
    size_t cells = rm_image_bytes(&footprint->mapped);
    int tasks = (int)(cells / CELLS_A_TASK) + 1;
    g_autofree float *along = g_new0(float, cells);
    g_autofree struct extent *extents = g_new0(struct extent, tasks);
    footprint->section = g_new0(int16_t, cells);
    rm_parallel_for(pool, tasks, place_cells, &(placing){footprint, transect, along, extents});
    double first = INFINITY, last = -INFINITY;
    RM_EACH_OF (const struct extent, extent, extents, tasks) {
        first = MIN(first, extent->first);
        last = MAX(last, extent->last);
    }
    if (first > last)
        return;
    /* Sections start at whole multiples of their length. A stub at either end goes with its neighbour. */
    double length = footprint->section_length = fmax(footprint->section_length, (last - first) / MAX_SECTIONS);
    footprint->first_along = round(first / length) * length;
    footprint->section_count = (int)fmax(1, round((last - footprint->first_along) / length));
    for (size_t i = 0; i < cells; i++)
        if (footprint->section[i] != RM_UNSURVEYED)
            footprint->section[i] = (int16_t)rm_footprint_section(footprint, along[i]);
}

int rm_footprint_section(const rm_footprint *footprint, double along)
{
    return (int)CLAMP((along - footprint->first_along) / footprint->section_length, 0, footprint->section_count - 1);
}

rm_footprint *rm_footprint_new(const rm_surface *surface, const rm_transect *transect, double section_length,
                               rm_pool *pool)
{
    rm_footprint *footprint = g_new0(rm_footprint, 1);
    const rm_dsm *view = footprint->view = rm_dsm_new(surface, pool);
    footprint->mapped = rm_image_new(view->raster.width, view->raster.height, 1);
    for (size_t i = 0; i < rm_image_bytes(&footprint->mapped); i++)
        footprint->mapped.pixels[i] = view->point[i] >= 0;
    rm_mask_close(&footprint->mapped, (int)lround(HOLE_RADIUS * surface->voxel_size / view->raster.cell));
    footprint->section_length = section_length;
    assign_sections(footprint, transect, pool);
    return footprint;
}

void rm_footprint_free(rm_footprint *footprint)
{
    if (!footprint)
        return;
    rm_dsm_free(footprint->view);
    rm_image_clear(&footprint->mapped);
    g_free(footprint->section);
    g_free(footprint);
}

/* Copies class and height into the holes, breadth first, from the cells whose class is a source. */
static void fill_from_nearest(rm_footprint *footprint, const GArray *holes, const bool source[RM_CLASS_IDS])
{
    rm_dsm *view = footprint->view;
    g_autoptr(GArray) queue = RM_ARRAY_OF(int);
    int next[4];
    for (guint i = 0; i < holes->len; i++) {
        rm_raster_neighbours(&view->raster, g_array_index(holes, int, i), next);
        for (int k = 0; k < 4 && isnan(view->z[g_array_index(holes, int, i)]); k++)
            if (!isnan(view->z[next[k]]) && source[view->class_id[next[k]]])
                g_array_append_val(queue, next[k]);
    }
    for (guint i = 0; i < queue->len; i++) {
        int cell = g_array_index(queue, int, i);
        rm_raster_neighbours(&view->raster, cell, next);
        for (int k = 0; k < 4; k++)
            if (footprint->mapped.pixels[next[k]] && isnan(view->z[next[k]])) {
                view->z[next[k]] = view->z[cell];
                view->class_id[next[k]] = view->class_id[cell];
                g_array_append_val(queue, next[k]);
            }
    }
}

/* Towards the solution of Laplace's equation in the holes. */
static void interpolate_heights(rm_dsm *view, const GArray *holes)
{
    g_autofree int(*next)[4] = g_malloc_n(holes->len + 1, sizeof *next);
    for (guint i = 0; i < holes->len; i++) {
        int cell = g_array_index(holes, int, i);
        rm_raster_neighbours(&view->raster, cell, next[i]);
        for (int k = 0; k < 4; k++)
            next[i][k] = isnan(view->z[next[i][k]]) ? cell : next[i][k];
    }
    for (int iteration = 0; iteration < GAUSS_SEIDEL_ITERATIONS; iteration++)
        for (guint i = 0; i < holes->len; i++) {
            const float *z = view->z;
            view->z[g_array_index(holes, int, i)] = (z[next[i][0]] + z[next[i][1]] + z[next[i][2]] + z[next[i][3]]) / 4;
        }
}

void rm_footprint_paint_holes(rm_footprint *footprint, const rm_polygons *area, int class_id)
{
    rm_dsm *view = footprint->view;
    g_autoptr(GArray) cells = rm_rasterise(area, &view->raster);
    for (guint i = 0; i < cells->len; i++)
        if (view->point[g_array_index(cells, int, i)] < 0)
            view->class_id[g_array_index(cells, int, i)] = (uint8_t)class_id;
}

/* Returns the holes' cells. */
static GArray *fill_holes(rm_footprint *footprint, const rm_classes *classes)
{
    rm_dsm *view = footprint->view;
    GArray *holes = RM_ARRAY_OF(int);
    for (int cell = 0; cell < (int)rm_raster_size(&view->raster); cell++)
        if (footprint->mapped.pixels[cell] && view->point[cell] < 0)
            g_array_append_val(holes, cell);
    bool source[RM_CLASS_IDS];
    for (int id = 0; id < RM_CLASS_IDS; id++) {
        const rm_class *class = &classes->by_id[id];
        source[id] = id == RM_UNLABELLED || (class->in_cover && class->growth == RM_GROWTH_FORM_NONE);
    }
    fill_from_nearest(footprint, holes, source);
    memset(source, true, sizeof source);
    fill_from_nearest(footprint, holes, source);
    return holes;
}

void rm_footprint_fill(rm_footprint *footprint, const rm_classes *classes)
{
    g_autoptr(GArray) holes = fill_holes(footprint, classes);
    interpolate_heights(footprint->view, holes);
}

void rm_footprint_fill_classes(rm_footprint *footprint, const rm_classes *classes)
{
    g_array_unref(fill_holes(footprint, classes));
}

/* Whether a place is in the footprint, whatever the belt. */
static bool holds(const rm_footprint *footprint, double x, double y)
{
    int cell = rm_dsm_index(footprint->view, x, y);
    return cell >= 0 && footprint->mapped.pixels[cell];
}

/* Whether a colony's centre is on the map, as far as that can be told: it is known to a few voxels. */
static bool reaches(const rm_footprint *footprint, rm_vec3 centre)
{
    bool near = holds(footprint, centre.x, centre.y);
    for (int bearing = 0; bearing < BEARINGS && !near; bearing++) {
        double angle = 2 * M_PI * bearing / BEARINGS, out = MARGIN * footprint->view->raster.cell;
        near = holds(footprint, centre.x + out * cos(angle), centre.y + out * sin(angle));
    }
    return near;
}

/* Whether the map ends at the colony's outline on some side. */
static bool cuts(const rm_footprint *footprint, const rm_colony *colony)
{
    const rm_dsm *view = footprint->view;
    int open = 0;
    for (int bearing = 0; bearing < BEARINGS; bearing++) {
        rm_vec2 direction = {cos(2 * M_PI * bearing / BEARINGS), sin(2 * M_PI * bearing / BEARINGS)};
        double edge = 0;
        RM_EACH_OF (const rm_ring, ring, colony->outline.rings, colony->outline.count)
            for (int i = 0; i < ring->count; i++)
                edge = fmax(edge, (ring->corners[i].x - colony->centre.x) * direction.x +
                                      (ring->corners[i].y - colony->centre.y) * direction.y);
        bool reef = false;
        for (int step = (int)MARGIN; step < MAX_OCCLUSION && !reef; step++) {
            double out = edge + step * view->raster.cell;
            reef = holds(footprint, colony->centre.x + out * direction.x, colony->centre.y + out * direction.y);
        }
        open += !reef;
    }
    return open >= CUT_BEARINGS;
}

void rm_footprint_judge_edge(const rm_footprint *footprint, rm_colony *colony)
{
    colony->cut = cuts(footprint, colony);
    colony->beyond = colony->cut && (colony->seen_share < SLIVER || !reaches(footprint, colony->centre));
}
