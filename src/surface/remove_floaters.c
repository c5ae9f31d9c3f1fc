#include "surface/remove_floaters.h"

#include "base/union_find.h"
#include "geometry/grid_knn.h"
#include "surface/voxel_index.h"

/* A component's support is the sum, over its points, of the views beyond the two that any point needs, less this many
 * for each free-space violation. One of SURELY_REEF points is no fish. */
enum { MIN_SUPPORT = 200, FREE_SPACE_COST = 4, SURELY_REEF = 4000 };

/* A fish that hovers is seen as firmly as reef is. It is a component smaller than a table coral whose lowest point is
 * higher than this above all the reef within a radius, in nominal units. */
enum { MAX_FISH_POINTS = 1500, GROUND_STRIDE = 47 };
static const double MIN_HOVER_HEIGHT = 0.35, GROUND_RADIUS = 0.5;

typedef struct {
    int size, lowest_point;
    int64_t support;
} component;

typedef struct {
    const rm_voxel_index *voxels;
    rm_union_find *sets;
    GArray **links; /* for each task, int: pairs of points, of which the second is another task's */
} linking;

/* Unites the task's own points, whose sets no other task touches. */
static void link_runs(void *context, int task)
{
    const linking *l = context;
    rm_voxel_piece span = rm_voxel_index_piece(l->voxels, task);
    l->links[task] = RM_ARRAY_OF(int);
    for (int run = span.first_run; run < span.end_run; run++) {
        rm_voxel_neighbourhood around;
        rm_voxel_index_neighbourhood(l->voxels, run, &around);
        for (int i = around.first; i < around.end; i++) {
            const int32_t *entry = rm_voxel_index_entry(l->voxels, &around, i);
            const int32_t before[] = {entry[-RM_NEXT_X], entry[-RM_NEXT_Y], entry[-RM_NEXT_Z]};
            for (int axis = 0; axis < 3; axis++)
                if (before[axis] >= span.first && before[axis] < span.end)
                    rm_unite(l->sets, i, before[axis]);
                else if (before[axis] >= 0)
                    g_array_append_vals(l->links[task], ((int[]){i, before[axis]}), 2);
        }
    }
}

/* Gives each point its 6-connected component, and returns how many there are. */
static int label_components(const rm_surface *surface, int *labels, rm_pool *pool)
{
    g_auto(rm_union_find) sets = rm_union_find_new(surface->count);
    g_autoptr(rm_voxel_index) voxels = rm_voxel_index_new(surface);
    int tasks = rm_voxel_index_pieces(voxels);
    g_autofree GArray **links = g_new0(GArray *, tasks);
    rm_parallel_for(pool, tasks, link_runs, &(linking){voxels, &sets, links});
    for (int task = 0; task < tasks; task++) {
        g_autoptr(GArray) pairs = links[task];
        for (guint k = 0; k < pairs->len; k += 2)
            rm_unite(&sets, g_array_index(pairs, int, k), g_array_index(pairs, int, k + 1));
    }
    return rm_union_find_label(&sets, labels);
}

/* Takes the support away from the components that hover. */
static void reject_hovering(const rm_surface *surface, const int *labels, component *components, int component_count)
{
    g_autofree rm_vec2 *places = g_new(rm_vec2, surface->count / GROUND_STRIDE + 1);
    g_autofree float *heights = g_new(float, surface->count / GROUND_STRIDE + 1);
    int count = 0;
    for (int i = 0; i < surface->count; i += GROUND_STRIDE) {
        places[count] = (rm_vec2){surface->position[i].x, surface->position[i].y};
        heights[count] = surface->position[i].z;
        count += components[labels[i]].size > MAX_FISH_POINTS;
    }
    if (!count)
        return;
    g_autoptr(rm_grid_knn) ground = rm_grid_knn_new(places, count);
    RM_EACH_OF (component, c, components, component_count) {
        if (c->size > MAX_FISH_POINTS || c->support < MIN_SUPPORT)
            continue;
        rm_point lowest = surface->position[c->lowest_point];
        int found[RM_GRID_KNN_MAX_NEIGHBOURS], far_below = 0;
        int near = rm_grid_knn_find(ground, (rm_vec2){lowest.x, lowest.y}, GROUND_RADIUS, G_N_ELEMENTS(found), found);
        for (int k = 0; k < near; k++)
            far_below += lowest.z - heights[found[k]] > MIN_HOVER_HEIGHT;
        if (near > 0 && far_below == near)
            c->support = 0;
    }
}

void rm_surface_remove_floaters(rm_surface *surface, const uint8_t *free_space_votes, rm_pool *pool)
{
    g_autofree int *labels = g_new(int, surface->count);
    int count = label_components(surface, labels, pool);
    g_autofree component *components = g_new0(component, count + 1);
    for (int i = 0; i < surface->count; i++) {
        component *c = &components[labels[i]];
        if (c->size++ == 0 || surface->position[i].z < surface->position[c->lowest_point].z)
            c->lowest_point = i;
        c->support += surface->views[i] - 2 - FREE_SPACE_COST * free_space_votes[i];
    }
    reject_hovering(surface, labels, components, count);
    g_autofree uint8_t *keep = g_new(uint8_t, surface->count);
    for (int i = 0; i < surface->count; i++)
        keep[i] = components[labels[i]].support >= MIN_SUPPORT || components[labels[i]].size >= SURELY_REEF;
    rm_surface_keep(surface, keep);
}
