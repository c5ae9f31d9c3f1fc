/* A dive's footage as one run of upright frames: videos and their chapters, or a folder of stills. */
#pragma once

#include "base/job.h"
#include "io/lens_hints.h"
#include "io/photo_sequence.h"

/* Frames are shrunk until their long side is at most this many pixels, and never enlarged. */
enum { RM_VIDEO_WORKING_SIDE = 960, RM_STILLS_WORKING_SIDE = 1280 };

enum { RM_FOOTAGE_MAX_FRAMES = 1000000, RM_FOOTAGE_MIN_SIDE = 64 };

typedef struct rm_footage rm_footage;

typedef struct {
    const char *const *paths; /* ends with NULL */
    double from, to;          /* in the frames' time; `to` is 0 for the end */
    bool no_telemetry;
} rm_footage_options;

typedef struct {
    bool stills;
    int width, height;           /* the working size */
    int full_width, full_height; /* as filmed, upright */
    int frame_count;             /* trimmed frames included */
    int first, end;              /* the indices left by trimming: first <= index < end */
    double duration;             /* in the frames' time */
    double focal_hint;           /* pixels at the working size, in air, from EXIF; 0 if unknown */
} rm_footage_info;

/* Sets the working size from the full one. */
void rm_footage_choose_size(rm_footage_info *info);

/* Borrows `job`, for its threads and notes, until the footage is closed. */
rm_footage *rm_footage_open(const rm_footage_options *options, const rm_job *job, reefmap_error *error);
void rm_footage_close(rm_footage *footage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_footage, rm_footage_close)

const rm_footage_info *rm_footage_about(const rm_footage *footage);

/* Fails for video whose camera says that it stretched the picture unevenly. That can still be labelled. */
bool rm_footage_check_mappable(const rm_footage *footage, reefmap_error *error);

/* Numbered as rm_frame's `lens` is. */
const rm_lens_hints *rm_footage_lenses(const rm_footage *footage);

/* Of the frame with this index, or NULL for video. */
const rm_photo_metadata *rm_footage_photo(const rm_footage *footage, int index);

/* All the photos, for stills. */
const rm_photo_sequence *rm_footage_sequence(const rm_footage *footage);

/* Sees a video frame at the size filmed, in the thread that decodes it. Returns the seconds until the next that it
 * wants. */
typedef double rm_frame_inspector(void *context, int index, const rm_image *luma);

/* For the frames that are decoded from now on. NULL ends it, once those under way are done. */
void rm_footage_inspect(rm_footage *footage, rm_frame_inspector *inspector, void *context);

/* The next frame at the working size, borrowed until the next call; NULL after the last. Later frames are decoded
 * meanwhile. Damage is passed over, with a note. */
const rm_frame *rm_footage_next(rm_footage *footage);

/* Before the first frame is read: the frames that rm_footage_keep names are put by in a file, at the size filmed. The
 * caller removes the file once the footage is closed. Stills, and video at the working size, need none. */
void rm_footage_spool_keyframes(rm_footage *footage, const char *path);

/* Says that a frame is a keyframe, in rising order. It is spooled if it is among the last few that were read. */
void rm_footage_keep(rm_footage *footage, int index);

/* One frame again, as RGB of any size. Costs a seek, so ask in rising order. For one thread at a time; it does not
 * disturb rm_footage_next. */
bool rm_footage_fetch(rm_footage *footage, int index, int width, int height, rm_image *rgb, reefmap_error *error);

typedef struct {
    const int *indices; /* rising */
    int count;
    int width, height;
    /* Video may then come from the spool. What is not there is compressed as if it were, so that the pictures are the
     * same in a run that was resumed. */
    bool keyframes;
} rm_frame_request;

/* The same for several, side by side. The caller clears the images, also after a failure. */
bool rm_footage_fetch_many(rm_footage *footage, const rm_frame_request *request, rm_image *images,
                           reefmap_error *error);
