/* Which points of the surface a frame sees: frustum culling, then a z-buffer of splats. */
#pragma once

#include "base/lanes.h"
#include "sfm/map.h"
#include "surface/surface.h"

typedef struct {
    int point;    /* in the surface */
    float x, y;   /* pixels of the frame as filmed, at the map's lens's size */
    float range;  /* in the surface's units */
    float facing; /* cosine between the point's normal and the direction to the camera, above 0 */
} rm_visible_point;

/* The x, y, range and facing of eight. */
RM_INLINE rm_f8x4 rm_visible_points_gather(const rm_visible_point *points, rm_i8 at)
{
    return rm_gather4((const char *)points + offsetof(rm_visible_point, x), sizeof *points, at);
}

typedef struct rm_visibility rm_visibility;

/* Borrows both, which must be in the same units, and whose points and poses must then stay as they are. */
rm_visibility *rm_visibility_new(const rm_surface *surface, const rm_map *map);
void rm_visibility_free(rm_visibility *visibility);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_visibility, rm_visibility_free)

/* The rm_visible_point of every point that is inside the picture, faces the camera, is not occluded and is no farther
 * than depth is measured, in the order of the points. `frame` is any of the map's frames, key or not; one of another
 * part sees nothing. Takes a few milliseconds however large the surface, and any number of threads may call at once.
 * The caller unrefs the array. */
GArray *rm_visible_points(const rm_visibility *visibility, int frame);

typedef struct {
    int every;   /* takes one point in this many, with a rougher occlusion test */
    float inset; /* a point seen edge on is placed this many voxels under the surface */
} rm_visibility_sampling;

/* rm_visible_points with options. */
GArray *rm_visible_points_sampled(const rm_visibility *visibility, int frame, rm_visibility_sampling sampling);

typedef struct {
    rm_vec3 centre;
    double radius;
} rm_sphere;

/* From now on, a frame that has none of these rm_sphere in its frustum sees nothing. They are borrowed. NULL ends that.
 */
void rm_visibility_focus(rm_visibility *visibility, const GArray *spheres);

/* The greatest range at which a point is seen. */
float rm_visibility_max_range(const rm_visibility *visibility);

enum { RM_MAX_RANGE_GAIN = 4 };

/* How good a view of a point is: 1 if it faces the camera at the greatest range, and more when nearer. It goes with the
 * pixels that a piece of reef fills, with one more power of range for the water. */
float rm_view_quality(const rm_visibility *visibility, const rm_visible_point *seen);

/* The same for eight. */
RM_INLINE rm_f8 rm_view_qualities(float max_range, rm_f8 range, rm_f8 facing)
{
    rm_f8 gain = rm_f8_min(max_range / range, rm_f8_all(RM_MAX_RANGE_GAIN));
    return facing * gain * gain * gain;
}
