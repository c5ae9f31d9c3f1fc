/* The reef while its colonies are being found: which patches are whose, and which are ground. */
#pragma once

#include "ecology/patches.h"
#include "label/classes.h"

enum { RM_NO_GROUP = -1 };

/* A group is a set of patches that is taken for one colony. Groups may be empty. */
typedef struct {
    rm_surface *surface;       /* borrowed */
    const rm_classes *classes; /* borrowed */
    rm_patches *patches;
    int patch_count, group_count;
    int *group;      /* of each patch */
    uint8_t *ground; /* whether a patch is seabed */
    uint8_t *edited; /* whether a person decided a patch's group or class */
} rm_site;

/* No groups yet. Ground is all that is of no class that forms colonies. The surface must have points. */
rm_site *rm_site_new(rm_surface *surface, const rm_classes *classes);
void rm_site_free(rm_site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_site, rm_site_free)

static inline const rm_class *rm_site_class(const rm_site *site, int patch)
{
    return &site->classes->by_id[site->patches->mean->class_id[patch]];
}

/* Gives a patch and its points another class. */
void rm_site_relabel(rm_site *site, int patch, int class_id);

/* The patches of each group. */
rm_lists rm_site_members(const rm_site *site);

/* The class that holds most of these patches' area. Classes that can share a colony pool their votes first. */
int rm_site_vote(const rm_site *site, rm_list patches);

/* The room that some patches take up. */
typedef struct {
    rm_vec3 centre; /* of their bounding box */
    double radius;  /* of the circle round the centre that holds them, from above */
    double bottom, top, area;
} rm_extent;

rm_extent rm_site_extent(const rm_site *site, rm_list patches);

/* A patch's colour apart from its brightness: the logarithms of red and of blue over green. */
rm_vec2 rm_site_hue(const rm_site *site, int patch);
