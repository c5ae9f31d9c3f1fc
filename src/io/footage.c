#include "io/footage.h"

#include "image/resize.h"
#include "io/keyframe_spool.h"
#include "io/keyframe_store.h"
#include "io/photo_sequence.h"
#include "io/telemetry.h"
#include "io/video.h"

enum { BATCH_FRAMES = 12 };
enum { MAX_HELD_PIXELS = 4 * 3840 * 2160 }; /* in the decoder's pictures of one batch */

/* A video's place in the whole footage. */
typedef struct {
    rm_video video;
    int first_index, clip;
    double start; /* seconds */
} video_file;

/* A run of indices, decoded ahead of the caller. A frame that could not be read has no pixels. */
typedef struct {
    rm_footage *footage;
    int first, count;
    rm_frame frames[BATCH_FRAMES];
    AVFrame *pictures[BATCH_FRAMES];    /* as decoded, in case they are to be spooled */
    reefmap_error errors[BATCH_FRAMES]; /* for stills */
} batch;

struct rm_footage {
    const rm_job *job;
    rm_footage_info info;
    rm_listing listing;
    rm_photo_sequence sequence;
    video_file *files;
    int file_count;
    rm_gpmf *telemetry; /* by clip */
    rm_video_cursor sequential, random_access;
    batch batches[2], *ready, *pending;
    rm_task *decoding; /* fills `pending` */
    int next_index, damaged_from;
    rm_keyframe_spool *spool;
    rm_frame_inspector *inspector;
    void *inspector_context;
    double next_inspection; /* seconds */
};

static int even_up(int side)
{
    return side + side % 2;
}

static const video_file *file_of(const rm_footage *footage, int index)
{
    int i = footage->file_count - 1;
    while (i > 0 && footage->files[i].first_index > index)
        i--;
    return &footage->files[i];
}

static double time_of(const rm_footage *footage, int index)
{
    if (footage->info.stills)
        return index;
    const video_file *f = file_of(footage, index);
    return f->start + rm_video_time(&f->video, index - f->first_index);
}

/* The largest even size within the limit whose pixels stay square to a tenth of a pixel at the picture's edge. */
void rm_footage_choose_size(rm_footage_info *info)
{
    const double tolerance = 0.1, max_reduction = 0.1;
    int full_long = MAX(info->full_width, info->full_height), full_short = MIN(info->full_width, info->full_height);
    int largest = MIN(full_long, info->stills ? RM_STILLS_WORKING_SIDE : RM_VIDEO_WORKING_SIDE) & ~1;
    double min_error = INFINITY;
    for (int side = largest; side > largest * (1 - max_reduction) && min_error > tolerance; side -= 2) {
        double exact = (double)side * full_short / full_long;
        int other = MIN(2 * (int)lround(exact / 2), full_short & ~1);
        if (fabs(other - exact) / 2 < min_error) {
            min_error = fabs(other - exact) / 2;
            info->width = info->full_width == full_long ? side : other;
            info->height = info->full_width == full_long ? other : side;
        }
    }
}

static bool open_stills(rm_footage *footage, reefmap_error *error)
{
    if (!rm_photo_sequence_probe(&footage->listing, footage->job->pool, &footage->sequence, error))
        return false;
    footage->info.full_width = footage->sequence.width;
    footage->info.full_height = footage->sequence.height;
    footage->info.duration = footage->info.frame_count = (int)footage->listing.files->len;
    return true;
}

static bool check_lens_mode(const rm_video *video, const rm_job *job, reefmap_error *error)
{
    const char *changing = video->settings.auto_boost ? "HyperSmooth AutoBoost"
                           : video->settings.zoomed   ? "digital zoom"
                           : video->settings.levelled ? "horizon levelling"
                                                      : NULL;
    if (changing)
        rm_job_note(job, "changing_lens_mode",
                    "%s was filmed with %s, which changes the lens from frame to frame. That is measured and allowed "
                    "for, but sizes are surer without it, and no saved lens will fit.",
                    video->path, changing);
    return !video->settings.spherical || rm_fail(error, REEFMAP_BAD_INPUT,
                                                 "%s is 360-degree footage. Film in HERO mode, or export "
                                                 "one fixed view from it without stabilisation.",
                                                 video->path);
}

