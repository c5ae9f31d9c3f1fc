#include "loop/loop_closure.h"

#include "loop/inlier_test.h"
#include "loop/loop_summary.h"
#include "loop/open_loops.h"
#include "loop/relocalise.h"
#include "loop/submap_graph.h"

enum {
    SUBMAPS_PER_REPORT = 16,
    RELOCALISED_SPANS = 3,
    DECISIVE_BLOCKS = 40 /* an overlap in which submaps of one place would be seen to agree */
};
/* For the quick test, in nominal units: between the places sampled, and between cameras that may see one spot. */
static const double PLACE_SPACING = 1, CAMERA_REACH = 5, DRIFT_SHARE = 0.12;

typedef struct {
    const rm_map *map;
    const rm_depth_maps *depths;
    const rm_keyframe_store *pictures;
    const rm_submap_span *spans;
    rm_submap_graph *graph;
    bool closed;       /* each part's own loops are closed already */
    int first;         /* of the submaps being made */
    bool *read;        /* for each submap */
    bool *relocalised; /* for each span: back to an earlier part */
} dive;

void rm_loop_closures_clear(rm_loop_closures *closures)
{
    g_clear_pointer(&closures->constraints, g_array_unref);
    g_clear_pointer(&closures->closures, g_array_unref);
}

static bool are_closed_by_matching(const rm_map *map)
{
    return map->stills && !rm_stills_have_open_loops(map, CAMERA_REACH, DRIFT_SHARE);
}

bool rm_loop_closures_possible(const rm_map *map)
{
    if (map->part_count > 1)
        return true;
    if (are_closed_by_matching(map))
        return false;
    g_autoptr(GArray) places = RM_ARRAY_OF(rm_submap_span);
    for (int frame = 0; frame < rm_map_frame_count(map); frame++) {
        if (rm_map_frame_at(map, frame)->part == RM_UNPOSED || !rm_map_frame_at(map, frame)->key)
            continue;
        rm_submap_spans_add(places, map, frame, 0, 0);
        const rm_submap_span *first = &g_array_index(places, rm_submap_span, 0), *now = first + places->len - 1;
        if (now > first && now->travelled - now[-1].travelled < PLACE_SPACING) {
            g_array_set_size(places, places->len - 1);
            continue;
        }
        for (const rm_submap_span *then = first; then + 1 < now; then++)
            if (rm_submap_spans_are_separate(then, now) &&
                rm_distance(then->camera, now->camera) <
                    CAMERA_REACH + DRIFT_SHARE * (now->travelled - then->travelled))
                return true;
    }
    return false;
}

static void make_submap(void *context, int index)
{
    dive *d = context;
    int i = d->first + index;
    d->read[i] = rm_submap_of_span(&d->spans[i], d->map, d->depths, &d->graph->submaps[i]);
}

static bool build_graph(dive *d, const rm_job *job, reefmap_error *error)
{
    int count = d->graph->count;
    g_autofree bool *read = d->read = g_new(bool, count);
    for (d->first = 0; d->first < count; d->first += SUBMAPS_PER_REPORT) {
        if (!rm_job_progress(job, "joining", 0.3 * d->first / count, error))
            return false;
        rm_parallel_for(job->pool, MIN(SUBMAPS_PER_REPORT, count - d->first), make_submap, d);
    }
    for (int i = 0; i < count; i++) {
        if (!read[i])
            return rm_fail(error, REEFMAP_FAILED,
                           "the working file of depth views is damaged near view %d; map the dive into a new folder",
                           d->spans[i].first_view);
        int last = i - 1;
        while (last >= 0 && d->spans[last].part != d->spans[i].part)
            last--;
        if (last >= 0)
            rm_submap_graph_add_odometry_edge(d->graph, last, i,
                                              d->spans[i].travelled - d->spans[last].travelled +
                                                  rm_angle(d->spans[i].optical_axis, d->spans[last].optical_axis));
    }
    return true;
}

static bool is_loop_candidate(const void *context, int a, int b)
{
    const dive *d = context;
    return ((b > a + 1 && !d->closed) || d->spans[a].part != d->spans[b].part) &&
           rm_submap_spans_are_separate(&d->spans[a], &d->spans[b]);
}

/* Attaches one end of a constraint to the nearest of the span's views that sees it. */
static void attach_to_view(const dive *d, const rm_submap_span *span, rm_vec3 in_world, rm_loop_constraint *constraint,
                           int side)
{
    double least = INFINITY;
    for (int view = span->first_view; view < span->end_view; view++) {
        int index = rm_depth_maps_frame(d->depths, view);
        const rm_map_frame *frame = rm_map_frame_at(d->map, index);
        rm_vec3 in_cam = rm_pose_apply(&frame->cam_from_world, in_world);
        rm_vec2 pixel;
        double cost = rm_norm(in_cam) * (rm_map_project(d->map, frame, in_world, &pixel) ? 1 : 100);
        if (cost < least) {
            least = cost;
            constraint->frame[side] = index;
            constraint->in_cam[side] = in_cam;
        }
    }
}

