/* The pictures that stereo works on. A photo through a narrow lens shows a voxel ten pixels wide. The cost of a sweep
 * goes with the cube of the resolution, and fusion would average the finer depths away, so such photos are reduced. */
#pragma once

#include "mvs/view_selection.h"

typedef struct rm_view_pictures rm_view_pictures;

/* Borrows both. */
rm_view_pictures *rm_view_pictures_new(const rm_map *map, const rm_keyframe_store *store);
void rm_view_pictures_free(rm_view_pictures *pictures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_view_pictures, rm_view_pictures_free)

/* The map with its lenses at the size of these pictures, for planning and sweeping. Borrowed. */
const rm_map *rm_view_pictures_map(const rm_view_pictures *pictures);

/* Holds the pictures of these plans, and no others. */
void rm_view_pictures_hold(rm_view_pictures *pictures, const rm_stereo_plan *plans, int count, rm_pool *pool);

/* Lends those of one such plan: the reference view's, then its sources'. False if one is missing or of another size. */
bool rm_view_pictures_of(const rm_view_pictures *pictures, const rm_stereo_plan *plan,
                         rm_frame frames[RM_MAX_SOURCES + 1]);