bool rm_footage_check_mappable(const rm_footage *footage, reefmap_error *error)
{
    RM_EACH_OF (const video_file, f, footage->files, footage->file_count) {
        char mode = f->video.settings.lens_mode;
        const char *name = mode == 'S' ? "SuperView" : mode == 'H' ? "HyperView" : mode == 'X' ? "Max SuperView" : NULL;
        if (name)
            return rm_fail(
                error, REEFMAP_BAD_INPUT,
                "%s was filmed in %s, which stretches the sides of the picture in a way that no lens does. The "
                "map would be bent, and its sizes wrong. Film in Wide or Linear.",
                f->video.path, name);
    }
    return true;
}

static void validate_telemetry(rm_footage *footage, bool wanted)
{
    RM_EACH_OF (const video_file, f, footage->files, footage->file_count) {
        if (f > footage->files && f[-1].clip == f->clip)
            continue;
        if (!wanted)
            rm_gpmf_clear(&footage->telemetry[f->clip]);
        const char *trouble = rm_telemetry_validate(&footage->telemetry[f->clip], &f->video.settings);
        if (trouble)
            rm_job_note(footage->job, "telemetry_unusable", "The telemetry of %s %s.", f->video.path, trouble);
    }
}

static bool open_videos(rm_footage *footage, reefmap_error *error)
{
    rm_footage_info *info = &footage->info;
    footage->files = g_new0(video_file, footage->listing.files->len);
    footage->telemetry = g_new0(rm_gpmf, footage->listing.files->len);
    for (int i = 0; i < (int)footage->listing.files->len; i++) {
        const rm_listed *listed = rm_listing_at(&footage->listing, i);
        video_file *f = &footage->files[footage->file_count++];
        *f = (video_file){.first_index = info->frame_count, .clip = listed->clip, .start = info->duration};
        if (!rm_video_scan(&f->video, listed->path, &footage->telemetry[f->clip], f->start, footage->job, error) ||
            !check_lens_mode(&f->video, footage->job, error))
            return false;
        const rm_video *first = &footage->files[0].video;
        if (!rm_same_shape(f->video.width, f->video.height, first->width, first->height))
            return rm_fail(error, REEFMAP_BAD_INPUT,
                           "%s is %d x %d pixels but %s is %d x %d. One survey has one lens: map them apart.",
                           listed->path, f->video.width, f->video.height, first->path, first->width, first->height);
        if (i == 0 || f->video.width < info->full_width) {
            info->full_width = f->video.width;
            info->full_height = f->video.height;
        }
        info->frame_count += rm_video_frames(&f->video);
        info->duration += f->video.duration;
        if (info->frame_count > RM_FOOTAGE_MAX_FRAMES)
            return rm_fail(error, REEFMAP_BAD_INPUT,
                           "With %s the footage has %d frames, and the limit is %d. Map it in parts.", listed->path,
                           info->frame_count, RM_FOOTAGE_MAX_FRAMES);
    }
    return true;
}

static bool trim(rm_footage *footage, const rm_footage_options *options, reefmap_error *error)
{
    const double tolerance = 1e-6; /* seconds */
    rm_footage_info *info = &footage->info;
    while (info->first < info->frame_count && time_of(footage, info->first) < options->from - tolerance)
        info->first++;
    info->end = info->frame_count;
    while (options->to > 0 && info->end > info->first && time_of(footage, info->end - 1) > options->to + tolerance)
        info->end--;
    return info->first < info->end ||
           rm_fail(error, REEFMAP_BAD_INPUT, "--from %g and --to %g leave no frames: the footage runs from 0 to %g.",
                   options->from, options->to > 0 ? options->to : info->duration, info->duration);
}

