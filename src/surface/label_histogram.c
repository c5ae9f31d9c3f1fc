#include "surface/label_histogram.h"

#include "surface/voxel_index.h"

static const float NEIGHBOURS_WEIGHT = 1.0F; /* all of them together, beside 1 for the point itself */
static const float CERTAIN_SHARE = 0.85F;    /* a point this sure does not ask them */
static const float MIN_WEIGHT = 0.2F * RM_FULL_VOTE;
enum { FIRM_VIEWS = 4, CLASS_IDS = 256 };

void rm_label_histogram_add(rm_label_histogram *histogram, uint8_t class_id, int weight)
{
    uint16_t *bin = &histogram->dropped_weight;
    if (class_id) {
        int slot = 0;
        for (int k = 1; k < RM_LABEL_HISTOGRAM_CLASSES && histogram->class_id[slot] != class_id; k++)
            slot = histogram->class_id[k] == class_id || histogram->weight[k] < histogram->weight[slot] ? k : slot;
        bin = &histogram->weight[slot];
        if (histogram->class_id[slot] != class_id) {
            /* It and the lightest bin cancel, and what is left keeps the bin. */
            int left = *bin - weight;
            histogram->class_id[slot] = left > 0 ? histogram->class_id[slot] : class_id;
            *bin = (uint16_t)abs(left);
            return;
        }
    } else {
        histogram->dropped_votes += histogram->dropped_votes < UINT8_MAX;
    }
    if (*bin + weight > UINT16_MAX) {
        for (int k = 0; k < RM_LABEL_HISTOGRAM_CLASSES; k++)
            histogram->weight[k] /= 2;
        histogram->dropped_weight /= 2;
    }
    *bin = (uint16_t)(*bin + weight);
}

void rm_label_histogram_add_dropped(rm_label_histogram *histogram, uint8_t still_id, int weight)
{
    rm_label_histogram_add(histogram, 0, weight);
    if (still_id) {
        histogram->still_votes += histogram->still_votes < UINT8_MAX;
        histogram->still_id = still_id;
    }
}

typedef struct {
    const rm_label_histogram *histograms;
    rm_surface *surface;
    const rm_voxel_index *voxels;
} count;

static int total_of(const rm_label_histogram *histogram)
{
    int total = 0;
    for (int k = 0; k < RM_LABEL_HISTOGRAM_CLASSES; k++)
        total += histogram->weight[k];
    return total;
}

/* Scores of classes: all zero between points. */
typedef struct {
    float score[CLASS_IDS], total;
    uint8_t named[28 * RM_LABEL_HISTOGRAM_CLASSES], mode;
    int named_count;
} scores;

static void add_histogram(scores *s, const rm_label_histogram *histogram, float weight)
{
    for (int k = 0; k < RM_LABEL_HISTOGRAM_CLASSES; k++) {
        uint8_t id = histogram->class_id[k];
        if (!histogram->weight[k])
            continue;
        s->named[s->named_count++] = id;
        s->score[id] += weight * (float)histogram->weight[k];
        s->total += weight * (float)histogram->weight[k];
        s->mode = s->score[id] > s->score[s->mode] ? id : s->mode;
    }
}

static void add_neighbours(scores *s, const rm_label_histogram *histograms, const int32_t *entry)
{
    int32_t found[27];
    int neighbours = 0;
    for (int k = 0; k < 27; k++) {
        found[neighbours] = entry[rm_voxel_index_step(k)];
        neighbours += found[neighbours] >= 0 && rm_voxel_index_step(k) != 0;
    }
    for (int k = 0; k < neighbours; k++)
        add_histogram(s, &histograms[found[k]], NEIGHBOURS_WEIGHT / (float)neighbours);
}

static void resolve_runs(void *context, int task)
{
    const count *c = context;
    scores s = {0};
    rm_voxel_piece piece = rm_voxel_index_piece(c->voxels, task);
    for (int run = piece.first_run; run < piece.end_run; run++) {
        rm_voxel_neighbourhood around;
        rm_voxel_index_neighbourhood(c->voxels, run, &around);
        for (int i = around.first; i < around.end; i++) {
            add_histogram(&s, &c->histograms[i], 1);
            if (s.total < MIN_WEIGHT || s.score[s.mode] < CERTAIN_SHARE * s.total)
                add_neighbours(&s, c->histograms, rm_voxel_index_entry(c->voxels, &around, i));
            /* A plurality is enough: leaving disputed points out would take area from the classes that are alike. */
            bool labelled = s.total >= MIN_WEIGHT;
            c->surface->class_id[i] = labelled ? s.mode : 0;
            c->surface->confidence[i] = labelled ? (uint8_t)(UINT8_MAX * s.score[s.mode] / s.total + 0.25F) : 0;
            while (s.named_count)
                s.score[s.named[--s.named_count]] = 0;
            s.total = 0;
            s.mode = 0;
        }
    }
}

void rm_label_histograms_resolve(const rm_label_histogram *histograms, rm_surface *surface, rm_pool *pool)
{
    g_autoptr(rm_voxel_index) voxels = rm_voxel_index_new(surface);
    count c = {histograms, surface, voxels};
    rm_parallel_for(pool, rm_voxel_index_pieces(voxels), resolve_runs, &c);
    /* One such vote against a point that many views agree on is a fish that swam in front of it. */
    g_autofree uint8_t *keep = g_new(uint8_t, surface->count);
    for (int i = 0; i < surface->count; i++) {
        const rm_label_histogram *histogram = &histograms[i];
        bool firm = surface->views[i] >= FIRM_VIEWS;
        keep[i] = histogram->dropped_weight <= 3 * total_of(histogram) || (histogram->dropped_votes == 1 && firm);
        /* Depth maps agree only on what holds still, so such a "diver" is a frame, a slate or a scale bar. */
        if (!keep[i] && firm && 2 * histogram->still_votes > histogram->dropped_votes) {
            keep[i] = true;
            surface->class_id[i] = histogram->still_id;
            surface->confidence[i] = (uint8_t)(UINT8_MAX * histogram->still_votes / histogram->dropped_votes);
        }
    }
    rm_surface_keep(surface, keep);
}
