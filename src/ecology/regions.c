/* Each facet starts as a region. Neighbours merge, the most alike first, and are judged by their whole common border,
 * so that one smooth spot in a crease does not join two colonies. */
#include "ecology/regions.h"

static const double TOUCH = 1.6; /* facet widths between the centres of neighbours */

/* Each of these alone is enough to part two regions. */
static const double CREASE = 0.45;    /* radians, between neighbouring facets */
static const double HUE = 0.16;       /* between the regions' means */
static const double OTHER_KIND = 0.5; /* what a different class adds, of the 1 that parts them */
static const double LEAST_AREA = 70;  /* square spacings: smaller regions join their most alike neighbour */

typedef struct {
    int parent;
    int class_id; /* of its largest part */
    double area;
    rm_vec2 hue; /* sum over the area */
} region;

typedef struct {
    int a, b;             /* regions, a < b */
    float length, crease; /* the crease is a sum over the length */
    float cost;
} border;

static int root(region *regions, int i)
{
    while (regions[i].parent != i)
        i = regions[i].parent = regions[regions[i].parent].parent;
    return i;
}

static GArray *find_borders(const rm_site *site)
{
    const rm_facets *facets = site->facets;
    GArray *borders = g_array_new(false, false, sizeof(border));
    g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(int));
    double reach = TOUCH * facets->mean->spacing;
    for (int a = 0; a < site->facet_count; a++) {
        rm_vec3 place = rm_facet_position(facets, a);
        rm_list near = site->ground[a] ? (rm_list){0} : rm_facets_near(facets, place, reach, scratch);
        for (int k = 0; k < near.count; k++) {
            int b = near.items[k];
            rm_vec3 way = rm_sub(rm_facet_position(facets, b), place);
            if (b <= a || site->ground[b] || rm_dot(way, way) > reach * reach)
                continue;
            /* Normals lean together across a crease, and apart over a bulge. */
            double crease = rm_dot(rm_sub(rm_facet_normal(facets, a), rm_facet_normal(facets, b)), rm_unit(way));
            float length = fminf(facets->area[a], facets->area[b]);
            border found = {a, b, length, length * (float)crease, 0};
            g_array_append_val(borders, found);
        }
    }
    return borders;
}

static double cost_of(const rm_site *site, const region *regions, const border *between)
{
    const region *a = &regions[between->a], *b = &regions[between->b];
    const rm_class *first = &site->classes->by_id[a->class_id], *second = &site->classes->by_id[b->class_id];
    bool alike = a->class_id == b->class_id || rm_classes_one_colony(site->classes, a->class_id, b->class_id);
    double crease = between->crease / between->length / CREASE;
    if (alike && first->growth == RM_GROWTH_BRANCHING)
        return 0.5;
    /* A bleached or dead part has another colour than the rest of its colony. */
    double hue = alike && first->state != second->state
                     ? 0
                     : hypot(a->hue.x / a->area - b->hue.x / b->area, a->hue.y / a->area - b->hue.y / b->area) / HUE;
    return crease + hue + (alike ? 0 : OTHER_KIND);
}

static int cheapest_first(const void *first, const void *second)
{
    const border *a = first, *b = second;
    return a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost) : a->a != b->a ? a->a - b->a : a->b - b->b;
}

/* Renames the borders after merges, drops those inside a region, and joins those between the same two. */
static void tidy(const rm_site *site, region *regions, GArray *borders)
{
    g_autofree border *old = g_memdup2(borders->data, borders->len * sizeof *old);
    g_autofree int *owner = g_new(int, borders->len + 1);
    for (guint i = 0; i < borders->len; i++) {
        int a = root(regions, old[i].a), b = root(regions, old[i].b);
        old[i].a = MIN(a, b);
        old[i].b = MAX(a, b);
        owner[i] = a == b ? -1 : old[i].a;
    }
    g_auto(rm_lists) by_region = rm_lists_by_key(owner, (int)borders->len, site->facet_count);
    border *fresh = (border *)(void *)borders->data;
    int count = 0;
    for (int a = 0; a < site->facet_count; a++) {
        rm_list own = rm_lists_at(&by_region, a);
        for (int k = 0, first = count; k < own.count; k++) {
            const border *next = &old[own.items[k]];
            int at = first;
            while (at < count && fresh[at].b != next->b)
                at++;
            if (at == count)
                fresh[count++] = (border){.a = a, .b = next->b};
            fresh[at].length += next->length;
            fresh[at].crease += next->crease;
        }
    }
    g_array_set_size(borders, count);
    for (int i = 0; i < count; i++)
        fresh[i].cost = (float)cost_of(site, regions, &fresh[i]);
}

/* Merges across the borders that cost less than `limit`, or that have a region smaller than `least_area`. A region
 * that has grown is not taken into another until its borders have been judged anew. */
static bool merge_round(const rm_site *site, region *regions, GArray *borders, double limit, double least_area)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(border));
    for (guint i = 0; i < borders->len; i++) {
        const border *b = &g_array_index(borders, border, i);
        if (b->cost < limit || fmin(regions[b->a].area, regions[b->b].area) < least_area)
            g_array_append_val(open, *b);
    }
    g_array_sort(open, cheapest_first);
    g_autofree bool *grown = g_new0(bool, site->facet_count);
    for (guint i = 0; i < open->len; i++) {
        const border *b = &g_array_index(open, border, i);
        int large = regions[b->a].area >= regions[b->b].area ? b->a : b->b, small = b->a + b->b - large;
        bool waits = grown[small] || regions[large].parent != large ||
                     (grown[large] && 4 * regions[small].area > regions[large].area);
        grown[small] = true;
        if (waits)
            continue;
        grown[large] = true;
        regions[small].parent = large;
        regions[large].area += regions[small].area;
        regions[large].hue.x += regions[small].hue.x;
        regions[large].hue.y += regions[small].hue.y;
    }
    if (open->len > 0)
        tidy(site, regions, borders);
    return open->len > 0;
}

void rm_regions_grow(rm_site *site)
{
    g_autofree region *regions = g_new0(region, site->facet_count);
    for (int facet = 0; facet < site->facet_count; facet++) {
        double area = site->facets->area[facet];
        rm_vec2 hue = site->ground[facet] ? (rm_vec2){0} : rm_site_hue(site, facet);
        regions[facet] = (region){facet, site->facets->mean->class_id[facet], area, {hue.x * area, hue.y * area}};
    }
    g_autoptr(GArray) borders = find_borders(site);
    tidy(site, regions, borders);
    static const double limits[] = {0.3, 0.6, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        while (merge_round(site, regions, borders, limits[i], 0))
            ;
    while (merge_round(site, regions, borders, 1, LEAST_AREA * pow(site->surface->spacing, 2)))
        ;
    for (int facet = 0; facet < site->facet_count; facet++)
        if (!site->ground[facet] && regions[facet].parent == facet)
            site->group[facet] = site->group_count++;
    for (int facet = 0; facet < site->facet_count; facet++)
        site->group[facet] = site->group[root(regions, facet)];
}
