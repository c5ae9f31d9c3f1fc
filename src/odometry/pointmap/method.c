/* The pointmap tracker. The network knows only pinhole cameras, so frames are rectified for it. The first seconds are
 * held back while the default tracker calibrates the lens, or tests the one given: the network's matches are too coarse
 * to show up even a lens that bends the whole reef. */
#include "odometry/method.h"
#include "camera/rectify.h"
#include "image/resize.h"
#include "odometry/pointmap/odometry.h"
#include "sfm/validate_calibration.h"

enum { CALIBRATION_SECONDS = 10, CALIBRATION_STILLS = 20, MAX_BUFFERED = 600 /* frames */ };

/* A frame at the scaled size, as filmed. */
typedef struct {
    rm_map_frame about;
    rm_image rgb, mask;
} buffered_frame;

typedef struct {
    rm_map *map;
    const rm_job *job;
    rm_pair_network *network;
    rm_map *first_seconds;
    void *calibrator; /* of that map, until the lens is calibrated */
    GArray *buffered;
    rm_rectifier rectifier;
    rm_pointmap_odometry *odometry; /* from then on */
} pointmap;

static void clear_buffered(void *data)
{
    buffered_frame *buffered = data;
    rm_image_clear(&buffered->rgb);
    rm_image_clear(&buffered->mask);
}

static void close_pointmap(void *state)
{
    pointmap *p = state;
    rm_pointmap_odometry_free(p->odometry);
    rm_rectifier_clear(&p->rectifier);
    g_array_unref(p->buffered);
    g_clear_pointer(&p->calibrator, rm_odometry_features.close);
    rm_map_free(p->first_seconds);
    rm_pair_network_free(p->network);
    g_free(p);
}

static void start_odometry(pointmap *p)
{
    const rm_pair_size size = p->network->size;
    rm_lens scaled = rm_lens_resized(&p->map->lens, size.scaled_width, size.scaled_height);
    p->rectifier = rm_rectifier_new(&scaled);
    rm_lens pinhole = p->rectifier.plain;
    int left = (pinhole.width - size.width) / 2, top = (pinhole.height - size.height) / 2;
    pinhole.cx -= left;
    pinhole.cy -= top;
    pinhole.width = size.width;
    pinhole.height = size.height;
    p->odometry = rm_pointmap_odometry_new(p->map, &pinhole, p->network->source, p->job->pool);
}

static void *open_pointmap(const rm_tracker_options *options, rm_map *map, const rm_job *job, reefmap_error *error)
{
    rm_pair_network *network =
        rm_pair_network_open(options->model, options->width, options->height, rm_pool_threads(job->pool), error);
    if (!network)
        return NULL;
    pointmap *p = RM_NEW(pointmap, map, job, network, rm_map_copy(map), .buffered = RM_ARRAY_OF(buffered_frame));
    g_array_set_clear_func(p->buffered, clear_buffered);
    p->calibrator = rm_odometry_features.open(options, p->first_seconds, job, error);
    if (!p->calibrator)
        g_clear_pointer(&p, close_pointmap);
    return p;
}

/* From the scaled size to what the network takes. */
static rm_image rectified(const pointmap *p, const rm_image *image)
{
    g_auto(rm_image) whole = rm_rectify(&p->rectifier, image);
    const rm_pair_size size = p->network->size;
    return rm_image_crop(&whole, (whole.width - size.width) / 2, (whole.height - size.height) / 2, size.width,
                         size.height);
}

/* For a mask that was found earlier. */
static rm_image copy_mask(void *mask, const rm_frame *frame G_GNUC_UNUSED)
{
    return rm_image_copy(mask);
}

typedef struct {
    const pointmap *p;
    const rm_frame *frame;
    const rm_dynamic_mask *dynamic;
} mask_source;