rm_footage *rm_footage_open(const rm_footage_options *options, const rm_job *job, reefmap_error *error)
{
    g_autoptr(rm_footage) footage = g_new0(rm_footage, 1);
    rm_footage_info *info = &footage->info;
    footage->job = job;
    if (!rm_list_footage(options->paths, job, &footage->listing, error))
        return NULL;
    info->stills = footage->listing.stills;
    if (!(info->stills ? open_stills(footage, error) : open_videos(footage, error)) || !trim(footage, options, error))
        return NULL;
    validate_telemetry(footage, !options->no_telemetry);
    rm_footage_choose_size(info);
    if (MIN(info->width, info->height) < RM_FOOTAGE_MIN_SIDE)
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "%s is %d x %d pixels, too small or narrow to map. Give the camera's own file.",
                            rm_listing_at(&footage->listing, 0)->path, info->full_width, info->full_height);
    info->focal_hint = footage->sequence.lenses.of[0].focal * info->width;
    footage->next_index = footage->damaged_from = info->first;
    return g_steal_pointer(&footage);
}

static void empty_batch(batch *b)
{
    for (int i = 0; i < BATCH_FRAMES; i++) {
        rm_frame_clear(&b->frames[i]);
        av_frame_free(&b->pictures[i]);
    }
}

void rm_footage_close(rm_footage *footage)
{
    if (!footage)
        return;
    rm_task_finish(footage->decoding);
    rm_keyframe_spool_free(footage->spool);
    empty_batch(&footage->batches[0]);
    empty_batch(&footage->batches[1]);
    rm_video_cursor_clear(&footage->sequential);
    rm_video_cursor_clear(&footage->random_access);
    for (int i = 0; i < footage->file_count; i++) {
        rm_video_clear(&footage->files[i].video);
        rm_gpmf_clear(&footage->telemetry[i]);
    }
    g_free(footage->telemetry);
    g_free(footage->files);
    rm_photo_sequence_clear(&footage->sequence);
    rm_listing_clear(&footage->listing);
    g_free(footage);
}

const rm_footage_info *rm_footage_about(const rm_footage *footage)
{
    return &footage->info;
}

const rm_lens_hints *rm_footage_lenses(const rm_footage *footage)
{
    return &footage->sequence.lenses;
}

const rm_photo_metadata *rm_footage_photo(const rm_footage *footage, int index)
{
    return footage->info.stills ? &footage->sequence.photos[index].about : NULL;
}

const rm_photo_sequence *rm_footage_sequence(const rm_footage *footage)
{
    return &footage->sequence;
}

void rm_footage_inspect(rm_footage *footage, rm_frame_inspector *inspector, void *context)
{
    rm_task_finish(g_steal_pointer(&footage->decoding));
    footage->inspector = inspector;
    footage->inspector_context = context;
}

static void inspect(rm_footage *footage, const rm_video *video, int index, const rm_frame *working)
{
    const rm_footage_info *info = &footage->info;
    double time = time_of(footage, index);
    g_auto(rm_frame) full = {0};
    if (!footage->inspector || time < footage->next_inspection || !working->luma.pixels)
        return;
    if (info->full_width > info->width + 1)
        rm_video_frame(video, footage->sequential.decoder.picture, info->full_width & ~1, info->full_height & ~1,
                       &full);
    footage->next_inspection =
        time + footage->inspector(footage->inspector_context, index, full.luma.pixels ? &full.luma : &working->luma);
}

static void decode_still(void *context, int i)
{
    batch *b = context;
    const rm_footage_info *info = &b->footage->info;
    const rm_listed *listed = rm_listing_at(&b->footage->listing, b->first + i);
    rm_photo_sequence_frame(&b->footage->sequence, b->first + i, info->width, info->height, &b->frames[i],
                            &b->errors[i]);
    b->frames[i].clip = listed->clip;
    b->frames[i].lens = b->footage->sequence.photos[b->first + i].lens;
    b->frames[i].crop.zoom = b->footage->sequence.photos[b->first + i].zoom;
}

