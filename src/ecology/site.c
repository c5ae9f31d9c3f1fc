#include "ecology/site.h"

rm_site *rm_site_new(rm_surface *surface, const rm_classes *classes)
{
    rm_site *site = g_new0(rm_site, 1);
    site->surface = surface;
    site->classes = classes;
    site->patches = rm_patches_new(surface);
    site->patch_count = site->patches->mean->count;
    site->group = g_new(int, site->patch_count);
    site->ground = g_new(uint8_t, site->patch_count);
    site->edited = g_new0(uint8_t, site->patch_count);
    for (int patch = 0; patch < site->patch_count; patch++) {
        rm_growth growth = rm_site_class(site, patch)->growth;
        site->group[patch] = RM_NO_GROUP;
        site->ground[patch] = growth == RM_GROWTH_NONE || growth == RM_GROWTH_OUTCROP;
    }
    return site;
}

void rm_site_free(rm_site *site)
{
    if (!site)
        return;
    rm_patches_free(site->patches);
    g_free(site->group);
    g_free(site->ground);
    g_free(site->edited);
    g_free(site);
}

void rm_site_relabel(rm_site *site, int patch, int class_id)
{
    rm_list points = rm_lists_at(&site->patches->points, patch);
    site->patches->mean->class_id[patch] = (uint8_t)class_id;
    for (int k = 0; k < points.count; k++)
        site->surface->class_id[points.items[k]] = (uint8_t)class_id;
}

rm_lists rm_site_members(const rm_site *site)
{
    return rm_lists_by_key(site->group, site->patch_count, site->group_count);
}

int rm_site_vote(const rm_site *site, rm_list patches)
{
    double area[RM_CLASS_IDS] = {0}, most = 0;
    for (int k = 0; k < patches.count; k++)
        area[site->patches->mean->class_id[patches.items[k]]] += site->patches->area[patches.items[k]];
    int winner = RM_UNLABELLED;
    for (int id = 1; id < RM_CLASS_IDS; id++) {
        double pooled = 1.001 * area[id]; /* so that the largest class of a pool stands for it */
        for (int other = 1; area[id] > 0 && other < RM_CLASS_IDS; other++)
            if (other != id && area[other] > 0 && rm_classes_one_colony(site->classes, id, other))
                pooled += area[other];
        if (pooled > most) {
            most = pooled;
            winner = id;
        }
    }
    return winner;
}

rm_extent rm_site_extent(const rm_site *site, rm_list patches)
{
    rm_vec3 low = {INFINITY, INFINITY, INFINITY}, high = rm_scale(low, -1);
    for (int k = 0; k < patches.count; k++) {
        rm_vec3 p = rm_patch_position(site->patches, patches.items[k]);
        low = (rm_vec3){MIN(low.x, p.x), MIN(low.y, p.y), MIN(low.z, p.z)};
        high = (rm_vec3){MAX(high.x, p.x), MAX(high.y, p.y), MAX(high.z, p.z)};
    }
    rm_extent extent = {.centre = rm_scale(rm_add(low, high), 0.5), .bottom = low.z, .top = high.z};
    for (int k = 0; k < patches.count; k++) {
        extent.radius =
            fmax(extent.radius, rm_plan_distance(rm_patch_position(site->patches, patches.items[k]), extent.centre));
        extent.area += site->patches->area[patches.items[k]];
    }
    return extent;
}

rm_vec2 rm_site_hue(const rm_site *site, int patch)
{
    rm_colour c = site->patches->mean->colour[patch];
    float dark = 4, green = (float)c.green + dark; /* keeps the hue of black from swinging */
    return (rm_vec2){logf(((float)c.red + dark) / green), logf(((float)c.blue + dark) / green)};
}
