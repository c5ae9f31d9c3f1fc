#include "ecology/outcrop.h"

#include "image/image.h"

enum { TILES_A_CELL = 2, SKIRT_ROUNDS = 3 };

/* In spacings: half the width of the widest head, and how far above the reef around it a head must reach. */
static const double WIDEST_RADIUS = 45, LEAST_RISE = 8;
static const double STEEP = 0.7; /* a normal's z */

/* Replaces each value with the least of those within `radius` in its row, negated if `sign` is -1, and transposes. */
static void least_across(rm_plane *plane, int radius, float sign)
{
    rm_plane turned = rm_plane_new(plane->height, plane->width);
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++) {
            float least = NAN;
            for (int k = MAX(x - radius, 0); k <= MIN(x + radius, plane->width - 1); k++)
                least = fminf(least, plane->values[(size_t)y * plane->width + k]);
            turned.values[(size_t)x * turned.width + y] = sign * least;
        }
    rm_plane_clear(plane);
    *plane = turned;
}

static float *cell_of(const rm_patches *patches, const rm_plane *plane, int patch)
{
    rm_vec3 p = rm_patch_position(patches, patch);
    double cell = TILES_A_CELL * patches->tile;
    return &plane->values[(size_t)((p.y - patches->bottom) / cell) * plane->width +
                          (size_t)((p.x - patches->left) / cell)];
}

/* The reef with all that is narrower than a head shaved off: a morphological opening, which keeps slopes. */
static rm_plane shaved(const rm_site *site)
{
    const rm_patches *patches = site->patches;
    rm_plane z = rm_plane_new(patches->columns / TILES_A_CELL + 2, patches->rows / TILES_A_CELL + 2);
    for (size_t i = 0; i < (size_t)z.width * z.height; i++)
        z.values[i] = NAN;
    for (int patch = 0; patch < site->patch_count; patch++)
        *cell_of(patches, &z, patch) = fmaxf(*cell_of(patches, &z, patch), patches->mean->position[patch].z);
    int radius = (int)ceil(WIDEST_RADIUS * site->surface->spacing / (TILES_A_CELL * patches->tile));
    for (int pass = 0; pass < 4; pass++)
        least_across(&z, radius, pass % 2 ? -1 : 1);
    return z;
}

static bool is_outcrop(const rm_site *site, int patch)
{
    return rm_site_class(site, patch)->growth == RM_GROWTH_OUTCROP;
}

/* A head runs on down its steep sides. */
static void add_skirts(rm_site *site)
{
    g_autofree uint8_t *before = g_memdup2(site->ground, site->patch_count);
    g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(int));
    for (int patch = 0; patch < site->patch_count; patch++) {
        if (!before[patch] || !is_outcrop(site, patch) || rm_patch_normal(site->patches, patch).z > STEEP)
            continue;
        rm_vec3 place = rm_patch_position(site->patches, patch);
        double reach = 1.5 * site->patches->mean->spacing;
        rm_list near = rm_patches_near(site->patches, place, reach, scratch);
        for (int k = 0; k < near.count; k++) {
            rm_vec3 other = rm_patch_position(site->patches, near.items[k]);
            if (!before[near.items[k]] && other.z > place.z && rm_distance(other, place) < reach)
                site->ground[patch] = false;
        }
    }
}

void rm_outcrops_raise(rm_site *site)
{
    bool any = false;
    for (int patch = 0; patch < site->patch_count && !any; patch++)
        any = is_outcrop(site, patch);
    if (!any)
        return;
    g_auto(rm_plane) reef = shaved(site);
    for (int patch = 0; patch < site->patch_count; patch++) {
        double rise = site->patches->mean->position[patch].z - *cell_of(site->patches, &reef, patch);
        if (is_outcrop(site, patch) && rise > LEAST_RISE * site->surface->spacing)
            site->ground[patch] = false;
    }
    for (int round = 0; round < SKIRT_ROUNDS; round++)
        add_skirts(site);
}
