#include "odometry/features/patch_tracker.h"

#include <math.h>

#include "features/shi_tomasi.h"
#include "features/small_patch.h"
#include "geometry/grid_knn.h"

enum {
    WINDOW = 12, /* keyframes kept, the newest included */
    MAX_PATCHES = 3000,
    SPACING = 20, /* pixels between a new patch and any other */
    BATCH = 64    /* patches to a piece of parallel work */
};

static const float STEP = 1.45F;       /* pixels between a template's values */
static const float MAX_STRETCH = 2;    /* beyond which the high-pass filter shows other detail */
static const double GUIDE_RADIUS = 30; /* pixels */
/* Pixels: of the observation that defines the template, of any other at best, and of a match that is refused. */
static const float TEMPLATE_SIGMA = 0.2F, MIN_SIGMA = 0.1F, MAX_SIGMA = 0.6F;

typedef struct {
    rm_image highpass;
    rm_patch_guide *guides;
    rm_vec2 *positions[2]; /* of the guides, on each side */
    rm_grid_knn *grid[2];  /* NULL without guides */
} keyframe;

/* Where a patch was last found. */
typedef struct {
    rm_affine_warp warp;
    float sigma;     /* infinite once it is lost */
    int guide;       /* the track that led there */
    rm_vec2f missed; /* by that guide: the parallax between the two, which will much repeat */
} match;

typedef struct {
    int track;
    match newest;
    rm_small_patch template;
} patch;

struct rm_patch_tracker {
    rm_pool *pool;
    keyframe window[WINDOW]; /* a ring */
    rm_patch_tracks tracks;
    GArray *patches;
    rm_task *following; /* into the newest keyframe, and out of it */
    rm_plane responses; /* of its corners */
};

static void clear_keyframe(keyframe *key)
{
    rm_image_clear(&key->highpass);
    g_free(key->guides);
    for (int side = 0; side < 2; side++) {
        rm_grid_knn_free(key->grid[side]);
        g_free(key->positions[side]);
    }
}

rm_patch_tracker *rm_patch_tracker_new(rm_pool *pool)
{
    rm_patch_tracks tracks = {g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                              RM_ARRAY_OF(rm_patch_origin), STEP * sqrtf((RM_SMALL_PATCH * RM_SMALL_PATCH - 1) / 12.F)};
    return RM_NEW(rm_patch_tracker, pool, .tracks = tracks, .patches = RM_ARRAY_OF(patch));
}

void rm_patch_tracker_free(rm_patch_tracker *tracker)
{
    if (!tracker)
        return;
    rm_task_finish(tracker->following);
    rm_plane_clear(&tracker->responses);
    for (int i = 0; i < WINDOW; i++)
        clear_keyframe(&tracker->window[i]);
    g_ptr_array_unref(tracker->tracks.keyframes);
    g_array_unref(tracker->tracks.origins);
    g_array_unref(tracker->patches);
    g_free(tracker);
}

rm_patch_tracks *rm_patch_tracker_tracks(rm_patch_tracker *tracker)
{
    rm_task_finish(g_steal_pointer(&tracker->following));
    return &tracker->tracks;
}

static int newest_key(const rm_patch_tracker *tracker)
{
    return (int)tracker->tracks.keyframes->len - 1;
}

static void add_keyframe(rm_patch_tracker *tracker, const rm_image *highpass, const rm_patch_guide *guides, int count)
{
    g_ptr_array_add(tracker->tracks.keyframes, RM_ARRAY_OF(rm_feature));
    keyframe *key = &tracker->window[newest_key(tracker) % WINDOW];
    clear_keyframe(key);
    *key = (keyframe){rm_image_copy(highpass), .guides = g_memdup2(guides, sizeof *guides * (size_t)count)};
    for (int side = 0; side < 2 && count; side++) {
        key->positions[side] = g_new(rm_vec2, count);
        for (int i = 0; i < count; i++)
            key->positions[side][i] = (rm_vec2){guides[i].warp[side].x, guides[i].warp[side].y};
        key->grid[side] = rm_grid_knn_new(key->positions[side], count);
    }
}

/* Moves a match from keyframe `from` into the one before or after it. False if it is lost. */
static bool follow(const rm_patch_tracker *tracker, const rm_small_patch *template, int from, int to, match *m)
{
    const keyframe *later = &tracker->window[MAX(from, to) % WINDOW];
    int side = from > to, nearest;
    m->sigma = INFINITY;
    if (!later->grid[side] || rm_affine_warp_stretch(&m->warp, STEP) > MAX_STRETCH ||
        !rm_grid_knn_find(later->grid[side], (rm_vec2){m->warp.x, m->warp.y}, GUIDE_RADIUS, 1, &nearest))
        return false;
    const rm_patch_guide *guide = &later->guides[nearest];
    const rm_affine_warp guess = rm_affine_warp_carry(&m->warp, &guide->warp[side], &guide->warp[!side]);
    m->warp = guess;
    if (m->guide == guide->track) {
        m->warp.x += m->missed.x;
        m->warp.y += m->missed.y;
    }
    float sigma = rm_small_patch_align(template, &tracker->window[to % WINDOW].highpass, &m->warp);
    if (!(sigma < MAX_SIGMA))
        return false;
    *m = (match){m->warp, hypotf(sigma, MIN_SIGMA), guide->track, {m->warp.x - guess.x, m->warp.y - guess.y}};
    return true;
}

