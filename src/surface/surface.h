/* The reef as oriented points on the zero level of a TSDF, in the world of one part of the map. Plain arrays. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/pool.h"
#include "geometry/vector.h"
#include "image/image.h"

/* In nominal units: about 1 cm at a diver's usual height. */
#define RM_VOXEL_SIZE 0.012

typedef struct {
    float x, y, z;
} rm_point;

static inline rm_vec3 rm_point_vec(rm_point p)
{
    return (rm_vec3){p.x, p.y, p.z};
}

static inline rm_point rm_vec_point(rm_vec3 v)
{
    return (rm_point){(float)v.x, (float)v.y, (float)v.z};
}

/* Each voxel that the reef passes through holds one point, so level ground has one point for each voxel_size^2 and
 * slanted ground up to 1.7. Points that are near in space are mostly near in the arrays. */
typedef struct {
    int part; /* of the map */
    int count;
    double voxel_size; /* in the surface's present units */
    double unit;       /* the length of a nominal unit, in those units */
    rm_point *position;
    rm_point *normal;    /* unit, into the water */
    rm_colour *colour;   /* sRGB, with caustics and the water taken out */
    uint8_t *views;      /* depth maps that agree on the point, up to 255 */
    uint8_t *coarse;     /* 1 where the pictures would not match, so that the point's depth is interpolated */
    uint8_t *crossings;  /* the zero crossings on the edges of the point's voxel: for mesh.h */
    uint8_t *class_id;   /* 0 where no view labelled it well */
    uint8_t *confidence; /* the class's share of the votes, times 255 */
    uint32_t *colony;    /* 0 for none; left for ecology to fill */
} rm_surface;

/* `count` zeroed points, with the nominal voxel size. */
rm_surface *rm_surface_new(int count);
rm_surface *rm_surface_copy(const rm_surface *surface);
void rm_surface_free(rm_surface *surface);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_surface, rm_surface_free)

/* Adds zeroed points at the end. */
void rm_surface_grow(rm_surface *surface, int added);

/* Multiplies positions, voxel size and unit. Scale the map's part alike before using the two together. */
void rm_surface_scale(rm_surface *surface, double factor);

/* Drops the points whose `keep` is 0. The rest stay in order. */
void rm_surface_keep(rm_surface *surface, const uint8_t *keep);

/* A file with every field. A compact one has a quarter of the size, and holds positions to 1/256 of a voxel and normals
 * to half a degree. */
bool rm_surface_save(const rm_surface *surface, const char *path, reefmap_error *error);
bool rm_surface_save_compact(const rm_surface *surface, const char *path, rm_pool *pool, reefmap_error *error);
rm_surface *rm_surface_load(const char *path, rm_pool *pool, reefmap_error *error);
