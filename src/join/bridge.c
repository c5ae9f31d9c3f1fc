#include "join/bridge.h"

#include "join/outlook.h"

enum { VIEWS_PER_SIDE = 2 };
static const double FULL_VIEW = 0.6; /* of the cells known in the visit's fullest view */

static int known_cells(const rm_depths *depths, int index)
{
    g_auto(rm_depth_view) view = {0};
    int known = 0;
    if (rm_depths_read(depths, index, &view))
        for (int i = 0; i < view.grid.width * view.grid.height; i++)
            known += view.depth[i] > 0;
    return known;
}

/* Opens the views nearest to one end of a visit that are not mostly water. */
static void choose_views(const rm_depths *depths, const rm_visit *visit, bool at_end, rm_outlook *outlooks)
{
    int fullest = 1, chosen = 0;
    for (int view = visit->first_view; view < visit->end_view; view++)
        fullest = MAX(fullest, known_cells(depths, view));
    for (int i = 0; i < visit->end_view - visit->first_view && chosen < VIEWS_PER_SIDE; i++) {
        int view = at_end ? visit->end_view - 1 - i : visit->first_view + i;
        if (known_cells(depths, view) >= FULL_VIEW * fullest && rm_depths_read(depths, view, &outlooks[chosen].depth))
            outlooks[chosen++].frame = rm_depths_frame(depths, view);
    }
}

GArray *rm_bridge(const rm_map *map, const rm_depths *depths, const rm_store *pictures, const rm_visit *before,
                  const rm_visit *after, rm_similarity *before_from_after, rm_pool *pool)
{
    rm_outlook outlooks[2 * VIEWS_PER_SIDE] = {0};
    choose_views(depths, before, true, outlooks);
    choose_views(depths, after, false, outlooks + VIEWS_PER_SIDE);
    for (int i = 0; i < 2 * VIEWS_PER_SIDE; i++)
        if (outlooks[i].depth.depth)
            rm_outlook_describe(&outlooks[i], map, pictures, pool);
    g_autoptr(GArray) ties = g_array_new(FALSE, FALSE, sizeof(rm_tie));
    for (int i = 0; i < VIEWS_PER_SIDE; i++)
        for (int k = 0; k < VIEWS_PER_SIDE; k++)
            rm_outlooks_match(map, &outlooks[i], &outlooks[VIEWS_PER_SIDE + k], ties, pool);
    for (int i = 0; i < 2 * VIEWS_PER_SIDE; i++)
        rm_outlook_clear(&outlooks[i]);
    return rm_ties_agree(map, ties, before_from_after) ? g_steal_pointer(&ties) : NULL;
}
