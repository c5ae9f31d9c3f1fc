#include "surface/islands.h"

#include "surface/cubes.h"

/* A piece's support is the sum, over its points, of the views beyond the two that any point needs. */
enum { LEAST_SUPPORT = 250 };

/* A root holds minus one minus its piece's support, and any other point an earlier point of its piece. */
static int root_of(int *links, int point)
{
    while (links[point] >= 0) {
        if (links[links[point]] >= 0)
            links[point] = links[links[point]];
        point = links[point];
    }
    return point;
}

static void join(int *links, int a, int b)
{
    int first = root_of(links, a), second = root_of(links, b), root = MIN(first, second);
    if (first == second)
        return;
    links[root] = MAX(links[first] + links[second] + 1, -1 - LEAST_SUPPORT);
    links[MAX(first, second)] = root;
}

void rm_surface_drop_islands(rm_surface *surface)
{
    g_autofree int *links = g_new(int, surface->count);
    for (int i = 0; i < surface->count; i++)
        links[i] = -1 - MAX(surface->views[i] - 2, 0);
    g_autoptr(rm_cubes) cubes = rm_cubes_new(surface);
    for (int run = 0; run < rm_cubes_runs(cubes); run++) {
        rm_surroundings around;
        rm_cubes_surroundings(cubes, run, &around);
        for (int i = around.first; i < around.end; i++) {
            const int32_t *entry = rm_cubes_entry(cubes, &around, i);
            const int32_t before[] = {entry[-RM_NEXT_X], entry[-RM_NEXT_Y], entry[-RM_NEXT_Z]};
            for (int axis = 0; axis < 3; axis++)
                if (before[axis] >= 0)
                    join(links, i, before[axis]);
        }
    }
    g_autofree uint8_t *keep = g_new(uint8_t, surface->count);
    for (int i = 0; i < surface->count; i++)
        keep[i] = -1 - links[root_of(links, i)] >= LEAST_SUPPORT;
    rm_surface_keep(surface, keep);
}
