#include "odometry/features/video_frontend.h"

#include <math.h>
#include <string.h>

#include "base/quantile.h"
#include "features/jitter.h"
#include "features/shi_tomasi.h"
#include "features/zoom_step.h"
#include "geometry/grid_knn.h"
#include "geometry/pose.h"
#include "odometry/keyframe_policy.h"

enum {
    MAX_TRACKS = 1800,
    FEW_TRACKS = 30,
    VOTERS = 32,
    BATCH = 64, /* tracks to a piece of parallel work */
    NEIGHBOURS = 5
};

static const float WANTED_TRACKS = 800;
static const float GOOD_SIGMA = 0.6F; /* pixels; a worse track counts as only part of one */
static const float MIN_SIGMA = 0.1F;  /* pixels, from drift, which no single frame shows */
static const float ENOUGH_SUPPORT = 0.08F;
static const float MIN_SPACING = 9, FIRST_SPACING = 12, BARE_SPACING = 17,
                   MAX_SPACING = 36; /* pixels between new tracks */

struct rm_video_frontend {
    rm_pool *pool;
    rm_patch_tracker *patches; /* or NULL */
    rm_highpass before, now;
    rm_klt_track *tracks; /* oldest first */
    bool alive[MAX_TRACKS];
    int count, next_id, clip;
    int since_key, confirmed_at_key;
    double key_time;
    float spacing, effective_count;
    rm_vec2f global_shift;
    float support;        /* of that shift */
    rm_attitude attitude; /* of the frame before */
    rm_vec3 rotation;     /* by the gyro, into the frame before */
};

rm_video_frontend *rm_video_frontend_new(rm_pool *pool)
{
    return RM_NEW(rm_video_frontend, pool, .tracks = g_new(rm_klt_track, MAX_TRACKS), .spacing = 16,
                  .since_key = G_MAXINT / 2);
}

void rm_video_frontend_free(rm_video_frontend *frontend)
{
    if (!frontend)
        return;
    rm_highpass_clear(&frontend->before);
    rm_highpass_clear(&frontend->now);
    g_free(frontend->tracks);
    g_free(frontend);
}

void rm_video_frontend_guide(rm_video_frontend *frontend, rm_patch_tracker *patches)
{
    frontend->patches = patches;
}

/* What a change in the gyro's rate does to the middle of the picture. The focal length is a guess, which is enough. */
static rm_vec2f shift_by_gyro(rm_video_frontend *frontend, const rm_frame *frame)
{
    rm_vec3 rotation = {0}, change = {0};
    if (frame->attitude.has_turn && frontend->attitude.has_turn) {
        rotation =
            rm_so3_log(rm_multiply(frame->attitude.cam_from_start, rm_transpose(frontend->attitude.cam_from_start)));
        change = rm_scale(rm_sub(rotation, frontend->rotation), 0.65 * MAX(frame->luma.width, frame->luma.height));
    }
    frontend->attitude = frame->attitude;
    frontend->rotation = rotation;
    return (rm_vec2f){(float)change.y, (float)-change.x};
}

/* Sums the correlation scores of a spread of tracks. Too faint to trust one by one, together they show the change in
 * the whole picture's velocity. Returns the mean squared score at the peak. */
static float vote(const rm_video_frontend *frontend, const int *voters, int count, int level, rm_vec2f *global_shift)
{
    enum { AREA = RM_SHIFTS * RM_SHIFTS };
    float total[AREA] = {0}, scores[AREA];
    for (int i = 0; i < count; i++) {
        rm_klt_track_scan(&frontend->tracks[voters[i]], &frontend->before, &frontend->now, level, *global_shift,
                          scores);
        for (int k = 0; k < AREA; k++)
            total[k] += scores[k] * fabsf(scores[k]);
    }
    rm_vec2f move;
    float peak = rm_correlation_peak(total, RM_SHIFTS, 0, &move);
    global_shift->x += move.x * (float)(1 << level);
    global_shift->y += move.y * (float)(1 << level);
    return peak / (float)count;
}