static void decode_video(rm_footage *footage, int index, rm_frame *frame, AVFrame **picture)
{
    const video_file *f = file_of(footage, index);
    rm_video_cursor *cursor = &footage->sequential;
    int number = index - f->first_index;
    if (cursor->video != &f->video || cursor->number < number)
        rm_video_cursor_move(cursor, &f->video, number, rm_pool_threads(footage->job->pool));
    if (cursor->video && cursor->number == number)
        rm_video_frame(&f->video, cursor->decoder.picture, footage->info.width, footage->info.height, frame);
    /* A graphics card has few pictures to lend. */
    if (footage->spool && frame->luma.pixels && !cursor->decoder.picture->hw_frames_ctx)
        *picture = av_frame_clone(cursor->decoder.picture);
    inspect(footage, &f->video, index, frame);
    frame->clip = f->clip;
    frame->attitude = rm_telemetry_at(&footage->telemetry[f->clip], time_of(footage, index), f->video.quarter_turns);
    frame->crop.port = rm_telemetry_port(&footage->telemetry[f->clip], time_of(footage, index), f->video.quarter_turns);
    frame->exposure = rm_telemetry_exposure(&footage->telemetry[f->clip], time_of(footage, index));
}

static void decode_batch(void *context, int unused G_GNUC_UNUSED)
{
    batch *b = context;
    rm_footage *footage = b->footage;
    empty_batch(b);
    for (int i = 0; i < b->count && !footage->info.stills; i++)
        decode_video(footage, b->first + i, &b->frames[i], &b->pictures[i]);
    if (footage->info.stills)
        rm_parallel_for(footage->job->pool, b->count, decode_still, b);
    for (int i = 0; i < b->count; i++) {
        b->frames[i].index = b->first + i;
        b->frames[i].time = time_of(footage, b->first + i);
    }
}

static void prefetch(rm_footage *footage, int first)
{
    batch *b = footage->pending = &footage->batches[footage->ready == &footage->batches[0]];
    b->footage = footage;
    b->first = first;
    int held = footage->spool ? MAX_HELD_PIXELS / footage->info.full_width / footage->info.full_height : BATCH_FRAMES;
    b->count = MIN(CLAMP(held, 2, BATCH_FRAMES), footage->info.end - first);
    footage->decoding = rm_task_start(footage->job->pool, decode_batch, b);
}

static const batch *batch_with(rm_footage *footage, int index)
{
    if (!footage->pending)
        prefetch(footage, index);
    if (index == footage->pending->first) {
        rm_task_finish(footage->decoding);
        footage->ready = footage->pending;
        prefetch(footage, index + footage->ready->count);
    }
    return footage->ready;
}

static void note_damage(rm_footage *footage, int intact_index)
{
    int first = footage->damaged_from;
    footage->damaged_from = intact_index + 1;
    if (footage->info.stills || first >= intact_index)
        return;
    rm_job_note(footage->job, "footage_damaged",
                "%s is damaged: the %d frames from %.1f s to %.1f s of the footage are left out.",
                file_of(footage, first)->video.path, intact_index - first, time_of(footage, first),
                time_of(footage, intact_index - 1));
}

const rm_frame *rm_footage_next(rm_footage *footage)
{
    while (footage->next_index < footage->info.end) {
        int index = footage->next_index++;
        const batch *b = batch_with(footage, index);
        const rm_frame *frame = &b->frames[index - b->first];
        if (frame->luma.pixels) {
            note_damage(footage, index);
            return frame;
        }
        if (footage->info.stills)
            rm_job_note(footage->job, "photo_left_out", "%s It is left out.", b->errors[index - b->first].message);
    }
    note_damage(footage, footage->info.end);
    return NULL;
}

void rm_footage_spool_keyframes(rm_footage *footage, const char *path)
{
    const rm_footage_info *info = &footage->info;
    if (!info->stills && info->full_width > info->width)
        footage->spool =
            rm_keyframe_spool_new(path, even_up(info->full_width), even_up(info->full_height), footage->job->pool);
}

void rm_footage_keep(rm_footage *footage, int index)
{
    batch *b = footage->ready;
    if (b && index >= b->first && index < b->first + b->count && b->pictures[index - b->first])
        rm_keyframe_spool_add(footage->spool, &file_of(footage, index)->video, index,
                              g_steal_pointer(&b->pictures[index - b->first]));
}