static rm_feature feature_of(const patch *p, const match *m)
{
    return (rm_feature){p->track, m->warp.x, m->warp.y, 1 / m->sigma};
}

static void follow_batch(void *context, int batch)
{
    const rm_patch_tracker *tracker = context;
    for (int i = batch * BATCH; i < MIN((int)tracker->patches->len, (batch + 1) * BATCH); i++) {
        patch *p = &g_array_index(tracker->patches, patch, i);
        follow(tracker, &p->template, newest_key(tracker) - 1, newest_key(tracker), &p->newest);
    }
}

static void follow_forwards(rm_patch_tracker *tracker)
{
    rm_parallel_for(tracker->pool, ((int)tracker->patches->len + BATCH - 1) / BATCH, follow_batch, tracker);
    guint kept = 0;
    RM_EACH (const patch, p, tracker->patches)
        if (isfinite(p->newest.sigma))
            g_array_index(tracker->patches, patch, kept++) = *p;
    g_array_set_size(tracker->patches, kept);
}

static void start_patches(rm_patch_tracker *tracker, const rm_image *highpass)
{
    g_autoptr(GArray) corners = RM_ARRAY_OF(rm_vec2f);
    RM_EACH (const patch, p, tracker->patches)
        RM_APPEND(corners, rm_vec2f, p->newest.warp.x, p->newest.warp.y);
    guint old = corners->len;
    rm_shi_tomasi_detect(&tracker->responses, NULL, &(rm_image){1, 1, 1, (uint8_t[]){SPACING}}, MAX_PATCHES - (int)old,
                         corners);
    for (guint i = old; i < corners->len; i++) {
        rm_vec2f corner = g_array_index(corners, rm_vec2f, i);
        patch p = {(int)tracker->tracks.origins->len,
                   .newest = {{corner.x, corner.y, {STEP, 0, 0, STEP}}, TEMPLATE_SIGMA, .guide = -1}};
        if (!rm_small_patch_cut(highpass, &p.newest.warp, &p.template))
            continue;
        g_array_append_val(tracker->patches, p);
        RM_APPEND(tracker->tracks.origins, rm_patch_origin, newest_key(tracker), corner.x, corner.y);
    }
}

typedef struct {
    int count;
    rm_feature features[WINDOW - 1]; /* newest first */
} history;

typedef struct {
    const rm_patch_tracker *tracker;
    const patch *patches;
    int count;
    history *histories;
} backward_job;

static void backward_batch(void *context, int batch)
{
    const backward_job *job = context;
    for (int i = batch * BATCH; i < MIN(job->count, (batch + 1) * BATCH); i++) {
        const patch *p = &job->patches[i];
        history *h = &job->histories[i];
        match m = p->newest;
        for (int key = newest_key(job->tracker);
             key > 0 && h->count < WINDOW - 1 && follow(job->tracker, &p->template, key, key - 1, &m); key--)
            h->features[h->count++] = feature_of(p, &m);
    }
}

/* Those from `first` on, which are new. */
static void follow_backwards(rm_patch_tracker *tracker, int first)
{
    int count = (int)tracker->patches->len - first;
    if (!count)
        return;
    g_autofree history *histories = g_new0(history, count);
    backward_job job = {tracker, &g_array_index(tracker->patches, patch, first), count, histories};
    rm_parallel_for(tracker->pool, (count + BATCH - 1) / BATCH, backward_batch, &job);
    RM_EACH_OF (const history, h, histories, count)
        for (int i = 0; i < h->count; i++)
            g_array_append_val(tracker->tracks.keyframes->pdata[newest_key(tracker) - 1 - i], h->features[i]);
}

static void follow_patches(void *context, int unused G_GNUC_UNUSED)
{
    rm_patch_tracker *tracker = context;
    follow_forwards(tracker);
    int old = (int)tracker->patches->len;
    start_patches(tracker, &tracker->window[newest_key(tracker) % WINDOW].highpass);
    follow_backwards(tracker, old);
    RM_EACH (const patch, p, tracker->patches)
        g_array_append_vals(tracker->tracks.keyframes->pdata[newest_key(tracker)],
                            (rm_feature[]){feature_of(p, &p->newest)}, 1);
}

void rm_patch_tracker_push(rm_patch_tracker *tracker, const rm_image *highpass, const rm_plane *responses,
                           const rm_patch_guide *guides, int count)
{
    rm_task_finish(tracker->following);
    add_keyframe(tracker, highpass, guides, count);
    if (!tracker->responses.values)
        tracker->responses = rm_plane_new(responses->width, responses->height);
    memcpy(tracker->responses.values, responses->values,
           sizeof(float) * (size_t)responses->width * (size_t)responses->height);
    tracker->following = rm_task_start(tracker->pool, follow_patches, tracker);
}
