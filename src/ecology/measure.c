#include "ecology/measure.h"

#include "ecology/shape.h"

/* In spacings. Labels spill over a colony's edge onto the ground, where they lie lower than this. */
static const double FOOT_CLEARANCE = 1.2;
static const double LEAST_STANDING = 0.5; /* with less of it above that, a colony is a crust, and all of it counts */
static const double LEAST_HEAD = 0.25;    /* height over diameter of a free-standing head */

static void share_states(const rm_site *site, rm_list facets, rm_colony *colony)
{
    double by_state[RM_STATE_DEAD + 1] = {0}, own = 0, all = 0;
    for (int k = 0; k < facets.count; k++) {
        int facet = facets.items[k], id = site->facets->mean->class_id[facet];
        double area = site->facets->area[facet];
        all += area;
        colony->edited |= site->edited[facet];
        if (id == colony->class_id || rm_classes_one_colony(site->classes, id, colony->class_id)) {
            by_state[rm_site_class(site, facet)->state] += area;
            own += area;
        }
    }
    /* A table without a bleached or dead class for this kind cannot say that a colony is all alive. */
    bool told = false;
    for (int id = 1; id < RM_CLASS_IDS; id++)
        told |= site->classes->by_id[id].state > RM_STATE_ALIVE &&
                rm_classes_one_colony(site->classes, id, colony->class_id);
    colony->class_share = own / all;
    colony->alive_share = told ? by_state[RM_STATE_ALIVE] / own : NAN;
    colony->bleached_share = told ? by_state[RM_STATE_BLEACHED] / own : NAN;
    colony->dead_share = told ? by_state[RM_STATE_DEAD] / own : NAN;
}

/* Puts the points that are more than `clearance` above the seabed in the sheet. */
static void gather(const rm_site *site, rm_list facets, double clearance, rm_vec3 *points, rm_sheet *sheet)
{
    sheet->count = 0;
    sheet->area = 0;
    for (int k = 0; k < facets.count; k++) {
        rm_list own = rm_lists_at(&site->facets->points, facets.items[k]);
        for (int i = 0; i < own.count; i++) {
            rm_vec3 point = rm_point_vec(site->surface->position[own.items[i]]);
            if (rm_seabed_clearance(sheet->seabed, point) <= clearance)
                continue;
            points[sheet->count++] = point;
            sheet->area += rm_point_area(site->surface, own.items[i]);
        }
    }
}

bool rm_colony_measure(const rm_site *site, rm_list facets, rm_colony *colony)
{
    *colony = (rm_colony){.class_id = rm_site_vote(site, facets), .photo.frame = -1};
    rm_growth growth = site->classes->by_id[colony->class_id].growth;
    if (facets.count == 0 || growth == RM_GROWTH_NONE)
        return false;
    share_states(site, facets, colony);

    rm_extent extent = rm_site_extent(site, facets);
    rm_seabed seabed;
    rm_seabed_fit(site->facets, site->ground, (rm_vec3){extent.centre.x, extent.centre.y, extent.bottom}, extent.radius,
                  &seabed);
    int count = 0;
    for (int k = 0; k < facets.count; k++)
        count += rm_lists_at(&site->facets->points, facets.items[k]).count;
    g_autofree rm_vec3 *points = g_new(rm_vec3, count);
    rm_sheet sheet = {.points = points, .spacing = site->surface->spacing, .seabed = &seabed};
    gather(site, facets, FOOT_CLEARANCE * sheet.spacing, points, &sheet);
    if (growth == RM_GROWTH_ENCRUSTING || sheet.count < LEAST_STANDING * count)
        gather(site, facets, -INFINITY, points, &sheet);
    rm_shape_measure(&sheet, growth, colony);
    return growth != RM_GROWTH_OUTCROP || colony->edited || colony->height >= LEAST_HEAD * colony->diameter;
}
