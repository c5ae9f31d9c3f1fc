/* What is known of each colony. Lengths are in the surface's units, and NaN stands for a value that is not known. */
#pragma once

#include "geometry/polygons.h"

typedef enum {
    RM_SHAPE_NONE,      /* seen too little for a volume */
    RM_SHAPE_SURFACE,   /* the mapped surface, down to the seabed */
    RM_SHAPE_ELLIPSOID, /* the same, with the fitted ellipsoid for a side that was not seen */
    RM_SHAPE_TABLE,     /* a plate */
    RM_SHAPE_BARREL,    /* the mapped surface with its hollow filled */
    RM_SHAPE_HULL       /* the convex hull within the outline, water between the branches included */
} rm_shape;

/* A lower-case word; empty for none. */
const char *rm_shape_name(rm_shape shape);

typedef struct {
    rm_vec3 centre;
    rm_mat3 axes; /* unit, as rows, right-handed; the last is the nearest to upright and points up */
    rm_vec3 radii;
} rm_ellipsoid;

/* The frame that shows a colony best, and where in it, as shares of the picture's width and height. */
typedef struct {
    int frame; /* as rm_frame.index; -1 if there is none */
    double time;
    double left, top, right, bottom;
} rm_photo;

/* An estimate and its 95% interval. */
typedef struct {
    double value, low, high;
    double sigma_below, sigma_above; /* the error of measuring alone, without the scale's or the segmentation's */
} rm_size;

/* The probabilities that an outline is not that of one whole colony. */
typedef struct {
    double spurious; /* it is no colony */
    double fragment; /* it is one colony with its neighbour */
    double fused;    /* it holds several */
} rm_segmentation_risk;

static inline double rm_segmentation_confidence(rm_segmentation_risk risk)
{
    return (1 - risk.spurious) * (1 - risk.fragment) * (1 - risk.fused);
}

/* Of a colony's closed mesh. All 0 if it has none. */
typedef struct {
    double volume, area; /* above the seabed; the area leaves out the base */
    double convexity;    /* volume over that of the convex hull */
    double seen_share;   /* of the area */
} rm_mesh_sizes;

enum { RM_ANCHOR_TEXT = 32, RM_NOTE_TEXT = 256 };

typedef struct {
    int id;       /* from 1, in order along the transect */
    int number;   /* its candidate's, which further edits leave as it is */
    int class_id; /* list it under that class's colony_name */
    /* A spot on the colony in the footage, such as f412x312y540: its name in the edits file, good for any rerun. */
    char anchor[RM_ANCHOR_TEXT];
    rm_vec3 centre; /* of its bounding box */
    rm_vec2 core;   /* the place farthest inside its outline */
    double along;   /* distance along the transect */

    rm_size diameter; /* greatest width from above */
    rm_size width;    /* across that */
    rm_size height;   /* of its top above the seabed under it */
    rm_size planar_area;
    rm_size live_area;    /* the part of the planar area that is not dead */
    rm_size surface_area; /* mapped area, over the share seen for a solid form; NaN if seen too little */
    rm_size volume;       /* above the seabed; never more than planar area times height */
    double seen_share;    /* 0 to 1 */
    double coarse_share;  /* of its mapped surface */
    bool poor_picture;    /* has widened its intervals, which no correction narrows */
    rm_shape shape;       /* what the volume came from */
    double shape_volume;  /* of the whole ellipsoid or hull, if one was used; otherwise the volume */

    rm_ellipsoid ellipsoid;    /* the nine-parameter fit; radii are NaN if there is none */
    rm_vec3 ellipsoid_turn;    /* yaw, pitch and roll in degrees: about z, then the new y, then the new x */
    double ellipsoid_volume;   /* 4/3 pi a b c */
    double ellipsoid_residual; /* RMS distance of the colony's points from it */
    bool ellipsoidal;          /* it fits well enough to stand in for what was not seen */

    double alive_share, bleached_share, dead_share; /* of its surface; NaN for a class without states */
    double class_share;                             /* of its surface that was labelled as this kind of colony */
    rm_segmentation_risk risk;
    int neighbour_id; /* the colony that it may be a fragment of; 0 for none */
    bool cut;         /* by the edge of the map, so its sizes are lower bounds */
    bool beyond;      /* cut, with its centre off the map: it is listed, but in no count */
    bool on_face;     /* of a steep section: its sizes are as seen along the normal, and only its outline from above */
    double scale_error; /* the relative standard error of a length where it is; NaN without a scale */
    bool edited;
    bool confirmed;          /* a person found it right */
    char note[RM_NOTE_TEXT]; /* a person's */
    rm_mesh_sizes mesh;      /* only with fine detail */
    rm_photo photo;
    rm_polygons outline; /* from above */
} rm_colony;
