#include "colonies/segment/surface_graph.h"

enum { SMOOTHING_ROUNDS = 10 }; /* of normals, which spreads each over about two voxels to every side */

enum { POINTS_PER_TASK = 16384, EDGES_PER_TASK = 16384 };

static const float DARK = 8;         /* grey levels, which keep the noise of shadows from counting as contrast */
static const double OVERHANG = 0.8;  /* the sine of a bridge's slope */
static const double GUESS_GAIN = 2;  /* from contrast and crease to a boundary, for edges that no picture shows */
static const double CHROMA_GAIN = 2; /* shading changes brightness within one colony far more than hue */

typedef struct {
    const rm_columns *columns;
    const rm_classes *classes;
    int max_span;
    rm_surface_graph *graph;
    GArray *edges;
} builder;

rm_vec3 rm_log_colour(rm_colour colour)
{
    double red = logf(DARK + (float)colour.red), green = logf(DARK + (float)colour.green),
           blue = logf(DARK + (float)colour.blue);
    return (rm_vec3){(red + green + blue) / 3, CHROMA_GAIN * (red - green), CHROMA_GAIN * (blue - (red + green) / 2)};
}

static void add_edge(const builder *b, int from, int to, int span)
{
    rm_edge edge = {.a = from, .b = to, .span = span};
    g_array_append_val(b->edges, edge);
}

static int level_of(const builder *b, int point)
{
    return rm_voxel_of(b->graph->surface, point).z;
}

static bool is_branching(const builder *b, int point)
{
    return b->classes->by_id[b->graph->surface->class_id[point]].growth == RM_GROWTH_FORM_BRANCHING;
}

/* Each face is looked at from both sides, and gets its edge from the side that looks `forward`. */
static void join_faces(const builder *b, int point, rm_list column, int level, bool forward)
{
    for (int k = 0; k < column.count; k++) {
        int other = column.items[k];
        if (level_of(b, other) != level)
            continue;
        b->graph->rim[point] += !b->graph->is_node[other];
        if (forward && b->graph->is_node[other])
            add_edge(b, point, other, 1);
    }
}

/* -1 if the column has none. */
static int highest_node(const builder *b, rm_list column)
{
    for (int k = 0; k < column.count; k++)
        if (b->graph->is_node[column.items[k]])
            return column.items[k];
    return -1;
}

/* Whether the sheet of points runs from one column into the other. */
static bool columns_touch(const builder *b, rm_list first, rm_list second)
{
    for (int i = 0; i < first.count; i++)
        for (int j = 0; j < second.count; j++)
            if (level_of(b, first.items[i]) == level_of(b, second.items[j]))
                return true;
    return false;
}

static void add_bridge(const builder *b, int from, int to, int across)
{
    int span = MAX(MAX(across, abs(level_of(b, from) - level_of(b, to))), 2);
    if (span <= b->max_span &&
        rm_classes_alike(b->classes, b->graph->surface->class_id[from], b->graph->surface->class_id[to]))
        add_edge(b, from, to, span);
}

/* From the highest node of a column to that of the next column along (dx, dy) that has one. */
static void bridge_across(const builder *b, int point, rm_list own, int dx, int dy)
{
    rm_voxel voxel = rm_voxel_of(b->graph->surface, point);
    for (int step = 1; step <= b->max_span; step++) {
        rm_list column = rm_column_at(b->columns, voxel.x + step * dx, voxel.y + step * dy);
        int other = highest_node(b, column);
        if (other >= 0 && (step > 1 || !columns_touch(b, own, column)))
            add_bridge(b, point, other, step);
        if (other >= 0 || (column.count > 0 && !is_branching(b, point)))
            return;
    }
}

/* To the next node below. A table's stalk, and a bush's lower branches, may be any distance down. */
static void bridge_down(const builder *b, int point, rm_list own)
{
    int k = 0;
    while (own.items[k++] != point)
        continue;
    int other = highest_node(b, (rm_list){own.items + k, own.count - k});
    if (other < 0 || level_of(b, point) - level_of(b, other) < 2)
        return;
    const uint8_t *class_id = b->graph->surface->class_id;
    bool overhangs = is_branching(b, point) || b->classes->by_id[class_id[point]].growth == RM_GROWTH_FORM_TABLE;
    if (overhangs && rm_classes_alike(b->classes, class_id[point], class_id[other]))
        add_edge(b, point, other, 2);
    else if (other == own.items[k])
        add_bridge(b, point, other, 0);
}

