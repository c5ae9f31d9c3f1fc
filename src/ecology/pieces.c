#include "ecology/pieces.h"

#include "geometry/hull.h"

enum { BEARINGS = 12, SLICES = 64, MOST_CUTS = 6 };

static const double GAP = 1.5;      /* patch widths by which a piece may lie outside the outline */
static const double BUSH_GAP = 3;   /* the same for a branch's tip */
static const double WAIST = 0.55;   /* width at the waist over that of the narrower side */
static const double WAIST_HUE = 4;  /* what a difference in hue adds to that */
static const double LEAST_SIDE = 3; /* patch widths along and across */

typedef struct {
    rm_extent extent;
    int class_id, corners;
    rm_vec2 *hull;
} piece;

static piece describe(const rm_site *site, rm_list patches)
{
    piece p = {rm_site_extent(site, patches), rm_site_vote(site, patches), 0, g_new(rm_vec2, patches.count + 1)};
    for (int k = 0; k < patches.count; k++) {
        rm_vec3 place = rm_patch_position(site->patches, patches.items[k]);
        p.hull[k] = (rm_vec2){place.x, place.y};
    }
    p.corners = rm_hull_2d(p.hull, patches.count);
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
    return (outside + part->extent.radius / 2) / ((bush ? BUSH_GAP : GAP) * site->patches->mean->spacing);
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
        double least = 1, reach = pieces[g].extent.radius + 2 * BUSH_GAP * site->patches->mean->spacing;
        rm_list near = rm_patches_near(site->patches, pieces[g].extent.centre, reach, scratch);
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
    for (int patch = 0; patch < site->patch_count; patch++)
        while (site->group[patch] != RM_NO_GROUP && into[site->group[patch]] != site->group[patch])
            site->group[patch] = into[site->group[patch]];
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
static void try_bearing(const rm_site *site, rm_list patches, const rm_extent *extent, rm_vec3 way, cut *best)
{
    double width = site->patches->mean->spacing, thickness = fmax(width, 2.01 * extent->radius / SLICES);
    double start = rm_dot(way, extent->centre) - extent->radius;
    slice empty = {INFINITY, -INFINITY, 0, {0, 0}}, slices[SLICES], after[SLICES + 1];
    for (int i = 0; i < SLICES; i++)
        slices[i] = empty;
    for (int k = 0; k < patches.count; k++) {
        rm_vec3 p = rm_patch_position(site->patches, patches.items[k]);
        rm_vec2 hue = rm_site_hue(site, patches.items[k]);
        double aside = p.y * way.x - p.x * way.y, area = site->patches->area[patches.items[k]];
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

static bool cut_if_narrower(rm_site *site, rm_list patches, double waist)
{
    rm_extent extent = rm_site_extent(site, patches);
    cut best = {.waist = waist};
    for (int i = 0; i < BEARINGS; i++)
        try_bearing(site, patches, &extent, (rm_vec3){cos(M_PI * i / BEARINGS), sin(M_PI * i / BEARINGS), 0}, &best);
    if (best.waist == waist)
        return false;
    for (int k = 0; k < patches.count; k++)
        if (rm_dot(best.way, rm_patch_position(site->patches, patches.items[k])) > best.offset)
            site->group[patches.items[k]] = site->group_count;
    site->group_count++;
    return true;
}

bool rm_pieces_cut_at_waist(rm_site *site, rm_list patches)
{
    return cut_if_narrower(site, patches, INFINITY);
}

void rm_pieces_part_bushes(rm_site *site)
{
    bool any = true;
    for (int round = 0; round < MOST_CUTS && any; round++) {
        g_auto(rm_lists) members = rm_site_members(site);
        any = false;
        for (int g = 0; g < members.count; g++) {
            rm_list patches = rm_lists_at(&members, g);
            rm_growth growth = site->classes->by_id[rm_site_vote(site, patches)].growth;
            if (growth == RM_GROWTH_BRANCHING || growth == RM_GROWTH_TABLE)
                any |= cut_if_narrower(site, patches, WAIST);
        }
    }
}
