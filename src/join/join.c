#include "join/join.h"

#include <stdlib.h>

#include "join/atlas.h"
#include "join/bridge.h"
#include "join/visit.h"

enum {
    CHARTS_PER_REPORT = 16,
    STRETCH_GAP = 3,    /* visits without a link that end a stretch */
    TELLING_BLOCKS = 40 /* an overlap in which true charts would be seen to agree */
};
/* For the quick test, in nominal units: between the places sampled, and between cameras that may see one spot. */
static const double PLACE_SPACING = 1, CAMERA_REACH = 5, DRIFT_SHARE = 0.12;

typedef struct {
    const rm_map *map;
    const rm_depths *depths;
    const rm_visit *visits;
    rm_atlas *atlas;
    int first;  /* of the charts being made */
    bool *read; /* for each chart */
} dive;

void rm_joins_clear(rm_joins *joins)
{
    g_clear_pointer(&joins->ties, g_array_unref);
    g_clear_pointer(&joins->joins, g_array_unref);
}

bool rm_joins_possible(const rm_map *map)
{
    if (map->part_count > 1)
        return true;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(rm_visit));
    for (int frame = 0; frame < rm_map_frame_count(map); frame++) {
        if (rm_map_frame_at(map, frame)->part == RM_UNPOSED || !rm_map_frame_at(map, frame)->key)
            continue;
        rm_visits_add(places, map, frame, 0, 0);
        const rm_visit *first = &g_array_index(places, rm_visit, 0), *now = first + places->len - 1;
        if (now > first && now->swum - now[-1].swum < PLACE_SPACING) {
            g_array_set_size(places, places->len - 1);
            continue;
        }
        for (const rm_visit *then = first; then + 1 < now; then++)
            if (rm_visits_are_separate(then, now) &&
                rm_distance(then->camera, now->camera) < CAMERA_REACH + DRIFT_SHARE * (now->swum - then->swum))
                return true;
    }
    return false;
}

static void make_chart(void *context, int index)
{
    dive *d = context;
    int i = d->first + index;
    d->read[i] = rm_visit_chart(&d->visits[i], d->map, d->depths, &d->atlas->charts[i]);
}

static bool fill_atlas(dive *d, const rm_job *job, reefmap_error *error)
{
    int count = d->atlas->count;
    g_autofree bool *read = d->read = g_new(bool, count);
    for (d->first = 0; d->first < count; d->first += CHARTS_PER_REPORT) {
        if (!rm_job_progress(job, "joining", 0.3 * d->first / count, error))
            return false;
        rm_parallel_for(job->pool, MIN(CHARTS_PER_REPORT, count - d->first), make_chart, d);
    }
    for (int i = 0; i < count; i++) {
        if (!read[i])
            return rm_fail(error, REEFMAP_FAILED,
                           "the working file of depth views is damaged near view %d; map the dive into a new folder",
                           d->visits[i].first_view);
        int last = i - 1;
        while (last >= 0 && d->visits[last].part != d->visits[i].part)
            last--;
        if (last >= 0)
            rm_atlas_seam(d->atlas, last, i,
                          d->visits[i].swum - d->visits[last].swum + rm_angle(d->visits[i].gaze, d->visits[last].gaze));
    }
    return true;
}

static bool worth_linking(const void *context, int a, int b)
{
    const rm_visit *visits = context;
    return (b > a + 1 || visits[a].part != visits[b].part) && rm_visits_are_separate(&visits[a], &visits[b]);
}

/* Hangs one end of a tie on the nearest of the visit's views that sees it. */
static void hang(const dive *d, const rm_visit *visit, rm_vec3 in_world, rm_tie *tie, int side)
{
    double least = INFINITY;
    for (int view = visit->first_view; view < visit->end_view; view++) {
        int index = rm_depths_frame(d->depths, view);
        const rm_map_frame *frame = rm_map_frame_at(d->map, index);
        rm_vec3 in_cam = rm_pose_apply(&frame->cam_from_world, in_world);
        rm_vec2 pixel;
        double cost = rm_norm(in_cam) * (rm_map_project(d->map, frame, in_world, &pixel) ? 1 : 100);
        if (cost < least) {
            least = cost;
            tie->frame[side] = index;
            tie->in_cam[side] = in_cam;
        }
    }
}

static rm_join_kind kind_of(const rm_visit *a, const rm_visit *b)
{
    if (a->clip != b->clip)
        return RM_JOIN_RECORDINGS;
    if (a->part != b->part)
        return RM_JOIN_RECOVERY;
    return a->gaze.x * b->gaze.x + a->gaze.y * b->gaze.y <
                   -0.5 * hypot(a->gaze.x, a->gaze.y) * hypot(b->gaze.x, b->gaze.y)
               ? RM_JOIN_OPPOSITE
               : RM_JOIN_LOOP;
}