static rm_image find_mask(void *context)
{
    const mask_source *source = context;
    const rm_pair_size size = source->p->network->size;
    g_auto(rm_image) mask = rm_dynamic_mask_of(source->dynamic, source->frame);
    if (!mask.pixels)
        return (rm_image){0};
    g_auto(rm_image) scaled = rm_image_resize_nearest(&mask, size.scaled_width, size.scaled_height);
    return rectified(source->p, &scaled);
}

static bool track(pointmap *p, const buffered_frame *frame, mask_source masks, bool *key, reefmap_error *error)
{
    g_auto(rm_image) picture = rectified(p, &frame->rgb);
    return rm_pointmap_odometry_push(p->odometry, &(rm_pointmap_frame){frame->about, picture, find_mask, &masks}, key,
                                     error);
}

static bool calibrate(pointmap *p, reefmap_error *error)
{
    rm_odometry_features.close(g_steal_pointer(&p->calibrator));
    reefmap_error reason = {0};
    bool calibrated = rm_map_global_ba_validated(p->first_seconds, p->job, &reason) && p->first_seconds->part_count;
    if (reason.status == REEFMAP_BAD_INPUT)
        return rm_fail(error, reason.status, "%s If the footage starts out of the water, skip that with --from.",
                       reason.message);
    if (calibrated && !rm_map_check_unshifted(p->first_seconds, "pointmap", error))
        return false;
    if (calibrated)
        p->map->lens = p->first_seconds->lens;
    else
        rm_job_note(p->job, "lens_untested",
                    "The start of the footage shows no lens, so %s. Start with --from where the swim does.",
                    p->map->lens_given ? "the one given is untested, and a wrong one would bend the reef"
                                       : "frames were rectified for the network with a typical one");
    return true;
}

static bool replay(pointmap *p, reefmap_error *error)
{
    if (!calibrate(p, error))
        return false;
    start_odometry(p);
    RM_EACH (buffered_frame, buffered, p->buffered) {
        bool key = false;
        if (!track(p, buffered, (mask_source){p, NULL, &(rm_dynamic_mask){copy_mask, &buffered->mask}}, &key, error) ||
            !rm_job_progress(p->job, "tracking", 0, error))
            return false;
        clear_buffered(buffered);
    }
    return true;
}

static bool enough_buffered(const pointmap *p, double time)
{
    if (p->map->stills || !p->buffered->len)
        return p->buffered->len >= CALIBRATION_STILLS;
    return p->buffered->len >= MAX_BUFFERED ||
           time - g_array_index(p->buffered, buffered_frame, 0).about.time >= CALIBRATION_SECONDS;
}

static bool push_pointmap(void *state, const rm_frame *frame, const rm_dynamic_mask *dynamic, bool *key,
                          reefmap_error *error)
{
    pointmap *p = state;
    if (p->calibrator && enough_buffered(p, frame->time) && !replay(p, error))
        return false;
    buffered_frame buffered = {rm_map_frame_of(frame), .rgb = rm_frame_rgb(frame, p->network->size.scaled_width,
                                                                           p->network->size.scaled_height)};
    if (p->odometry) {
        bool good = track(p, &buffered, (mask_source){p, frame, dynamic}, key, error);
        clear_buffered(&buffered);
        return good;
    }
    buffered.mask = rm_dynamic_mask_of(dynamic, frame);
    g_array_append_val(p->buffered, buffered);
    bool good =
        rm_odometry_features.push(p->calibrator, frame, &(rm_dynamic_mask){copy_mask, &buffered.mask}, key, error);
    *key = true; /* it may turn out to be one, and then its picture is needed */
    return good;
}

static bool finish_pointmap(void *state, reefmap_error *error)
{
    pointmap *p = state;
    if (p->calibrator && !replay(p, error))
        return false;
    rm_pointmap_odometry_finish(p->odometry);
    return true;
}

const rm_odometry_method rm_odometry_pointmap = {.name = "pointmap",
                                                 .takes_model = true,
                                                 .open = open_pointmap,
                                                 .push = push_pointmap,
                                                 .finish = finish_pointmap,
                                                 .close = close_pointmap};