static int choose_voters(const rm_video_frontend *frontend, int *voters)
{
    int eligible[MAX_TRACKS], count = 0;
    for (int i = 0; i < frontend->count; i++)
        if (rm_klt_track_confirmed(&frontend->tracks[i]) && frontend->tracks[i].missed < 2)
            eligible[count++] = i;
    if (count < VOTERS / 2)
        for (count = 0; count < frontend->count; count++)
            eligible[count] = count;
    int chosen = MIN(count, VOTERS);
    for (int i = 0; i < chosen; i++)
        voters[i] = eligible[i * count / chosen];
    return chosen;
}

/* Looks for no shift first, then for the gyro's, then ever more widely, and stops once the tracks agree. */
static rm_vec2f find_global_shift(rm_video_frontend *frontend, rm_vec2f by_gyro)
{
    int voters[VOTERS], count = choose_voters(frontend, voters);
    rm_vec2f best = {0, 0};
    float best_support = 0.01F;
    for (int attempt = 0; count && attempt < RM_HIGHPASS_LEVELS && best_support < ENOUGH_SUPPORT; attempt++) {
        if (attempt == 1 && by_gyro.x == 0 && by_gyro.y == 0)
            continue;
        rm_vec2f global_shift = attempt == 1 ? by_gyro : (rm_vec2f){0, 0};
        float support = 0;
        for (int level = MAX(attempt, 1); level >= 1; level--)
            support = vote(frontend, voters, count, level, &global_shift);
        if (support > best_support * (attempt ? 1.3F : 1)) {
            best_support = support;
            best = global_shift;
        }
    }
    bool collapsed = best_support < frontend->support / 2 && count >= VOTERS / 2;
    frontend->support = best_support;
    float zoom =
        collapsed ? rm_zoom_step_find(frontend->tracks, voters, count, &frontend->before, &frontend->now, &best) : 1;
    for (int i = 0; zoom != 1 && i < frontend->count; i++)
        rm_zoom_step_apply(&frontend->tracks[i], zoom, &frontend->now.level[0]);
    return best;
}

static void follow_batch(void *context, int batch)
{
    rm_video_frontend *frontend = context;
    for (int i = batch * BATCH; i < MIN(frontend->count, (batch + 1) * BATCH); i++)
        frontend->alive[i] =
            rm_klt_track_follow(&frontend->tracks[i], &frontend->before, &frontend->now, frontend->global_shift);
}

static void follow_all(rm_video_frontend *frontend)
{
    rm_parallel_for(frontend->pool, (frontend->count + BATCH - 1) / BATCH, follow_batch, frontend);
    rm_klt_tracks_test_jitter(frontend->tracks, frontend->count, frontend->alive);
    int kept = 0;
    for (int i = 0; i < frontend->count; i++) {
        if (frontend->alive[i] && kept != i)
            frontend->tracks[kept] = frontend->tracks[i];
        kept += frontend->alive[i];
    }
    frontend->count = kept;
}

/* A keyframe is due when the picture has moved on or the tracks are thinning, but not while most are occluded. */
static bool key_is_due(const rm_video_frontend *frontend, double time, int *confirmed)
{
    float moves[MAX_TRACKS];
    int found = 0, occluded = 0;
    *confirmed = 0;
    RM_EACH_OF (const rm_klt_track, track, frontend->tracks, frontend->count) {
        occluded += track->missed && rm_klt_track_confirmed(track);
        *confirmed += !track->missed && rm_klt_track_confirmed(track);
        if (!track->missed)
            moves[found++] = hypotf(track->warp.x - track->at_key.x, track->warp.y - track->at_key.y);
    }
    if (occluded > 3 * *confirmed + FEW_TRACKS && found < FEW_TRACKS)
        return false;
    if (found < FEW_TRACKS)
        return frontend->since_key >= 2;
    const rm_image *picture = &frontend->now.level[0];
    double motion_share = rm_keyframe_motion_share(time - frontend->key_time);
    /* Where tracks are scarce, each must be observed more often, and the fast ones in front too. */
    bool scarce = frontend->spacing <= MIN_SPACING * 1.15F && frontend->effective_count < WANTED_TRACKS / 3;
    motion_share *= scarce ? 0.5 : 1;
    return rm_quantile(moves, (size_t)found, scarce ? 0.75 : 0.5) >
               motion_share * RM_KEYFRAME_MOTION * MAX(picture->width, picture->height) ||
           (frontend->since_key >= 4 && (float)*confirmed < 0.9F * (float)frontend->confirmed_at_key);
}

