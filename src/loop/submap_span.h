/* A span is a short run of keyframes, whose depth maps make one submap. */
#pragma once

#include "loop/submap.h"
#include "mvs/depth_maps.h"

typedef struct {
    int first_view, end_view;
    int frame, part;              /* the middle view's */
    rm_vec3 camera, optical_axis; /* there, in the part's world */
    double travelled;             /* nominal units from the part's first span */
} rm_submap_span;

/* Appends a span that stands at `frame`, measuring how far it is from the last one of its part. */
void rm_submap_spans_add(GArray *spans, const rm_map *map, int frame, int first_view, int end_view);

/* An array of rm_submap_span that covers the depth maps in order, for the caller to unref. */
GArray *rm_submap_spans_cut(const rm_map *map, const rm_depth_maps *depths);

/* False for two spans of one onward swim, which odometry has connected already. */
bool rm_submap_spans_are_separate(const rm_submap_span *earlier, const rm_submap_span *later);

/* False if a depth map cannot be read. */
bool rm_submap_of_span(const rm_submap_span *span, const rm_map *map, const rm_depth_maps *depths, rm_submap *submap);

/* Whether a route is so much longer than the distance between its ends that it comes back on itself. */
bool rm_route_is_detour(double length, double apart);
