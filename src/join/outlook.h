/* Ties between two keyframes that see the reef from about the same place, found in their pictures. */
#pragma once

#include "surface/depths.h"

typedef struct {
    int frame;           /* in the map's frames */
    rm_depth_view depth; /* may be empty for a still, whose blobs are the map's own points */
    GArray *blobs;       /* rm_blob; NULL until rm_outlook_describe has found the picture */
} rm_outlook;

void rm_outlook_describe(rm_outlook *outlook, const rm_map *map, const rm_store *pictures, rm_pool *pool);
void rm_outlook_clear(rm_outlook *outlook);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_outlook, rm_outlook_clear)

/* Appends an rm_tie for each matched blob whose range both sides know. */
void rm_outlooks_match(const rm_map *map, const rm_outlook *first, const rm_outlook *second, GArray *ties,
                       rm_pool *pool);

/* Drops the ties that disagree with the rest on how the two worlds lie. False unless many remain. */
bool rm_ties_agree(const rm_map *map, GArray *ties, rm_similarity *first_from_second);

/* One end of a tie in its part's world. */
static inline rm_vec3 rm_tie_end(const rm_map *map, const rm_tie *tie, int side)
{
    return rm_pose_undo(&rm_map_frame_at(map, tie->frame[side])->cam_from_world, tie->in_cam[side]);
}
