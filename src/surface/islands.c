#include "surface/islands.h"

#include "surface/cubes.h"

/* A piece's support is the sum, over its points, of the views beyond the two that any point needs, less this many for
 * each doubter. A piece as large as SURELY_REEF points is no fish. */
enum { LEAST_SUPPORT = 200, DOUBTER_COST = 4, SURELY_REEF = 4000 };

typedef struct {
    int parent;            /* an earlier point of the piece, or itself */
    int16_t size, support; /* of the piece, at its root, until it is surely reef */
} member;

static int root_of(member *members, int point)
{
    while (members[point].parent != point)
        point = members[point].parent = members[members[point].parent].parent;
    return point;
}

static void join(member *members, int a, int b)
{
    int first = root_of(members, a), second = root_of(members, b);
    if (first == second)
        return;
    member *root = &members[MIN(first, second)], *other = &members[MAX(first, second)];
    other->parent = root->parent;
    root->size = (int16_t)MIN(root->size + other->size, SURELY_REEF);
    root->support = (int16_t)CLAMP(root->support + other->support, INT16_MIN, INT16_MAX);
}

void rm_surface_drop_islands(rm_surface *surface, const uint8_t *doubters)
{
    g_autofree member *members = g_new(member, surface->count);
    for (int i = 0; i < surface->count; i++)
        members[i] = (member){i, 1, (int16_t)(surface->views[i] - 2 - DOUBTER_COST * doubters[i])};
    g_autoptr(rm_cubes) cubes = rm_cubes_new(surface);
    for (int run = 0; run < rm_cubes_runs(cubes); run++) {
        rm_surroundings around;
        rm_cubes_surroundings(cubes, run, &around);
        for (int i = around.first; i < around.end; i++) {
            const int32_t *entry = rm_cubes_entry(cubes, &around, i);
            const int32_t before[] = {entry[-RM_NEXT_X], entry[-RM_NEXT_Y], entry[-RM_NEXT_Z]};
            for (int axis = 0; axis < 3; axis++)
                if (before[axis] >= 0)
                    join(members, i, before[axis]);
        }
    }
    g_autofree uint8_t *keep = g_new(uint8_t, surface->count);
    for (int i = 0; i < surface->count; i++) {
        const member *root = &members[root_of(members, i)];
        keep[i] = root->support >= LEAST_SUPPORT || root->size == SURELY_REEF;
    }
    rm_surface_keep(surface, keep);
}