/* Starts a track with the median velocity of the nearest guides. */
static void start_track(rm_video_frontend *frontend, rm_vec2f corner, const rm_grid_knn *grid, const int *guides)
{
    int found[NEIGHBOURS];
    int count = grid ? rm_grid_knn_find(grid, (rm_vec2){corner.x, corner.y}, INFINITY, NEIGHBOURS, found) : 0;
    float vx[NEIGHBOURS], vy[NEIGHBOURS];
    for (int i = 0; i < count; i++) {
        const rm_klt_track *guide = &frontend->tracks[guides[found[i]]];
        vx[i] = guide->velocity.x;
        vy[i] = guide->velocity.y;
    }
    rm_klt_track *track = &frontend->tracks[frontend->count++];
    rm_klt_track_start(track, frontend->next_id++, &frontend->now, corner);
    track->guided = count == NEIGHBOURS;
    if (track->guided)
        track->velocity = (rm_vec2f){rm_quantile(vx, NEIGHBOURS, 0.5), rm_quantile(vy, NEIGHBOURS, 0.5)};
}

/* How many good tracks the confirmed ones are worth. */
static float effective_count(const rm_video_frontend *frontend)
{
    float sum = 0;
    for (int i = 0; i < frontend->count; i++)
        if (rm_klt_track_confirmed(&frontend->tracks[i]) && !frontend->tracks[i].missed)
            sum += fminf(1, powf(GOOD_SIGMA / frontend->tracks[i].sigma, 2));
    return sum;
}

/* Tracks are packed closely only around confirmed ones: elsewhere is probably sand or water. */
static rm_image plan_spacing(const rm_video_frontend *frontend)
{
    enum { CELL = 24, AROUND = 2 };
    const rm_image *picture = &frontend->now.level[0];
    rm_image spacing = rm_image_new(picture->width / CELL, picture->height / CELL, 1);
    memset(spacing.pixels, (int)(frontend->confirmed_at_key ? fmaxf(frontend->spacing, BARE_SPACING) : FIRST_SPACING),
           rm_image_bytes(&spacing));
    RM_EACH_OF (const rm_klt_track, track, frontend->tracks, frontend->count) {
        int x = (int)track->warp.x * spacing.width / picture->width,
            y = (int)track->warp.y * spacing.height / picture->height;
        for (int row = MAX(0, y - AROUND); rm_klt_track_confirmed(track) && row <= MIN(spacing.height - 1, y + AROUND);
             row++)
            for (int column = MAX(0, x - AROUND); column <= MIN(spacing.width - 1, x + AROUND); column++)
                spacing.pixels[row * spacing.width + column] = (uint8_t)lroundf(frontend->spacing);
    }
    return spacing;
}

static void end_obstructed_tracks(rm_video_frontend *frontend, const rm_image *dynamic)
{
    const rm_image *picture = &frontend->now.level[0];
    int kept = 0;
    RM_EACH_OF (const rm_klt_track, track, frontend->tracks, frontend->count) {
        int x = (int)track->warp.x * dynamic->width / picture->width,
            y = (int)track->warp.y * dynamic->height / picture->height;
        if (dynamic->pixels[y * dynamic->width + x] != RM_MASK_OBSTRUCTED && &frontend->tracks[kept++] != track)
            frontend->tracks[kept - 1] = *track;
    }
    frontend->count = kept;
}

