#include "join/match.h"
#include "track/wide_match.h"

enum { FEWEST_BLOBS = 8 };
static const double TOLERANCE = 4;               /* cells */
static const double MOST_TILT = 35 * M_PI / 180; /* between two views from above */
static const double MOST_CELL_RATIO = 3;

void rm_chart_describe(rm_chart *chart)
{
    if (chart->blobs || !chart->cells)
        return;
    g_auto(rm_image) picture = rm_image_new(chart->width, chart->height, 1);
    g_auto(rm_image) unseen = rm_image_new(chart->width, chart->height, 1);
    for (int i = 0; i < chart->width * chart->height; i++) {
        picture.pixels[i] = (uint8_t)(128 + chart->cells[i].pattern);
        unseen.pixels[i] = !chart->cells[i].weight;
    }
    chart->blobs = rm_blobs_find(&picture, &unseen, NULL);
}

static rm_vec3 blob_point(const rm_chart *chart, int index)
{
    const rm_blob *blob = &g_array_index(chart->blobs, rm_blob, index);
    return (rm_vec3){blob->x, blob->y,
                     (double)rm_chart_cell_at(chart, blob->x, blob->y)->height / RM_CHART_HEIGHT_STEPS};
}

int rm_chart_recognise(const rm_chart *a, const rm_chart *b, rm_similarity *a_from_b)
{
    if (!a->blobs || !b->blobs)
        return 0;
    g_autofree int *partner = g_new(int, b->blobs->len);
    for (guint i = 0; i < b->blobs->len; i++)
        partner[i] = -1;
    rm_blobs_match(b->blobs, a->blobs, partner, NULL);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(rm_pair));
    for (int i = 0; i < (int)b->blobs->len; i++)
        if (partner[i] >= 0) {
            rm_pair pair = {blob_point(a, partner[i]), blob_point(b, i)};
            g_array_append_val(pairs, pair);
        }
    rm_similarity fit;
    if (!rm_pairs_agree(pairs, TOLERANCE, FEWEST_BLOBS, &fit) || fit.rotation.row[2].z < cos(MOST_TILT) ||
        fabs(log(fit.scale)) > log(MOST_CELL_RATIO))
        return 0;
    fit = rm_similarity_compose(&fit, &b->chart_from_world);
    *a_from_b = rm_similarity_compose(&a->world_from_chart, &fit);
    return (int)pairs->len;
}
