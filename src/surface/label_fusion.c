#include "surface/label_fusion.h"

#include "sfm/parts.h"
#include "surface/label_histogram.h"
#include "surface/view_set_cover.h"

/* Several views outvote a labeller's slips, where they can be afforded. */
static const rm_view_cover_goal FOR_MASKS = {10, 0.25F, .min_gain = 0.01F};
static const rm_view_cover_goal FOR_SMALL_MODEL = {3, 0.3F, 0.025F, .over_budget_gain = 0.1F};
static const rm_view_cover_goal FOR_LARGE_MODEL = {1, 0.3F, .min_gain = 0.025F};
/* A small model's budget, in seconds of one core: for a second of video, for a still, and at least. */
static const double BUDGET_PER_SECOND = 0.25, BUDGET_PER_STILL = 0.2, MIN_BUDGET = 4;
static const float MIN_FACING = 0.08F;

/* Matching leaves a colony's rim slightly too wide, so it shows against what lies behind. The label of a point
 * seen edge on is therefore read this many spacings inside it. */
static const float RIM_INSET = 0.8F;

/* Frames labelled at once. A large model needs much memory for each. */
enum { QUICK_BATCH = 8, SLOW_BATCH = 4 };
enum { VOTES_A_TASK = 16384 };

typedef struct {
    int point;
    uint16_t weight;
    uint8_t class_id;
} vote;

typedef struct {
    const rm_map *map;
    const rm_visibility *visibility;
    rm_labeller *labeller;
    rm_label_cache *cache;
    const int *frames;
    rm_label_histogram *histograms;
    rm_pool *pool;
} fusion;

typedef struct {
    rm_labels labels;
    GArray *votes;
} labelled_frame;

static bool has_labels(const void *labeller, int frame_index)
{
    return rm_labeller_has(labeller, frame_index);
}

static RM_KERNEL(GArray *, read_votes, (f, labels, found), const fusion *f, const rm_labels *labels,
                 const GArray *found)
{
    float across = (float)labels->ids.width / (float)f->map->lens.width;
    float down = (float)labels->ids.height / (float)f->map->lens.height;
    float max_range = rm_visibility_max_range(f->visibility);
    const rm_visible_point *points = (const rm_visible_point *)(void *)found->data;
    GArray *votes = g_array_set_size(RM_ARRAY_OF(vote), found->len + 1);
    vote *next = &g_array_index(votes, vote, 0);
    for (int first = 0, total = (int)found->len; first < total; first += 8) {
        int count = MIN(total - first, 8);
        rm_f8x4 seen = rm_visible_points_gather(points, first + (RM_LANES & (RM_LANES < count)));
        rm_i8 at = rm_i8_from((seen.member[1] + 0.5F) * down) * labels->ids.width +
                   rm_i8_from((seen.member[0] + 0.5F) * across);
        rm_i8 id = RM_GATHER_BYTES(labels->ids.pixels, at) & UINT8_MAX;
        rm_f8 confidence = rm_f8_from(RM_GATHER_BYTES(labels->confidence.pixels, at) & UINT8_MAX) / UINT8_MAX;
        /* A doubtful label counts too: leaving it out would take area from the classes that are hard to tell. */
        rm_i8 weight = rm_i8_from(RM_FULL_VOTE * (1 + confidence * confidence) / 2 *
                                  rm_f8_sqrt(rm_view_qualities(max_range, seen.member[2], seen.member[3])));
        rm_i8 counts = (id != RM_UNLABELLED) & (seen.member[3] >= MIN_FACING);
        for (int i = 0; i < count; next -= counts[i++])
            *next = (vote){points[first + i].point, (uint16_t)weight[i], (uint8_t)id[i]};
    }
    return g_array_set_size(votes, (guint)(next - &g_array_index(votes, vote, 0)));
}

/* NULL for a frame without labels. */
static void *label_frame(void *context, int i, rm_image *picture, reefmap_error *error)
{
    const fusion *f = context;
    int index = rm_map_frame_at(f->map, f->frames[i])->index;
    rm_labels labels = {0};
    if (!rm_labeller_run(f->labeller, index, picture->pixels ? picture : NULL, &labels, error) || !labels.ids.pixels) {
        rm_labels_clear(&labels);
        return NULL;
    }
    g_autoptr(GArray) found = rm_visible_points_sampled(f->visibility, f->frames[i],
                                                        (rm_visibility_sampling){.every = 1, .inset = RIM_INSET});
    return RM_NEW(labelled_frame, labels, read_votes(f, &labels, found));
}

