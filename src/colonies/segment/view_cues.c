#include "colonies/segment/view_cues.h"

#include "colonies/segment/edge_cues.h"
#include "surface/pictures.h"

enum { MIN_VIEWS_AT_ONCE = 4, MAX_VIEWS_AT_ONCE = 8, MAX_CUES_A_PASS = 2 };

/* What one view says of one edge. */
typedef struct {
    int edge;
    float weight, cues[MAX_CUES_A_PASS];
} reading;

/* One kind of evidence, read from some views. */
typedef struct pass pass;
struct pass {
    rm_surface_graph *graph;
    const rm_segmentation_inputs *in;
    const rm_views *views;
    rm_cue first_cue;
    int cue_count;
    const GArray *frames; /* int: in the map's frames */
    /* Calls read_edges with what that one of the frames shows. */
    bool (*read_view)(const pass *p, int view, GArray *readings, reefmap_error *error);
    rm_network *network;
};

/* False if the view says nothing of the edge. */
typedef bool edge_reader(const pass *p, const void *view, rm_projected_edge edge, float *cues);

static void mask_points(const GArray *visible, GArray *masks)
{
    rm_point_mask mask = {g_array_index(visible, rm_visible_point, 0).point, 0};
    RM_EACH (const rm_visible_point, seen, visible) {
        if (seen->point - mask.first >= 64) {
            g_array_append_val(masks, mask);
            mask = (rm_point_mask){seen->point, 0};
        }
        mask.bits |= UINT64_C(1) << (seen->point - mask.first);
    }
    g_array_append_val(masks, mask);
}

static void read_edges(const pass *p, int view, edge_reader *read, const void *shown, GArray *readings)
{
    const rm_lens *lens = &p->in->map->lens;
    g_autoptr(GArray) visible = rm_visible_points(p->views->visibility, g_array_index(p->frames, int, view));
    if (!visible->len)
        return;
    if (p->first_cue == RM_CUE_GROUND)
        mask_points(visible, p->views->seen->pdata[view]);
    int lowest = g_array_index(visible, rm_visible_point, 0).point;
    guint span = (guint)(g_array_index(visible, rm_visible_point, visible->len - 1).point - lowest + 1);
    g_autofree guint *rank = g_new0(guint, span); /* of the points from the lowest on, in `visible`, from 1 */
    for (guint i = 0; i < visible->len; i++)
        rank[g_array_index(visible, rm_visible_point, i).point - lowest] = i + 1;
    for (guint i = 0; i < visible->len; i++) {
        const rm_visible_point *a = &g_array_index(visible, rm_visible_point, i);
        if (!p->graph->is_node[a->point])
            continue;
        float quality = rm_view_quality(p->views->visibility, a);
        for (int edge = p->graph->first_edge[a->point]; edge < p->graph->first_edge[a->point + 1]; edge++) {
            guint place = (guint)(p->graph->edges[edge].b - lowest), other = place < span ? rank[place] : 0;
            if (!other)
                continue;
            const rm_visible_point *b = &g_array_index(visible, rm_visible_point, other - 1);
            rm_projected_edge s = {{(a->x + 0.5) / lens->width, (a->y + 0.5) / lens->height},
                                   {(b->x - a->x) / (float)lens->width, (b->y - a->y) / (float)lens->height}};
            float other_quality = rm_view_quality(p->views->visibility, b);
            reading r = {edge, MIN(quality, other_quality), {0}};
            if (r.weight > 0 && read(p, shown, s, r.cues))
                g_array_append_val(readings, r);
        }
    }
}

typedef struct {
    const pass *pass;
    int first;
    GArray *readings[MAX_VIEWS_AT_ONCE];
    reefmap_error errors[MAX_VIEWS_AT_ONCE];
} batch;

static void read_one_of_batch(void *context, int i)
{
    batch *b = context;
    b->readings[i] = g_array_new(false, false, sizeof(reading));
    b->pass->read_view(b->pass, b->first + i, b->readings[i], &b->errors[i]);
}