static void start_tracks(rm_video_frontend *frontend, const rm_plane *responses, rm_image *dynamic)
{
    if (dynamic)
        end_obstructed_tracks(frontend, dynamic);
    int guides[MAX_TRACKS];
    rm_vec2 guide_positions[MAX_TRACKS];
    int guide_count = 0, min_seen = frontend->confirmed_at_key < FEW_TRACKS ? 2 : 4;
    g_autoptr(GArray) corners = g_array_sized_new(false, false, sizeof(rm_vec2f), MAX_TRACKS);
    for (int i = 0; i < frontend->count; i++) {
        rm_klt_track *track = &frontend->tracks[i];
        track->at_key = track->warp;
        RM_APPEND(corners, rm_vec2f, track->warp.x, track->warp.y);
        if (track->seen >= min_seen && !track->missed) {
            guide_positions[guide_count] = (rm_vec2){track->warp.x, track->warp.y};
            guides[guide_count++] = i;
        }
    }
    g_auto(rm_image) spacing = plan_spacing(frontend);
    rm_shi_tomasi_detect(responses, dynamic, &spacing, MAX_TRACKS - frontend->count, corners);
    if (dynamic && corners->len < 2 * FEW_TRACKS) { /* the mask may be wrong, and is then worse than none */
        for (size_t i = 0; i < rm_image_bytes(dynamic); i++)
            dynamic->pixels[i] &= RM_MASK_OBSTRUCTED;
        rm_shi_tomasi_detect(responses, dynamic, &spacing, MAX_TRACKS - (int)corners->len, corners);
    }
    g_autoptr(rm_grid_knn) grid = guide_count ? rm_grid_knn_new(guide_positions, guide_count) : NULL;
    while (frontend->count < (int)corners->len)
        start_track(frontend, g_array_index(corners, rm_vec2f, frontend->count), grid, guides);
}

static void guide_patches(const rm_video_frontend *frontend, const rm_plane *responses)
{
    g_autoptr(GArray) guides = RM_ARRAY_OF(rm_patch_guide);
    RM_EACH_OF (const rm_klt_track, track, frontend->tracks, frontend->count)
        if (!track->missed)
            RM_APPEND(guides, rm_patch_guide, track->id, {track->at_key, track->warp});
    rm_patch_tracker_push(frontend->patches, &frontend->now.level[0], responses, (const rm_patch_guide *)guides->data,
                          (int)guides->len);
}

void rm_video_frontend_push(rm_video_frontend *frontend, const rm_frame *frame, const rm_dynamic_mask *dynamic,
                            rm_tracked_frame *out)
{
    rm_highpass older = frontend->before;
    frontend->before = frontend->now;
    frontend->now = older;
    rm_highpass_make(&frontend->now, &frame->luma, frontend->pool);
    if (frame->clip != frontend->clip) {
        frontend->count = 0;
        frontend->since_key = G_MAXINT / 2;
    }
    frontend->clip = frame->clip;
    frontend->global_shift = find_global_shift(frontend, shift_by_gyro(frontend, frame));
    follow_all(frontend);

    int confirmed;
    frontend->since_key++;
    out->key = key_is_due(frontend, frame->time, &confirmed);
    if (out->key) {
        /* Where only part of the view holds tracks, as beside sand, they are packed closer. */
        frontend->effective_count = effective_count(frontend);
        if (confirmed)
            frontend->spacing = CLAMP(frontend->spacing * powf(frontend->effective_count / WANTED_TRACKS, 0.2F),
                                      MIN_SPACING, MAX_SPACING);
        frontend->since_key = 0;
        frontend->key_time = frame->time;
        frontend->confirmed_at_key = confirmed;
        g_auto(rm_plane) responses = rm_shi_tomasi_responses(&frontend->now.level[0]);
        if (frontend->patches)
            guide_patches(frontend, &responses);
        g_auto(rm_image) mask = rm_dynamic_mask_of(dynamic, frame);
        start_tracks(frontend, &responses, mask.pixels ? &mask : NULL);
    }
    RM_EACH_OF (const rm_klt_track, track, frontend->tracks, frontend->count) {
        rm_feature feature = {track->id, track->warp.x, track->warp.y, 1 / hypotf(track->sigma, MIN_SIGMA)};
        if (!track->missed)
            g_array_append_val(out->features, feature);
    }
}