typedef struct {
    const fusion *fusion;
    int frame;
    const labelled_frame *labelled;
} counting;

/* Task 0 keeps the labels. A frame has one vote for a point, so the others share no histogram. */
static void count_some(void *context, int task)
{
    const counting *c = context;
    const fusion *f = c->fusion;
    if (task == 0) {
        rm_label_cache_add(f->cache, c->frame, &c->labelled->labels.ids);
        rm_label_cache_add_instances(f->cache, &c->labelled->labels.instances);
        return;
    }
    const rm_classes *classes = rm_labeller_about(f->labeller)->classes;
    const GArray *votes = c->labelled->votes;
    for (guint i = (task - 1) * VOTES_A_TASK; i < MIN((guint)task * VOTES_A_TASK, votes->len); i++) {
        const vote *one = &g_array_index(votes, vote, i);
        const rm_class *class = &classes->by_id[one->class_id];
        if (class->dropped)
            rm_label_histogram_add_dropped(&f->histograms[one->point], (uint8_t) class->if_still, one->weight);
        else
            rm_label_histogram_add(&f->histograms[one->point], one->class_id, one->weight);
    }
}

static void count_votes(void *context, int i, const rm_image *picture G_GNUC_UNUSED, void *result)
{
    const fusion *f = context;
    g_autofree labelled_frame *frame = result;
    if (!frame)
        return;
    rm_parallel_for(f->pool, 2 + (int)(frame->votes->len / VOTES_A_TASK), count_some,
                    &(counting){f, f->frames[i], frame});
    rm_labels_clear(&frame->labels);
    g_array_unref(frame->votes);
}

static rm_view_cover_goal goal_for(const rm_labeller_info *labeller, const rm_map *map, int part, bool stills)
{
    if (labeller->seconds == 0)
        return FOR_MASKS;
    if (rm_labeller_is_slow(labeller))
        return FOR_LARGE_MODEL;
    double seconds = 0;
    for (int i = 1; i < rm_map_frame_count(map); i++) {
        const rm_map_frame *frame = rm_map_frame_at(map, i), *before = rm_map_frame_at(map, i - 1);
        if (frame->part == part)
            seconds += stills ? BUDGET_PER_STILL : BUDGET_PER_SECOND * (frame->time - before->time);
    }
    rm_view_cover_goal goal = FOR_SMALL_MODEL;
    goal.budget = (int)ceil(fmax(seconds, part == 0 ? MIN_BUDGET : labeller->seconds) / labeller->seconds);
    return goal;
}

bool rm_surface_fuse_labels(rm_surface *surface, const rm_pictures *pictures, bool stills, rm_labeller *labeller,
                            rm_label_cache *cache, const rm_job *job, reefmap_error *error)
{
    const rm_map *map = pictures->map;
    const rm_labeller_info *info = rm_labeller_about(labeller);
    g_autoptr(rm_visibility) visibility = rm_visibility_new(surface, map);
    /* Masks need no picture, so where a keyframe has none, the next frame that has one stands in. */
    g_autoptr(GArray) frames = pictures->width ? rm_map_keyframes(map, surface->part)
                                               : rm_map_keyframes_having(map, surface->part, has_labels, labeller);
    rm_view_set_cover(visibility, surface->count, goal_for(info, map, surface->part, stills), frames, job->pool);

    g_autofree rm_label_histogram *histograms = g_new0(rm_label_histogram, surface->count);
    fusion f = {map, visibility, labeller, cache, (const int *)frames->data, histograms, job->pool};
    rm_picture_pass pass = {"labels", rm_labeller_is_slow(info) ? SLOW_BATCH : QUICK_BATCH, &f, label_frame,
                            count_votes};
    if (!rm_pictures_visit(pictures, frames, &pass, job, error))
        return false;
    rm_label_histograms_resolve(histograms, surface, job->pool);
    return true;
}