static void add_edges_of(const builder *b, int point)
{
    static const int sides[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    rm_voxel voxel = rm_voxel_of(b->graph->surface, point);
    rm_list own = rm_column_at(b->columns, voxel.x, voxel.y);
    for (int k = 0; k < 4; k++) {
        rm_list beside = rm_column_at(b->columns, voxel.x + sides[k][0], voxel.y + sides[k][1]);
        join_faces(b, point, beside, voxel.z, k < 2);
        b->graph->exposed[point] += !columns_touch(b, own, beside);
    }
    join_faces(b, point, own, voxel.z + 1, true);
    join_faces(b, point, own, voxel.z - 1, false);
    bridge_down(b, point, own);
    b->graph->on_top[point] = highest_node(b, own) == point;
    if (b->graph->on_top[point]) {
        bridge_across(b, point, own, 1, 0);
        bridge_across(b, point, own, 0, 1);
    }
}

static void add_point(rm_point *sum, rm_point p)
{
    *sum = (rm_point){sum->x + p.x, sum->y + p.y, sum->z + p.z};
}

/* By diffusion along the faces. */
static rm_point *smoothed_normals(const rm_surface_graph *graph)
{
    size_t size = graph->surface->count * sizeof(rm_point);
    rm_point *normals = g_memdup2(graph->surface->normal, size);
    g_autofree rm_point *sums = g_memdup2(normals, size);
    for (int round = 0; round < SMOOTHING_ROUNDS; round++) {
        for (int i = 0; i < graph->edge_count; i++) {
            const rm_edge *edge = &graph->edges[i];
            if (edge->span == 1) {
                add_point(&sums[edge->a], normals[edge->b]);
                add_point(&sums[edge->b], normals[edge->a]);
            }
        }
        for (int i = 0; i < graph->surface->count; i++)
            if (graph->is_node[i])
                normals[i] = sums[i] = rm_vec_point(rm_unit(rm_point_vec(sums[i])));
    }
    return normals;
}

typedef struct {
    rm_surface_graph *graph;
    const rm_point *smoothed;
} measuring;

static void measure_surface_cues(void *context, int task)
{
    const measuring *m = context;
    rm_surface_graph *graph = m->graph;
    const rm_surface *s = graph->surface;
    const rm_point *smoothed = m->smoothed;
    for (int i = task * EDGES_PER_TASK; i < MIN((task + 1) * EDGES_PER_TASK, graph->edge_count); i++) {
        rm_edge *edge = &graph->edges[i];
        rm_vec3 along = rm_unit(rm_sub(rm_point_vec(s->position[edge->b]), rm_point_vec(s->position[edge->a])));
        rm_vec3 first = rm_point_vec(s->normal[edge->a]), second = rm_point_vec(s->normal[edge->b]);
        bool overhang = edge->span > 1 && along.z < -OVERHANG; /* whose underside faces what is below it */
        rm_edge_set_cue(edge, RM_CUE_CREASE, overhang ? 0 : rm_dot(rm_sub(first, second), along));
        rm_edge_set_cue(edge, RM_CUE_STEP,
                        (rm_distance(first, rm_point_vec(smoothed[edge->a])) +
                         rm_distance(second, rm_point_vec(smoothed[edge->b]))) /
                            2);
        rm_edge_set_cue(edge, RM_CUE_CONTRAST,
                        rm_distance(rm_log_colour(s->colour[edge->a]), rm_log_colour(s->colour[edge->b])));
        double guess =
            1 - exp(-GUESS_GAIN * (rm_edge_cue(edge, RM_CUE_CONTRAST) + fmaxf(rm_edge_cue(edge, RM_CUE_CREASE), 0)));
        rm_edge_set_cue(edge, RM_CUE_BOUNDARY, guess);
        rm_edge_set_cue(edge, RM_CUE_EMBEDDING, guess * M_SQRT1_2); /* the distance of unrelated objects */
    }
}

/* Until they are joined, `first_edge` counts within the task's own. */
static void find_edges(void *builders, int task)
{
    const builder *b = (const builder *)builders + task;
    for (int point = task * POINTS_PER_TASK; point < MIN((task + 1) * POINTS_PER_TASK, b->graph->surface->count);
         point++) {
        b->graph->first_edge[point] = (int)b->edges->len;
        if (b->graph->is_node[point])
            add_edges_of(b, point);
    }
}

rm_surface_graph rm_surface_graph_new(const rm_columns *columns, const uint8_t *is_node, const rm_classes *classes,
                                      int max_span, rm_pool *pool)
{
    int count = columns->surface->count;
    rm_surface_graph graph = {.surface = columns->surface,
                              .is_node = is_node,
                              .first_edge = g_new(int, count + 1),
                              .exposed = g_new0(uint8_t, count),
                              .on_top = g_new0(uint8_t, count),
                              .rim = g_new0(uint8_t, count)};
    int tasks = count / POINTS_PER_TASK + 1;
    g_autofree builder *builders = g_new(builder, tasks);
    RM_EACH_OF (builder, b, builders, tasks)
        *b = (builder){columns, classes, max_span, &graph, RM_ARRAY_OF(rm_edge)};
    rm_parallel_for(pool, tasks, find_edges, builders);
    GArray *edges = RM_ARRAY_OF(rm_edge);
    for (int task = 0; task < tasks; task++) {
        for (int point = task * POINTS_PER_TASK; point < MIN((task + 1) * POINTS_PER_TASK, count); point++)
            graph.first_edge[point] += (int)edges->len;
        g_array_append_vals(edges, builders[task].edges->data, builders[task].edges->len);
        g_array_unref(builders[task].edges);
    }
    graph.edge_count = graph.first_edge[count] = (int)edges->len;
    graph.edges = (rm_edge *)(void *)g_array_free(edges, false);
    g_autofree rm_point *smoothed = smoothed_normals(&graph);
    rm_parallel_for(pool, graph.edge_count / EDGES_PER_TASK + 1, measure_surface_cues, &(measuring){&graph, smoothed});
    return graph;
}

void rm_surface_graph_clear(rm_surface_graph *graph)
{
    g_clear_pointer(&graph->edges, g_free);
    g_clear_pointer(&graph->first_edge, g_free);
    g_clear_pointer(&graph->exposed, g_free);
    g_clear_pointer(&graph->on_top, g_free);
    g_clear_pointer(&graph->rim, g_free);
}