static bool check_index(const rm_footage *footage, int index, reefmap_error *error)
{
    return (index >= 0 && index < footage->info.frame_count) ||
           rm_fail(error, REEFMAP_BAD_INPUT, "There is no frame %d: the footage has frames 0 to %d.", index,
                   footage->info.frame_count - 1);
}

typedef struct {
    rm_footage *footage;
    const rm_frame_request *request;
    rm_image *images;
    rm_frame *frames; /* of video, until they become images */
    reefmap_error *errors;
} fetching;

static void fetch_still(void *context, int i)
{
    const fetching *f = context;
    const rm_frame_request *r = f->request;
    rm_image *image = &f->images[i];
    if (rm_photo_sequence_read(&f->footage->sequence, r->indices[i], MAX(r->width, r->height), image, &f->errors[i]) &&
        (image->width != r->width || image->height != r->height)) {
        g_auto(rm_image) whole = *image;
        *image = rm_image_resize(&whole, r->width, r->height);
    }
}

static void fetch_spooled(void *context, int i)
{
    const fetching *f = context;
    g_auto(rm_frame) frame = {0};
    if (rm_keyframe_spool_get(f->footage->spool, f->request->indices[i], &frame))
        f->images[i] = rm_frame_rgb(&frame, f->request->width, f->request->height);
}

static bool decode_again(const fetching *f, int i)
{
    const rm_frame_request *r = f->request;
    const rm_footage_info *info = &f->footage->info;
    const video_file *file = file_of(f->footage, r->indices[i]);
    rm_video_cursor *cursor = &f->footage->random_access;
    int number = r->indices[i] - file->first_index;
    /* A small picture comes by way of the working frame, so that it is the same as what the tracker saw. */
    bool small = r->width <= info->width;
    int width = r->keyframes ? info->full_width : small ? info->width : r->width;
    int height = r->keyframes ? info->full_height : small ? info->height : r->height;
    return (rm_video_cursor_move(cursor, &file->video, number, rm_pool_threads(f->footage->job->pool)) &&
            cursor->number == number &&
            rm_video_frame(&file->video, cursor->decoder.picture, even_up(width), even_up(height), &f->frames[i])) ||
           rm_fail(&f->errors[i], REEFMAP_BAD_INPUT, "Frame %d of %s is damaged.", number, file->video.path);
}

static void convert_decoded(void *context, int i)
{
    const fetching *f = context;
    g_auto(rm_frame) frame = f->frames[i];
    if (frame.luma.pixels && f->request->keyframes)
        rm_keyframe_round_trip(&frame);
    if (frame.luma.pixels)
        f->images[i] = rm_frame_rgb(&frame, f->request->width, f->request->height);
}

bool rm_footage_fetch_many(rm_footage *footage, const rm_frame_request *request, rm_image *images, reefmap_error *error)
{
    for (int i = 0; i < request->count; i++)
        images[i] = (rm_image){0};
    for (int i = 0; i < request->count; i++)
        if (!check_index(footage, request->indices[i], error))
            return false;
    rm_pool *pool = footage->job->pool;
    g_autofree rm_frame *frames = g_new0(rm_frame, request->count);
    g_autofree reefmap_error *errors = g_new0(reefmap_error, request->count);
    fetching f = {footage, request, images, frames, errors};
    if (footage->info.stills) {
        rm_parallel_for(pool, request->count, fetch_still, &f);
        return rm_first_error(errors, request->count, error);
    }
    if (request->keyframes && footage->spool) {
        rm_keyframe_spool_close(footage->spool);
        rm_parallel_for(pool, request->count, fetch_spooled, &f);
    }
    for (int i = 0; i < request->count; i++)
        if (!images[i].pixels && !decode_again(&f, i))
            break;
    rm_parallel_for(pool, request->count, convert_decoded, &f);
    return rm_first_error(errors, request->count, error);
}

bool rm_footage_fetch(rm_footage *footage, int index, int width, int height, rm_image *rgb, reefmap_error *error)
{
    return rm_footage_fetch_many(footage, &(rm_frame_request){&index, 1, width, height, false}, rgb, error);
}
