#include "surface/seams.h"

#include <stdlib.h>
#include <string.h>

#include "base/simd.h"
#include "surface/voxel_index.h"

enum { K = RM_SEAM_CANDIDATES, SWEEPS = 3, STEPS = 6, EMPTY_COST = 8000 }; /* STEPS to each unit of cost */
/* Of one edge of a seam: at least, and at most with 1 for each percent by which the views disagree. */
enum { MIN_SEAM_COST = 6, MAX_SEAM_COST = 40 };

typedef struct {
    int32_t end[2];
    uint8_t to[2][K]; /* the last message to each end */
} edge;

/* A lane for each candidate. */
typedef int16_t lanes __attribute__((vector_size(K * sizeof(int16_t))));

typedef struct {
    lanes cost;
} belief;

void rm_seam_candidates_offer(rm_seam_candidates *candidates, rm_seam_candidate offered)
{
    if (candidates->best[K - 1].view && offered.cost >= candidates->best[K - 1].cost)
        return;
    for (int k = 0; k < K && offered.view; k++)
        if (!candidates->best[k].view || offered.cost < candidates->best[k].cost) {
            rm_seam_candidate displaced = candidates->best[k];
            candidates->best[k] = offered;
            offered = displaced;
        }
}

/* Threads share the surface in pieces. The few edges between pieces have a turn of their own. */
typedef struct {
    GArray *within, *outward; /* edge */
} piece;

typedef struct {
    const rm_voxel_index *voxels;
    const rm_seam_candidates *candidates;
    belief *beliefs;
    piece *pieces;
} field;

/* Edges are between voxels that share a face. */
static void start_piece(void *context, int index)
{
    const field *f = context;
    const int steps[] = {RM_NEXT_X, RM_NEXT_Y, RM_NEXT_Z};
    rm_voxel_piece span = rm_voxel_index_piece(f->voxels, index);
    piece *own = &f->pieces[index];
    *own = (piece){RM_ARRAY_OF(edge), RM_ARRAY_OF(edge)};
    for (int run = span.first_run; run < span.end_run; run++) {
        rm_voxel_neighbourhood around;
        rm_voxel_index_neighbourhood(f->voxels, run, &around);
        for (int point = around.first; point < around.end; point++) {
            const rm_seam_candidate *best = f->candidates[point].best;
            for (int k = 0; k < K; k++)
                f->beliefs[point].cost[k] = (int16_t)(best[k].view ? STEPS * best[k].cost : EMPTY_COST);
            const int32_t *entry = rm_voxel_index_entry(f->voxels, &around, point);
            for (int axis = 0; axis < 3; axis++) {
                int other = entry[steps[axis]];
                if (other >= 0)
                    RM_APPEND(other >= span.first && other < span.end ? own->within : own->outward, edge,
                              .end = {point, other});
            }
        }
    }
}

RM_INLINE lanes smaller(lanes a, lanes b)
{
    return (a & (a < b)) | (b & (a >= b));
}

RM_INLINE lanes messages_of(const uint8_t to[K])
{
    return (lanes){to[0], to[1], to[2], to[3]};
}

/* A point lies on about two monotonic chains, which share its belief. */
RM_INLINE void send(edge *e, int side, const rm_seam_candidates *candidates, belief *beliefs)
{
    const rm_seam_candidate *from = candidates[e->end[!side]].best, *to = candidates[e->end[side]].best;
    if (!from->view || !to->view)
        return;
    lanes views = {(int16_t)to[0].view, (int16_t)to[1].view, (int16_t)to[2].view, (int16_t)to[3].view},
          residuals = {to[0].residual, to[1].residual, to[2].residual, to[3].residual};
    lanes own = beliefs[e->end[!side]].cost / 2 - messages_of(e->to[!side]), message = (lanes){0} + INT16_MAX;
    for (int l = 0; l < K; l++) {
        lanes apart = residuals - (int16_t)from[l].residual;
        lanes seam = smaller(MIN_SEAM_COST - smaller(apart, -apart), (lanes){0} + MAX_SEAM_COST);
        message = smaller(message, own[l] + ((views != (int16_t)from[l].view) & STEPS * seam));
    }
    message -= (int16_t)MIN(MIN(message[0], message[1]), MIN(message[2], message[3]));
    beliefs[e->end[side]].cost += message - messages_of(e->to[side]);
    for (int m = 0; m < K; m++)
        e->to[side][m] = (uint8_t)message[m];
}

static RM_KERNEL(void, sweep, (f, edges), const field *f, const GArray *edges)
{
    RM_EACH (edge, e, edges)
        send(e, 1, f->candidates, f->beliefs);
    for (guint i = edges->len; i-- > 0;)
        send(&g_array_index(edges, edge, i), 0, f->candidates, f->beliefs);
}

static void sweep_piece(void *context, int index)
{
    const field *f = context;
    sweep(f, f->pieces[index].within);
}

static int cheapest_view(const rm_seam_candidates *candidates, const belief *b)
{
    int best = 0;
    for (int k = 1; k < K; k++)
        best = b->cost[k] < b->cost[best] ? k : best;
    return candidates->best[best].view - 1;
}

/* Frees the edges. */
static void spread_views(GArray *edges, const rm_seam_candidates *candidates, int *views)
{
    RM_EACH (const edge, e, edges)
        for (int side = 0; side < 2; side++)
            if (views[e->end[side]] == RM_NO_VIEW && candidates[e->end[!side]].best[0].view)
                views[e->end[side]] = views[e->end[!side]];
    g_array_unref(edges);
}

int *rm_seams_lay(const rm_surface *surface, const rm_seam_candidates *candidates, rm_pool *pool)
{
    g_autoptr(rm_voxel_index) voxels = rm_voxel_index_new(surface);
    int count = rm_voxel_index_pieces(voxels);
    g_autofree belief *beliefs = g_new0(belief, surface->count);
    g_autofree piece *pieces = g_new0(piece, count);
    field f = {voxels, candidates, beliefs, pieces};
    rm_parallel_for(pool, count, start_piece, &f);
    for (int round = 0; round < SWEEPS; round++) {
        RM_EACH_OF (const piece, p, pieces, count)
            sweep(&f, p->outward);
        rm_parallel_for(pool, count, sweep_piece, &f);
    }
    int *views = g_new(int, surface->count);
    for (int i = 0; i < surface->count; i++)
        views[i] = cheapest_view(&candidates[i], &beliefs[i]);
    RM_EACH_OF (const piece, p, pieces, count) {
        spread_views(p->within, candidates, views);
        spread_views(p->outward, candidates, views);
    }
    return views;
}
