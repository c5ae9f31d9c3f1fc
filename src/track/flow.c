#include "track/flow.h"

#include <math.h>

#include "base/quantile.h"
#include "geometry/pose.h"
#include "track/trail.h"
#include "track/tune.h"

enum {
    MOST_TRAILS = 1600,
    FEW_TRAILS = 30,
    VOTERS = 32,
    BATCH = 64, /* trails to a piece of parallel work */
    NEIGHBOURS = 5
};

#define WANTED_TRAILS TUNE("WANTED", 450)
static const float CLOSEST = 9, WIDEST = 36; /* pixels between new trails */

struct rm_flow {
    rm_pool *pool;
    rm_detail before, now;
    rm_trail *trails; /* oldest first */
    bool alive[MOST_TRAILS];
    int count, next_id, clip;
    int since_key, proven_at_key;
    float spacing;
    rm_spot jolt;
    rm_attitude attitude; /* of the frame before */
    rm_vec3 turn;         /* by the gyro, into the frame before */
};

rm_flow *rm_flow_new(rm_pool *pool)
{
    rm_flow *flow = g_new(rm_flow, 1);
    *flow = (rm_flow){pool, .trails = g_new(rm_trail, MOST_TRAILS), .spacing = 16, .since_key = G_MAXINT / 2};
    return flow;
}

void rm_flow_free(rm_flow *flow)
{
    if (!flow)
        return;
    rm_detail_clear(&flow->before);
    rm_detail_clear(&flow->now);
    g_free(flow->trails);
    g_free(flow);
}

/* What a change in the gyro's rate does to the middle of the picture. The focal length is a guess, which is enough. */
static rm_spot jolt_by_gyro(rm_flow *flow, const rm_frame *frame)
{
    rm_vec3 turn = {0}, change = {0};
    if (frame->attitude.has_turn && flow->attitude.has_turn) {
        turn = rm_rotation_vector(
            rm_multiply(frame->attitude.cam_from_start, rm_transpose(flow->attitude.cam_from_start)));
        change = rm_scale(rm_sub(turn, flow->turn), 0.65 * MAX(frame->luma.width, frame->luma.height));
    }
    flow->attitude = frame->attitude;
    flow->turn = turn;
    return (rm_spot){(float)change.y, (float)-change.x};
}

/* Sums the scores of a spread of trails. Too faint to trust one by one, together they show how the camera jolted.
 * Returns how far the peak stands above the other scores, in their standard deviations. */
static float vote(const rm_flow *flow, const int *voters, int count, int level, rm_spot *jolt)
{
    enum { AREA = RM_SHIFTS * RM_SHIFTS };
    float total[AREA] = {0}, scores[AREA];
    for (int i = 0; i < count; i++) {
        rm_trail_scan(&flow->trails[voters[i]], &flow->before, &flow->now, level, *jolt, scores);
        for (int k = 0; k < AREA; k++)
            total[k] += scores[k] * fabsf(scores[k]);
    }
    rm_spot move;
    float peak = rm_best_move(total, RM_SHIFTS, 0, &move);
    jolt->x += move.x * (float)(1 << level);
    jolt->y += move.y * (float)(1 << level);
    return peak / (float)count;
}

static int choose_voters(const rm_flow *flow, int *voters)
{
    int able[MOST_TRAILS], count = 0;
    for (int i = 0; i < flow->count; i++)
        if (rm_trail_proven(&flow->trails[i]) && flow->trails[i].missed < 2)
            able[count++] = i;
    if (count < VOTERS / 2)
        for (count = 0; count < flow->count; count++)
            able[count] = count;
    int chosen = MIN(count, VOTERS);
    for (int i = 0; i < chosen; i++)
        voters[i] = able[i * count / chosen];
    return chosen;
}

static rm_spot find_jolt(const rm_flow *flow, rm_spot guess)
{
    int voters[VOTERS], count = choose_voters(flow, voters);
    rm_spot best = guess;
    float best_support = 0.01F;
    for (int start = 1; count && start < RM_DETAIL_LEVELS && best_support < TUNE("SURE", 0.08F); start++) {
        rm_spot jolt = guess;
        float support = 0;
        for (int level = start; level >= 1; level--)
            support = vote(flow, voters, count, level, &jolt);
        if (support > best_support * (start > 1 ? 1.3F : 1)) {
            best_support = support;
            best = jolt;
        }
    }
    return best;
}

static void follow_batch(void *context, int batch)
{
    rm_flow *flow = context;
    for (int i = batch * BATCH; i < MIN(flow->count, (batch + 1) * BATCH); i++)
        flow->alive[i] = rm_trail_follow(&flow->trails[i], &flow->before, &flow->now, flow->jolt);
}

static void follow_all(rm_flow *flow)
{
    rm_parallel_for(flow->pool, (flow->count + BATCH - 1) / BATCH, follow_batch, flow);
    int kept = 0;
    for (int i = 0; i < flow->count; i++) {
        if (flow->alive[i] && kept != i)
            flow->trails[kept] = flow->trails[i];
        kept += flow->alive[i];
    }
    flow->count = kept;
}

