#include "loop/open_loops.h"

#include "loop/submap_graph.h"
#include "loop/submap_span.h"
#include "sfm/unordered/covisibility.h"

enum { MIN_SHARED = 10 };              /* points, that hold two photos together */
static const double PLACE_SPACING = 1; /* nominal units of route between the photos from which routes are followed */

static rm_vec3 centre_of(const rm_map *map, int frame)
{
    return rm_pose_centre(&rm_map_frame_at(map, frame)->cam_from_world);
}

/* A node for each frame. A photo that is held by few points hangs on the one with which it shares most. */
static rm_submap_graph *covisibility_graph(const rm_map *map)
{
    rm_submap_graph *graph = rm_submap_graph_new(rm_map_frame_count(map));
    g_auto(rm_lists) frames_by_point = rm_frames_by_point(map);
    for (int frame = 0; frame < graph->count; frame++) {
        int part = rm_map_frame_at(map, frame)->part;
        if (part == RM_UNPOSED)
            continue;
        g_autoptr(GArray) around = rm_covisible_frames(map, &frames_by_point, frame, part);
        for (guint i = 0; i < around->len; i++) {
            rm_covisible other = g_array_index(around, rm_covisible, i);
            if (other.shared >= MIN_SHARED ? other.frame < frame : i == 0)
                rm_submap_graph_add_odometry_edge(graph, frame, other.frame,
                                                  rm_distance(centre_of(map, frame), centre_of(map, other.frame)));
        }
    }
    return graph;
}

bool rm_stills_have_open_loops(const rm_map *map, double reach, double drift_share)
{
    g_autoptr(rm_submap_graph) graph = covisibility_graph(map);
    g_autofree bool *visited = g_new0(bool, graph->count);
    for (int frame = 0; frame < graph->count; frame++) {
        int part = rm_map_frame_at(map, frame)->part;
        if (visited[frame] || part == RM_UNPOSED)
            continue;
        g_autofree rm_submap_route *routes = rm_submap_graph_routes(graph, frame);
        for (int other = 0; other < graph->count; other++) {
            if (rm_map_frame_at(map, other)->part != part)
                continue;
            double route = routes[other].length, apart = rm_distance(centre_of(map, frame), centre_of(map, other));
            if (isinf(route) || (rm_route_is_detour(route, apart) && apart < reach + drift_share * route))
                return true;
            visited[other] |= route < PLACE_SPACING;
        }
    }
    return false;
}