static void add_edge_constraints(const dive *d, const rm_submap_edge *edge, GArray *constraints)
{
    const rm_submap_span *a = &d->spans[edge->submap[0]], *b = &d->spans[edge->submap[1]];
    RM_EACH (const rm_point_pair, pair, edge->pairs) {
        rm_loop_constraint constraint = {0};
        attach_to_view(d, a, pair->a, &constraint, a > b);
        attach_to_view(d, b, pair->b, &constraint, a < b);
        g_array_append_val(constraints, constraint);
    }
}

/* Connects two spans across a loss of tracking, unless their submaps speak against it. */
static bool relocalise_pair(const dive *d, int earlier, int later, const rm_submap_route *route, GArray *constraints,
                            rm_pool *pool)
{
    rm_submap_edge edge = {{earlier, later}, route->own_from_other, NULL};
    g_autoptr(GArray) found = rm_relocalise(d->map, d->depths, d->pictures, &d->spans[earlier], &d->spans[later],
                                            isfinite(route->length), &edge.first_from_second, pool);
    if (!found)
        return false;
    rm_similarity by_blocks = edge.first_from_second;
    rm_submap_fit fit = rm_submap_block_match(&d->graph->submaps[earlier], &d->graph->submaps[later], &by_blocks, pool);
    if (fit.seen >= DECISIVE_BLOCKS && !rm_loop_has_enough_inliers(&fit, RM_MARGIN_RELOCALISED)) {
        g_array_unref(fit.pairs);
        return false;
    }
    edge.pairs = g_array_set_size(fit.pairs, 0); /* the pictures' constraints are the more exact */
    rm_submap_graph_add_loop_edge(d->graph, &edge);
    g_array_append_vals(constraints, found->data, found->len);
    return true;
}

/* Relocalises each new part in the last few that ended, as tracking may have caught hold for a moment within a gap.
 * Takes either the pairs that a route already connects, or those that none does. */
static bool relocalise_parts(const dive *d, bool routed, GArray *constraints, const rm_job *job, reefmap_error *error)
{
    for (int later = 1; d->pictures && later < d->graph->count; later++) {
        if (d->spans[later].part == d->spans[later - 1].part)
            continue;
        if (!rm_job_progress(job, "joining", routed ? 1 : 0.3, error))
            return false;
        for (int earlier = later - 1; earlier >= MAX(later - RELOCALISED_SPANS, 0); earlier--) {
            if (d->spans[earlier].part == d->spans[earlier + 1].part || (routed && d->relocalised[later]))
                continue;
            g_autofree rm_submap_route *routes = rm_submap_graph_routes(d->graph, earlier);
            if (isinf(routes[later].length) ? !routed : routed)
                d->relocalised[later] |= relocalise_pair(d, earlier, later, &routes[later], constraints, job->pool);
        }
    }
    return true;
}

static bool find_constraints(dive *d, GArray *constraints, const rm_job *job, reefmap_error *error)
{
    g_autofree bool *relocalised = d->relocalised = g_new0(bool, d->graph->count);
    if (!build_graph(d, job, error) || !relocalise_parts(d, false, constraints, job, error) ||
        !rm_submap_graph_search(d->graph, is_loop_candidate, d, job, error) ||
        !relocalise_parts(d, true, constraints, job, error))
        return false;
    for (guint i = 0; i < d->graph->loop_edges->len; i++)
        add_edge_constraints(d, &g_array_index(d->graph->loop_edges, rm_submap_edge, i), constraints);
    return true;
}

bool rm_loop_closures_find(const rm_map *map, const rm_depth_maps *depths, const rm_keyframe_store *pictures,
                           rm_loop_closures *found, const rm_job *job, reefmap_error *error)
{
    *found = (rm_loop_closures){.constraints = RM_ARRAY_OF(rm_loop_constraint)};
    g_autoptr(GArray) spans = rm_submap_spans_cut(map, depths);
    g_autoptr(rm_submap_graph) graph = rm_submap_graph_new((int)spans->len);
    dive d = {map, depths, pictures, (const rm_submap_span *)spans->data, graph, .closed = are_closed_by_matching(map)};
    if (!find_constraints(&d, found->constraints, job, error))
        return false;
    found->closures = rm_loop_summary(map, found->constraints);
    return true;
}
