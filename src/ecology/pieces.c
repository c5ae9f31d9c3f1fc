#include "ecology/pieces.h"

#include "geometry/hull.h"

enum { BEARINGS = 12, SLICES = 64, MOST_CUTS = 6 };

static const double GAP = 1.5;      /* facet widths by which a piece may lie outside the outline */
static const double BUSH_GAP = 3;   /* the same for a branch's tip */
static const double WAIST = 0.55;   /* width at the waist over that of the narrower side */
static const double WAIST_HUE = 4;  /* what a difference in hue adds to that */
static const double LEAST_SIDE = 3; /* facet widths along and across */

typedef struct {
    rm_extent extent;
    int class_id, corners;
    rm_vec2 *hull;
} piece;

static piece describe(const rm_site *site, rm_list facets)
{
    piece p = {rm_site_extent(site, facets), rm_site_vote(site, facets), 0, g_new(rm_vec2, facets.count + 1)};
    for (int k = 0; k < facets.count; k++) {
        rm_vec3 place = rm_facet_position(site->facets, facets.items[k]);
        p.hull[k] = (rm_vec2){place.x, place.y};
    }
    p.corners = rm_hull_2d(p.hull, facets.count);
    return p;
}

/* How far outside `whole` a smaller piece lies, as a share of what is allowed. */
static double strays(const rm_site *site, const piece *part, const piece *whole)
{
    bool alike =
        part->class_id == whole->class_id || rm_classes_one_colony(site->classes, part->class_id, whole->class_id);
    if (!alike)
        return INFINITY;
    bool bush = site->classes->by_id[whole->class_id].growth == RM_GROWTH_BRANCHING;
    double outside =
        rm_hull_outside(whole->hull, whole->corners, (rm_vec2){part->extent.centre.x, part->extent.centre.y});
    return (outside + part->extent.radius / 2) / ((bush ? BUSH_GAP : GAP) * site->facets->mean->spacing);
}

static bool gather_round(rm_site *site)
{
    g_auto(rm_lists) members = rm_site_members(site);
    g_autofree piece *pieces = g_new(piece, members.count + 1);
    g_autofree int *into = g_new(int, members.count + 1);
    g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(int));
    for (int g = 0; g < members.count; g++)
        pieces[g] = describe(site, rm_lists_at(&members, g));
    bool any = false;
    for (int g = 0; g < members.count; g++) {
        into[g] = g;
        if (pieces[g].corners == 0)
            continue;
        double least = 1, reach = pieces[g].extent.radius + 2 * BUSH_GAP * site->facets->mean->spacing;
        rm_list near = rm_facets_near(site->facets, pieces[g].extent.centre, reach, scratch);
        for (int k = 0, last = g; k < near.count; k++) {
            int other = site->group[near.items[k]];
            if (other == RM_NO_GROUP || other == last || pieces[other].extent.area <= pieces[g].extent.area)
                continue;
            double share = strays(site, &pieces[g], &pieces[last = other]);
            if (share < least) {
                least = share;
                into[g] = other;
                any = true;
            }
        }
    }
    for (int facet = 0; facet < site->facet_count; facet++)
        while (site->group[facet] != RM_NO_GROUP && into[site->group[facet]] != site->group[facet])
            site->group[facet] = into[site->group[facet]];
    for (int g = 0; g < members.count; g++)
        g_free(pieces[g].hull);
    return any;
}

void rm_pieces_gather(rm_site *site)
{
    for (int round = 0; round < 4 && gather_round(site); round++)
        ;
}

/* The upright plane on which way . p = offset. */
typedef struct {
    rm_vec3 way;
    double offset, waist;
} cut;

typedef struct {
    double low, high, area;
    rm_vec2 hue;
} slice;

static slice joined(slice a, slice b)
{
    return (slice){fmin(a.low, b.low), fmax(a.high, b.high), a.area + b.area, {a.hue.x + b.hue.x, a.hue.y + b.hue.y}};
}

/* Replaces `best` if a cut across `way` has a narrower waist. */
static void try_bearing(const rm_site *site, rm_list facets, const rm_extent *extent, rm_vec3 way, cut *best)
{
    double width = site->facets->mean->spacing, thickness = fmax(width, 2.01 * extent->radius / SLICES);
    double start = rm_dot(way, extent->centre) - extent->radius;
    slice empty = {INFINITY, -INFINITY, 0, {0, 0}}, slices[SLICES], after[SLICES + 1];
    for (int i = 0; i < SLICES; i++)
        slices[i] = empty;
    for (int k = 0; k < facets.count; k++) {
        rm_vec3 p = rm_facet_position(site->facets, facets.items[k]);
        rm_vec2 hue = rm_site_hue(site, facets.items[k]);
        double aside = p.y * way.x - p.x * way.y, area = site->facets->area[facets.items[k]];
        slice *s = &slices[(int)CLAMP((rm_dot(way, p) - start) / thickness, 0, SLICES - 1)];
        *s = joined(*s, (slice){aside - width / 2, aside + width / 2, area, {hue.x * area, hue.y * area}});
    }
    after[SLICES] = empty;
    for (int i = SLICES - 1; i >= 0; i--)
        after[i] = joined(after[i + 1], slices[i]);
    slice before = slices[0];
    for (int i = 1; i + 1 < SLICES; before = joined(before, slices[i++])) {
        const slice *rest = &after[i + 1];
        double narrower = fmin(before.high - before.low, rest->high - rest->low);
        if (narrower < LEAST_SIDE * width || fmin(before.area, rest->area) < pow(LEAST_SIDE * width, 2))
            continue;
        double hue = hypot(before.hue.x / before.area - rest->hue.x / rest->area,
                           before.hue.y / before.area - rest->hue.y / rest->area);
        double waist = fmax(slices[i].high - slices[i].low, 0) / narrower - WAIST_HUE * hue;
        if (waist < best->waist)
            *best = (cut){way, start + (i + 0.5) * thickness, waist};
    }
}

static bool cut_if_narrower(rm_site *site, rm_list facets, double waist)
{
    rm_extent extent = rm_site_extent(site, facets);
    cut best = {.waist = waist};
    for (int i = 0; i < BEARINGS; i++)
        try_bearing(site, facets, &extent, (rm_vec3){cos(M_PI * i / BEARINGS), sin(M_PI * i / BEARINGS), 0}, &best);
    if (best.waist == waist)
        return false;
    for (int k = 0; k < facets.count; k++)
        if (rm_dot(best.way, rm_facet_position(site->facets, facets.items[k])) > best.offset)
            site->group[facets.items[k]] = site->group_count;
    site->group_count++;
    return true;
}

bool rm_pieces_cut_at_waist(rm_site *site, rm_list facets)
{
    return cut_if_narrower(site, facets, INFINITY);
}

void rm_pieces_part_bushes(rm_site *site)
{
    bool any = true;
    for (int round = 0; round < MOST_CUTS && any; round++) {
        g_auto(rm_lists) members = rm_site_members(site);
        any = false;
        for (int g = 0; g < members.count; g++) {
            rm_list facets = rm_lists_at(&members, g);
            rm_growth growth = site->classes->by_id[rm_site_vote(site, facets)].growth;
            if (growth == RM_GROWTH_BRANCHING || growth == RM_GROWTH_TABLE)
                any |= cut_if_narrower(site, facets, WAIST);
        }
    }
}