static void add_to_means(const pass *p, const GArray *readings, float *weights)
{
    for (guint i = 0; i < readings->len; i++) {
        const reading *r = &g_array_index(readings, reading, i);
        rm_edge *edge = &p->graph->edges[r->edge];
        weights[r->edge] += r->weight;
        for (int k = 0; k < p->cue_count; k++) {
            float mean = rm_edge_cue(edge, p->first_cue + k);
            rm_edge_set_cue(edge, p->first_cue + k, mean + (r->cues[k] - mean) * r->weight / weights[r->edge]);
        }
    }
}

/* Its progress runs from `from` to `to`. */
static bool run_pass(const pass *p, double from, double to, const rm_job *job, reefmap_error *error)
{
    const GArray *frames = p->frames;
    g_autofree float *weights = g_new0(float, p->graph->edge_count);
    int at_once = CLAMP(rm_pool_threads(job->pool), MIN_VIEWS_AT_ONCE, MAX_VIEWS_AT_ONCE);
    for (int first = 0; first < (int)frames->len; first += at_once) {
        batch b = {.pass = p, .first = first};
        int count = MIN(at_once, (int)frames->len - first);
        rm_parallel_for(job->pool, count, read_one_of_batch, &b);
        for (int i = 0; i < count; i++) {
            add_to_means(p, b.readings[i], weights);
            g_array_unref(b.readings[i]);
        }
        if (!rm_first_error(b.errors, count, error) ||
            !rm_job_progress(job, "colonies", from + (to - from) * (first + count) / frames->len, error))
            return false;
    }
    return true;
}

static bool read_labels(const pass *p, const void *ids, rm_projected_edge edge, float *cues)
{
    return rm_read_label_cues(ids, p->in->classes, edge, cues);
}

static bool read_label_image(const pass *p, int view, GArray *readings, reefmap_error *error)
{
    (void)error;
    g_auto(rm_image) ids = rm_label_cache_ids(p->in->labels, g_array_index(p->views->entries, int, view));
    read_edges(p, view, read_labels, &ids, readings);
    return true;
}

static bool read_boundaries(const pass *p, const void *boundaries, rm_projected_edge edge, float *cues)
{
    (void)p;
    return rm_read_boundary_cues(boundaries, edge, cues);
}

static bool read_picture(const pass *p, int view, GArray *readings, reefmap_error *error)
{
    rm_needed_rows rows = p->views->rows[view];
    if (!(rows.top < rows.bottom))
        return true;
    rm_pictures pictures = {p->in->map, p->in->pictures, .width = p->in->map->lens.width,
                            .height = p->in->map->lens.height};
    rm_boundary_picture_size(p->network, &pictures.width, &pictures.height);
    g_auto(rm_image) rgb = {0};
    g_auto(rm_boundaries) boundaries = {0};
    if (!rm_pictures_get(&pictures, &g_array_index(p->frames, int, view), 1, &rgb, NULL, error) ||
        !rm_boundaries_find_between(p->network, &rgb, rows.top, rows.bottom, &boundaries, error))
        return false;
    read_edges(p, view, read_boundaries, &boundaries, readings);
    return true;
}

static bool read_instances(const pass *p, const void *mask, rm_projected_edge edge, float *cues)
{
    (void)p;
    return rm_read_instance_cue(mask, edge, cues);
}

static bool read_instance_mask(const pass *p, int view, GArray *readings, reefmap_error *error)
{
    (void)error;
    g_auto(rm_image) mask = rm_label_cache_instances(p->in->labels, g_array_index(p->views->entries, int, view));
    if (mask.pixels)
        read_edges(p, view, read_instances, &mask, readings);
    return true;
}

bool rm_measure_view_cues(rm_surface_graph *graph, const rm_segmentation_inputs *inputs, const rm_views *views,
                          const rm_job *job, reefmap_error *error)
{
    pass labels = {graph, inputs, views, RM_CUE_GROUND, 2, views->labelled, read_label_image, NULL};
    pass instances = {graph, inputs, views, RM_CUE_INSTANCE, 1, views->labelled, read_instance_mask, NULL};
    if (!run_pass(&labels, 0, 0.1, job, error) || !run_pass(&instances, 0.1, 0.15, job, error))
        return false;
    if (views->pictures->len == 0)
        return true;
    g_autoptr(rm_network) network = rm_boundary_network(error);
    pass pictures = {graph, inputs, views, RM_CUE_BOUNDARY, 2, views->pictures, read_picture, network};
    return network && run_pass(&pictures, 0.15, 0.9, job, error);
}
