/* Instance segmentation of the surface: which points are which colony (docs/methods/colonies.md). */
#pragma once

#include "base/job.h"
#include "geometry/polygons.h"
#include "io/keyframe_store.h"
#include "semantics/boxes.h"
#include "semantics/label_cache.h"
#include "sfm/map.h"
#include "surface/surface.h"

/* All borrowed. Surface and map must be in the same units, whichever they are. */
typedef struct {
    const rm_surface *surface; /* labelled, unless there are boxes */
    const rm_map *map;
    const rm_classes *classes;
    double metres_per_unit;            /* 0 if not known: the camera is then taken to be RM_NOMINAL_ALTITUDE m up */
    const rm_keyframe_store *pictures; /* or NULL, which leaves the surface's shape and colour to go by */
    const rm_label_cache *labels;      /* the label images that were fused onto the surface, or NULL */
    const rm_boxes *boxes;             /* or NULL. Colonies then come from them, and `classes` must be theirs. */
    rm_vec2 filmed;                    /* width and height of the frames that the boxes were drawn on */
} rm_segmentation_inputs;

/* The plane through a camera and one side of a detector's box, which touches the colony. */
typedef struct {
    rm_vec3 eye, normal;
} rm_tangent_plane;

/* One colony, of any size. The probabilities say how near the decisions were to going the other way. */
typedef struct {
    int class_id;        /* of most of its points */
    rm_polygons outline; /* its mapped tissue from above, in the surface's units; never empty */
    int neighbour;       /* the id of the colony that it came nearest to joining, or 0 */
    float p_merge;       /* that the two are one colony */
    float p_split;       /* that it is more than one colony */
    float p_spurious;    /* that it is no colony, but stray labels or boxes */
    rm_tangent_plane *tangents;
    int tangent_count;
} rm_instance;

typedef struct {
    int point_count;
    uint32_t *id;      /* of each point's instance, from 1; 0 for none */
    uint8_t *class_id; /* of each point: the surface's, but for boxes and for patches of another kind on a colony */
    int count;
    rm_instance *instances; /* the one with id i is instances[i - 1] */
    double outline_cell;    /* side of the grid that the outlines were traced on */
} rm_segmentation;

rm_segmentation *rm_segment_colonies(const rm_segmentation_inputs *inputs, const rm_job *job, reefmap_error *error);
void rm_segmentation_free(rm_segmentation *segmentation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_segmentation, rm_segmentation_free)

/* Multiplies its lengths, as rm_surface_scale does the surface's. */
void rm_segmentation_scale(rm_segmentation *segmentation, double factor);

/* A working file. Loading fails unless it is of a surface of `point_count` points. */
bool rm_segmentation_save(const rm_segmentation *segmentation, const char *path, reefmap_error *error);
rm_segmentation *rm_segmentation_load(const char *path, int point_count, reefmap_error *error);
