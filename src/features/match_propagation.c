#include "features/match_propagation.h"

#include <math.h>

#include "base/lists.h"
#include "features/packed_keypoints.h"

static const float CELL = 20, REACH = 52; /* pixels */
static const float MIN_RADIUS = 3;        /* pixels, of a search */
static const float RADIUS_SHARE = 0.3F;   /* of the way from the match, for relief and foreshortening */
static const float MAX_WARP_CHANGE = 0.5F;
static const double MAX_DISTANCE = 0.47; /* between descriptors of unit length */

/* (c, s) is the keypoint's size and angle as a complex number. */
typedef struct {
    float x, y, c, s;
    int keypoint;
    int partner; /* a site of the other picture, or -1 */
    int32_t dot; /* with it, or what a partner must exceed */
} site;

/* A picture's keypoints, cell by cell. */
typedef struct {
    const rm_keypoint *keypoints;
    int columns, rows;
    rm_lists cells;
    site *sites;
    int *site_of;
} picture;

typedef struct {
    picture a, b;
    GArray *queue; /* sites of a */
} propagation;

static picture picture_new(const GArray *keypoints)
{
    int count = (int)keypoints->len;
    picture p = {(const rm_keypoint *)keypoints->data, 1, 1, .sites = g_new(site, count), .site_of = g_new(int, count)};
    RM_EACH (const rm_keypoint, k, keypoints) {
        p.columns = MAX(p.columns, (int)(k->x / CELL) + 1);
        p.rows = MAX(p.rows, (int)(k->y / CELL) + 1);
    }
    for (int i = 0; i < count; i++)
        p.site_of[i] = (int)(p.keypoints[i].y / CELL) * p.columns + (int)(p.keypoints[i].x / CELL);
    p.cells = rm_lists_by_key(p.site_of, count, p.columns * p.rows);
    for (int i = 0; i < count; i++) {
        const rm_keypoint *k = &p.keypoints[p.cells.items[i]];
        p.sites[i] = (site){k->x,
                            k->y,
                            k->size * cosf(k->angle),
                            k->size * sinf(k->angle),
                            p.cells.items[i],
                            -1,
                            rm_dot_at_distance(MAX_DISTANCE)};
        p.site_of[p.cells.items[i]] = i;
    }
    return p;
}

static void picture_clear(picture *p)
{
    rm_lists_clear(&p->cells);
    g_free(p->sites);
    g_free(p->site_of);
}

/* The cells that a square around a place touches. */
typedef struct {
    int left, right, top, bottom; /* right and bottom lie beyond it */
} window;

RM_INLINE window window_around(const picture *p, float x, float y, float radius)
{
    return (window){CLAMP((int)((x - radius) / CELL), 0, p->columns),
                    CLAMP((int)((x + radius) / CELL + 1), 0, p->columns), MAX((int)((y - radius) / CELL), 0),
                    MIN((int)((y + radius) / CELL + 1), p->rows)};
}

/* Matches two sites if each is the nearest descriptor that the other has met. */
RM_INLINE void propose(propagation *p, int in_a, int in_b)
{
    site *a = &p->a.sites[in_a], *b = &p->b.sites[in_b];
    int32_t dot = rm_descriptor_dot(p->a.keypoints[a->keypoint].descriptor, p->b.keypoints[b->keypoint].descriptor);
    if (dot <= a->dot || dot <= b->dot)
        return;
    if (a->partner >= 0)
        p->b.sites[a->partner].partner = -1;
    if (b->partner >= 0)
        p->a.sites[b->partner].partner = -1;
    a->partner = in_b;
    b->partner = in_a;
    a->dot = b->dot = dot;
    g_array_append_val(p->queue, in_a);
}

/* Seeks a partner for a site at (x, y) of b, where its size and angle should be (c, s). */
RM_INLINE void seek(propagation *p, int in_a, float x, float y, float c, float s, float radius)
{
    window w = window_around(&p->b, x, y, radius);
    float change = MAX_WARP_CHANGE * MAX_WARP_CHANGE * (c * c + s * s);
    for (int row = w.top; row < w.bottom; row++) {
        const int *first = p->b.cells.first + (ptrdiff_t)row * p->b.columns;
        for (int i = first[w.left]; i < first[w.right]; i++) {
            const site *b = &p->b.sites[i];
            if (((b->x - x) * (b->x - x) + (b->y - y) * (b->y - y) < radius * radius) &
                ((b->c - c) * (b->c - c) + (b->s - s) * (b->s - s) < change))
                propose(p, in_a, i);
        }
    }
}

static RM_KERNEL(void, spread_from, (p, in_a), propagation *p, int in_a)
{
    const site from = p->a.sites[in_a], to = p->b.sites[from.partner];
    float norm = from.c * from.c + from.s * from.s;
    float c = (to.c * from.c + to.s * from.s) / norm, s = (to.s * from.c - to.c * from.s) / norm;
    window w = window_around(&p->a, from.x, from.y, REACH);
    for (int row = w.top; row < w.bottom; row++) {
        const int *first = p->a.cells.first + (ptrdiff_t)row * p->a.columns;
        for (int i = first[w.left]; i < first[w.right]; i++) {
            const site *a = &p->a.sites[i];
            float dx = a->x - from.x, dy = a->y - from.y, u = c * dx - s * dy, v = s * dx + c * dy;
            if (a->partner < 0 && dx * dx + dy * dy < REACH * REACH)
                seek(p, i, to.x + u, to.y + v, c * a->c - s * a->s, s * a->c + c * a->s,
                     MIN_RADIUS + RADIUS_SHARE * sqrtf(u * u + v * v));
        }
    }
}

void rm_keypoints_propagate(const GArray *a, const GArray *b, int *partner)
{
    propagation p = {picture_new(a), picture_new(b), RM_ARRAY_OF(int)};
    for (guint i = 0; i < a->len; i++)
        if (partner[i] >= 0)
            propose(&p, p.a.site_of[i], p.b.site_of[partner[i]]);
    for (guint next = 0; next < p.queue->len; next++)
        if (p.a.sites[g_array_index(p.queue, int, next)].partner >= 0)
            spread_from(&p, g_array_index(p.queue, int, next));
    RM_EACH_OF (const site, own, p.a.sites, a->len)
        partner[own->keypoint] = own->partner < 0 ? -1 : p.b.sites[own->partner].keypoint;
    picture_clear(&p.a);
    picture_clear(&p.b);
    g_array_unref(p.queue);
}
