/* Precise tracks for the final adjustment: small patches, each matched from the keyframe that it was cut from into the
 * keyframes on both sides. KLT tracks say where to look.
 *
 * As relief unfolds under a patch, the match creeps onto its nearest surface. Followed only forwards, that passes for a
 * growing scale. Followed both ways, the two halves cancel. */
#pragma once

#include "base/pool.h"
#include "features/affine_lk.h"
#include "sfm/tracks.h"

/* Where one KLT track was in the keyframe before ([0]) and is in this one ([1]). */
typedef struct {
    int track;
    rm_affine_warp warp[2];
} rm_patch_guide;

typedef struct rm_patch_tracker rm_patch_tracker;

rm_patch_tracker *rm_patch_tracker_new(rm_pool *pool);
void rm_patch_tracker_free(rm_patch_tracker *tracker);

/* Copies the next keyframe's high-pass picture and its corners' responses, and works on them beside the caller. */
void rm_patch_tracker_push(rm_patch_tracker *tracker, const rm_image *highpass, const rm_plane *responses,
                           const rm_patch_guide *guides, int count);

/* Waits for that work. Borrowed until the next push, which adds to the last few keyframes. */
rm_patch_tracks *rm_patch_tracker_tracks(rm_patch_tracker *tracker);