/* Appends a link's ties, and describes it with visits in the place of frames. */
static rm_join tie_link(const dive *d, const rm_link *link, GArray *ties)
{
    const rm_visit *a = &d->visits[link->chart[0]], *b = &d->visits[link->chart[1]];
    int early = MIN(link->chart[0], link->chart[1]), late = MAX(link->chart[0], link->chart[1]);
    rm_join join = {kind_of(a, b), {early, late}, {early, late}, (int)link->pairs->len, NAN};
    for (guint i = 0; i < link->pairs->len; i++) {
        const rm_pair *pair = &g_array_index(link->pairs, rm_pair, i);
        rm_tie tie = {0};
        hang(d, a, pair->a, &tie, a > b);
        hang(d, b, pair->b, &tie, a < b);
        g_array_append_val(ties, tie);
        if (a->part == b->part)
            join.drift = fmax(join.drift, rm_distance(pair->a, pair->b));
    }
    return join;
}

/* Takes `other` into `join` if it carries on the same stretch. */
static bool absorb(const dive *d, rm_join *join, const rm_join *other)
{
    for (int side = 0; side < 2; side++) {
        const rm_visit *own = &d->visits[join->first[side]], *its = &d->visits[other->first[side]];
        if (own->part != its->part || own->clip != its->clip || other->first[side] > join->last[side] + STRETCH_GAP ||
            other->last[side] < join->first[side] - STRETCH_GAP)
            return false;
    }
    /* The two visits of one stretch do not interleave, as those of successive lanes would. */
    if (MAX(join->last[0], other->last[0]) > MIN(join->first[1], other->first[1]) + 1)
        return false;
    join->kind = other->ties > join->ties ? other->kind : join->kind;
    join->ties += other->ties;
    join->drift = fmax(join->drift, other->drift);
    for (int side = 0; side < 2; side++) {
        join->first[side] = MIN(join->first[side], other->first[side]);
        join->last[side] = MAX(join->last[side], other->last[side]);
    }
    return true;
}

static int by_later_visit(const void *a, const void *b)
{
    return ((const rm_join *)a)->first[1] - ((const rm_join *)b)->first[1];
}

/* Ties a visit to the one before, across a loss of tracking, unless their charts speak against it. */
static void bridge(const dive *d, int later, const rm_store *pictures, rm_pool *pool, GArray *ties, GArray *pieces)
{
    const rm_visit *before = &d->visits[later - 1], *after = &d->visits[later];
    rm_link link = {.chart = {later - 1, later}};
    g_autoptr(GArray) found = rm_bridge(d->map, d->depths, pictures, before, after, &link.first_from_second, pool);
    if (!found)
        return;
    const rm_chart *charts = &d->atlas->charts[later - 1];
    rm_similarity by_blocks = link.first_from_second;
    rm_chart_fit fit = rm_chart_match(&charts[0], &charts[1], &by_blocks, pool);
    if (fit.seen >= TELLING_BLOCKS && rm_chart_fit_margin(&fit) < 0) {
        g_array_unref(fit.pairs);
        return;
    }
    link.pairs = g_array_set_size(fit.pairs, 0); /* the pictures' ties are the more exact */
    rm_atlas_link(d->atlas, &link);
    g_array_append_vals(ties, found->data, found->len);
    rm_join piece = {kind_of(before, after), {later - 1, later}, {later - 1, later}, (int)found->len, NAN};
    g_array_append_val(pieces, piece);
}

static void report(const dive *d, GArray *pieces, rm_joins *found)
{
    for (guint i = 0; i < d->atlas->links->len; i++) {
        rm_join piece = tie_link(d, &g_array_index(d->atlas->links, rm_link, i), found->ties);
        g_array_append_val(pieces, piece);
    }
    g_array_sort(pieces, by_later_visit);
    for (guint i = 0; i < pieces->len; i++) {
        const rm_join *piece = &g_array_index(pieces, rm_join, i);
        int k = (int)found->joins->len - 1;
        while (k >= 0 && !absorb(d, &g_array_index(found->joins, rm_join, k), piece))
            k--;
        if (k < 0)
            g_array_append_vals(found->joins, piece, 1);
    }
    for (guint i = 0; i < found->joins->len; i++) {
        rm_join *join = &g_array_index(found->joins, rm_join, i);
        for (int side = 0; side < 2; side++) {
            join->first[side] = rm_depths_frame(d->depths, d->visits[join->first[side]].first_view);
            join->last[side] = rm_depths_frame(d->depths, d->visits[join->last[side]].end_view - 1);
        }
    }
}

bool rm_joins_find(const rm_map *map, const rm_depths *depths, const rm_store *pictures, rm_joins *found,
                   const rm_job *job, reefmap_error *error)
{
    *found = (rm_joins){g_array_new(FALSE, FALSE, sizeof(rm_tie)), g_array_new(FALSE, FALSE, sizeof(rm_join))};
    g_autoptr(GArray) visits = rm_visits_cut(map, depths);
    g_autoptr(rm_atlas) atlas = rm_atlas_new((int)visits->len);
    dive d = {.map = map, .depths = depths, .visits = (const rm_visit *)visits->data, .atlas = atlas};
    if (!fill_atlas(&d, job, error))
        return false;
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(rm_join));
    for (int i = 1; pictures && i < atlas->count; i++) {
        if (d.visits[i].part == d.visits[i - 1].part)
            continue;
        if (!rm_job_progress(job, "joining", 0.3, error))
            return false;
        bridge(&d, i, pictures, job->pool, found->ties, pieces);
    }
    if (!rm_atlas_search(atlas, worth_linking, d.visits, job, error))
        return false;
    report(&d, pieces, found);
    return true;
}