/* A keyframe is due when the picture has moved on or the trails are thinning, but not while most are hidden. */
static bool key_is_due(const rm_flow *flow, int *proven)
{
    float moves[MOST_TRAILS];
    int found = 0, hidden = 0;
    *proven = 0;
    for (int i = 0; i < flow->count; i++) {
        const rm_trail *trail = &flow->trails[i];
        hidden += trail->missed && rm_trail_proven(trail);
        *proven += !trail->missed && rm_trail_proven(trail);
        if (!trail->missed)
            moves[found++] = hypotf(trail->warp.x - trail->at_key.x, trail->warp.y - trail->at_key.y);
    }
    if (hidden > 3 * *proven + FEW_TRAILS && found < FEW_TRAILS)
        return false;
    if (found < FEW_TRAILS)
        return flow->since_key >= 2;
    const rm_image *picture = &flow->now.level[0];
    return rm_quantile(moves, (size_t)found, 0.5) > TUNE("KEY", 0.033F) * (float)MAX(picture->width, picture->height) ||
           (flow->since_key >= 4 && (float)*proven < TUNE("THIN", 0.9F) * (float)flow->proven_at_key);
}

/* A new trail starts at the median velocity of the nearest trails that have one. */
static void guide(rm_trail *trail, const rm_trail *const *guides, const rm_spot *spots, int count)
{
    float distance[NEIGHBOURS], vx[NEIGHBOURS], vy[NEIGHBOURS];
    if (count < NEIGHBOURS)
        return;
    for (int k = 0; k < NEIGHBOURS; k++)
        distance[k] = INFINITY;
    int farthest = 0;
    for (int i = 0; i < count; i++) {
        float dx = spots[i].x - trail->warp.x, dy = spots[i].y - trail->warp.y;
        if (dx * dx + dy * dy >= distance[farthest])
            continue;
        distance[farthest] = dx * dx + dy * dy;
        vx[farthest] = guides[i]->velocity.x;
        vy[farthest] = guides[i]->velocity.y;
        for (int k = 0; k < NEIGHBOURS; k++)
            if (distance[k] > distance[farthest])
                farthest = k;
    }
    trail->velocity = (rm_spot){rm_quantile(vx, NEIGHBOURS, 0.5), rm_quantile(vy, NEIGHBOURS, 0.5)};
    trail->guided = true;
}

static void start_trails(rm_flow *flow, const rm_image *moving)
{
    const rm_trail *guides[MOST_TRAILS];
    rm_spot guide_spots[MOST_TRAILS];
    int guide_count = 0, least_seen = flow->proven_at_key < FEW_TRAILS ? 2 : 4;
    g_autoptr(GArray) spots = g_array_sized_new(false, false, sizeof(rm_spot), MOST_TRAILS);
    for (int i = 0; i < flow->count; i++) {
        rm_trail *trail = &flow->trails[i];
        trail->at_key = (rm_spot){trail->warp.x, trail->warp.y};
        g_array_append_val(spots, trail->at_key);
        if (trail->seen >= least_seen && !trail->missed) {
            guide_spots[guide_count] = trail->at_key;
            guides[guide_count++] = trail;
        }
    }
    rm_corners_add(&flow->now.level[0], moving, flow->spacing, MOST_TRAILS - flow->count, spots);
    for (; flow->count < (int)spots->len; flow->count++) {
        rm_trail *trail = &flow->trails[flow->count];
        rm_trail_start(trail, flow->next_id++, &flow->now, g_array_index(spots, rm_spot, flow->count));
        guide(trail, guides, guide_spots, guide_count);
    }
}

void rm_flow_push(rm_flow *flow, const rm_frame *frame, const rm_image *moving, rm_tracked_frame *out)
{
    rm_detail older = flow->before;
    flow->before = flow->now;
    flow->now = older;
    rm_detail_make(&flow->now, &frame->luma, flow->pool);
    if (frame->clip != flow->clip) {
        flow->count = 0;
        flow->since_key = G_MAXINT / 2;
    }
    flow->clip = frame->clip;
    flow->jolt = find_jolt(flow, jolt_by_gyro(flow, frame));
    follow_all(flow);

    int proven;
    flow->since_key++;
    out->key = key_is_due(flow, &proven);
    if (out->key) {
        /* Where only part of the view holds trails, as beside sand, they are packed closer. */
        if (proven)
            flow->spacing = CLAMP(flow->spacing * powf((float)proven / WANTED_TRAILS, 0.2F), CLOSEST, WIDEST);
        flow->since_key = 0;
        flow->proven_at_key = proven;
        start_trails(flow, moving);
    }
    for (int i = 0; i < flow->count; i++) {
        const rm_trail *trail = &flow->trails[i];
        rm_feature feature = {trail->id, trail->warp.x, trail->warp.y, 1 / hypotf(trail->error, TUNE("FLOOR", 0.1F))};
        if (!trail->missed)
            g_array_append_val(out->features, feature);
    }
}
