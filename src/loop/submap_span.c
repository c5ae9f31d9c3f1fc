#include "loop/submap_span.h"

#include "base/quantile.h"

enum { VIEWS_PER_SPAN = 8, DEPTH_STRIDE = 7, MAX_STEPS = 6 };
static const double MIN_DETOUR = 1, DETOUR_SHARE = 0.1; /* nominal units, and share of the path's length */
static const double MIN_TURN = 60 * M_PI / 180;
static const double STEP = 1.5;               /* cells of the submap between samples, at most */
static const double EDGE_FADE = 8;            /* cells of a view */
static const double MAX_DEPTH = 2;            /* median depths */
static const double TYPICAL_REL_SIGMA = 0.01; /* of a depth, over the depth */

void rm_submap_spans_add(GArray *spans, const rm_map *map, int frame, int first_view, int end_view)
{
    const rm_map_frame *at = rm_map_frame_at(map, frame);
    rm_submap_span span = {
        first_view, end_view, frame, at->part, rm_pose_centre(&at->cam_from_world), at->cam_from_world.rotation.row[2],
        0};
    for (int i = (int)spans->len - 1; i >= 0; i--) {
        const rm_submap_span *last = &g_array_index(spans, rm_submap_span, i);
        if (last->part == span.part) {
            span.travelled = last->travelled + rm_distance(last->camera, span.camera);
            break;
        }
    }
    g_array_append_val(spans, span);
}

static const rm_map_frame *frame_of(const rm_map *map, const rm_depth_maps *depths, int view)
{
    return rm_map_frame_at(map, rm_depth_maps_frame(depths, view));
}

GArray *rm_submap_spans_cut(const rm_map *map, const rm_depth_maps *depths)
{
    GArray *spans = RM_ARRAY_OF(rm_submap_span);
    for (int first = 0, end = 0; first < rm_depth_maps_count(depths); first = end) {
        const rm_map_frame *start = frame_of(map, depths, first);
        while (end < rm_depth_maps_count(depths) && frame_of(map, depths, end)->part == start->part &&
               frame_of(map, depths, end)->clip == start->clip)
            end++;
        int views = end - first, count = start->part == RM_UNPOSED ? 0 : (views + VIEWS_PER_SPAN - 1) / VIEWS_PER_SPAN;
        for (int i = 0; i < count; i++) {
            int from = first + i * views / count, to = first + (i + 1) * views / count;
            rm_submap_spans_add(spans, map, rm_depth_maps_frame(depths, (from + to) / 2), from, to);
        }
    }
    return spans;
}

bool rm_route_is_detour(double length, double apart)
{
    return length - apart > MIN_DETOUR + DETOUR_SHARE * length;
}

bool rm_submap_spans_are_separate(const rm_submap_span *earlier, const rm_submap_span *later)
{
    return earlier->part != later->part || rm_angle(earlier->optical_axis, later->optical_axis) > MIN_TURN ||
           rm_route_is_detour(later->travelled - earlier->travelled, rm_distance(earlier->camera, later->camera));
}

static double median_depth(const rm_depth_map *views, int count)
{
    g_autoptr(GArray) known = RM_ARRAY_OF(float);
    RM_EACH_OF (const rm_depth_map, view, views, count)
        for (int i = 0; i < view->grid.width * view->grid.height; i += DEPTH_STRIDE)
            if (view->depth[i] > 0)
                g_array_append_val(known, view->depth[i]);
    return rm_quantile((float *)known->data, known->len, 0.5);
}

/* Near, certain cells count most. Weights fade towards the edge of the view, so that no seam shows. */
static rm_submap_sample sample_cell(const rm_depth_map *view, const rm_pose *cam_from_world, double typical, int column,
                                    int row)
{
    int width = view->grid.width, height = view->grid.height;
    int i = row * width + column, inside = MIN(MIN(column + 1, width - column), MIN(row + 1, height - row));
    double depth = view->depth[i] / typical, rel_sigma = view->rel_sigma[i] / TYPICAL_REL_SIGMA;
    if (!(depth > 0 && depth < MAX_DEPTH))
        return (rm_submap_sample){0};
    double weight = MIN(inside / EDGE_FADE, 1) * 2 / (MAX(depth * depth, 0.25) * (1 + rel_sigma * rel_sigma));
    rm_vec3 position = rm_pose_apply_inverse(cam_from_world, rm_depth_map_point(view, column, row));
    return (rm_submap_sample){rm_vec_point(position), rm_submap_shade(view->colour[i]), (float)weight};
}

/* Seen at a low angle, rows of cells lie far apart on the reef. Each cell is spread over the way to the last. */
static void sample_view(const rm_depth_map *view, const rm_pose *cam_from_world, double typical, GArray *samples)
{
    g_autofree rm_submap_sample *above = g_new0(rm_submap_sample, view->grid.width);
    guint count = samples->len;
    for (int row = 0; row < view->grid.height; row++) {
        g_array_set_size(samples, count + (guint)view->grid.width * MAX_STEPS);
        for (int column = 0; column < view->grid.width; column++) {
            rm_submap_sample last = above[column], now = sample_cell(view, cam_from_world, typical, column, row);
            above[column] = now;
            if (now.weight == 0)
                continue;
            rm_vec3 from = rm_point_vec(now.position), offset = rm_sub(rm_point_vec(last.position), from);
            double cells = rm_norm(offset) * view->grid.focal / typical;
            int steps = last.weight > 0 && cells < MAX_STEPS * STEP ? (int)(cells / STEP) + 1 : 1;
            for (int k = 0; k < steps; k++) {
                float share = (float)k / (float)steps;
                g_array_index(samples, rm_submap_sample, count++) =
                    (rm_submap_sample){rm_vec_point(rm_add(from, rm_scale(offset, share))),
                                       now.shade + share * (last.shade - now.shade), now.weight / (float)steps};
            }
        }
    }
    g_array_set_size(samples, count);
}

bool rm_submap_of_span(const rm_submap_span *span, const rm_map *map, const rm_depth_maps *depths, rm_submap *submap)
{
    rm_depth_map views[VIEWS_PER_SPAN] = {0};
    int count = span->end_view - span->first_view;
    bool read = true;
    for (int i = 0; i < count && read; i++)
        read = rm_depth_maps_read(depths, span->first_view + i, &views[i]);
    if (read) {
        double typical = median_depth(views, count);
        g_autoptr(GArray) samples = RM_ARRAY_OF(rm_submap_sample);
        for (int i = 0; i < count; i++)
            sample_view(&views[i], &rm_map_frame_at(map, views[i].frame)->cam_from_world, typical, samples);
        rm_vec3 water = rm_sub((rm_vec3){0, 0, 0.5}, span->optical_axis);
        *submap =
            rm_submap_new((rm_submap_sample *)samples->data, (int)samples->len, typical / views[0].grid.focal, water);
    }
    for (int i = 0; i < count; i++)
        rm_depth_map_clear(&views[i]);
    return read;
}
