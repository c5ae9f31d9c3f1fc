#include "ecology/patches.h"

static const double MOST_TILES = 16e6;

static void lay_tiles(rm_patches *patches)
{
    const rm_surface *surface = patches->surface;
    rm_point low = surface->position[0], high = low;
    for (int i = 1; i < surface->count; i++) {
        rm_point p = surface->position[i];
        low = (rm_point){MIN(low.x, p.x), MIN(low.y, p.y), 0};
        high = (rm_point){MAX(high.x, p.x), MAX(high.y, p.y), 0};
    }
    double tile = RM_PATCH_SPACINGS * surface->spacing;
    while (((high.x - low.x) / tile + 2) * ((high.y - low.y) / tile + 2) > MOST_TILES)
        tile *= 2;
    patches->tile = tile;
    patches->left = floor(low.x / tile) * tile;
    patches->bottom = floor(low.y / tile) * tile;
    patches->columns = (int)((high.x - patches->left) / tile) + 1;
    patches->rows = (int)((high.y - patches->bottom) / tile) + 1;
}

static int column_of(const rm_patches *patches, double x)
{
    return (int)CLAMP((x - patches->left) / patches->tile, 0, patches->columns - 1);
}

static int row_of(const rm_patches *patches, double y)
{
    return (int)CLAMP((y - patches->bottom) / patches->tile, 0, patches->rows - 1);
}

/* Tells apart the patches of one tile. */
static uint64_t patch_key(const rm_surface *surface, int point)
{
    rm_vec3 cube = rm_scale(rm_point_vec(surface->position[point]), 1 / (RM_PATCH_SPACINGS * surface->spacing));
    uint64_t x = (uint16_t)(int64_t)floor(cube.x), y = (uint16_t)(int64_t)floor(cube.y);
    uint64_t z = (uint16_t)(int64_t)floor(cube.z);
    return x << 40 | y << 24 | z << 8 | surface->class_id[point];
}

/* Fills first_of_tile and points, and returns the number of patches. */
static int share_out_points(rm_patches *patches)
{
    const rm_surface *surface = patches->surface;
    g_autofree int *owner = g_new(int, surface->count);
    for (int i = 0; i < surface->count; i++)
        owner[i] =
            row_of(patches, surface->position[i].y) * patches->columns + column_of(patches, surface->position[i].x);
    g_auto(rm_lists) tiles = rm_lists_by_key(owner, surface->count, patches->columns * patches->rows);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(uint64_t));
    patches->first_of_tile = g_new(int, tiles.count + 1);
    int count = 0;
    for (int t = 0; t < tiles.count; t++) {
        rm_list points = rm_lists_at(&tiles, t);
        patches->first_of_tile[t] = count;
        if (points.count == 0)
            continue;
        g_array_set_size(keys, points.count);
        uint64_t *known = &g_array_index(keys, uint64_t, 0);
        int found = 0;
        for (int i = 0; i < points.count; i++) {
            int k = 0;
            known[found] = patch_key(surface, points.items[i]);
            while (known[k] != known[found])
                k++;
            found += k == found;
            owner[points.items[i]] = count + k;
        }
        count += found;
    }
    patches->first_of_tile[tiles.count] = count;
    patches->points = rm_lists_by_key(owner, surface->count, count);
    return count;
}

static void average_patch(rm_patches *patches, int patch)
{
    const rm_surface *surface = patches->surface;
    rm_list points = rm_lists_at(&patches->points, patch);
    rm_vec3 position = {0}, normal = {0}, colour = {0};
    double area = 0, share = 1.0 / points.count;
    for (int k = 0; k < points.count; k++) {
        int i = points.items[k];
        rm_colour c = surface->colour[i];
        position = rm_add(position, rm_point_vec(surface->position[i]));
        normal = rm_add(normal, rm_point_vec(surface->normal[i]));
        colour = rm_add(colour, (rm_vec3){c.red + 0.5, c.green + 0.5, c.blue + 0.5});
        area += rm_point_area(surface, i);
    }
    colour = rm_scale(colour, share);
    patches->mean->position[patch] = rm_vec_point(rm_scale(position, share));
    patches->mean->normal[patch] = rm_vec_point(rm_unit(normal));
    patches->mean->colour[patch] = (rm_colour){(uint8_t)colour.x, (uint8_t)colour.y, (uint8_t)colour.z};
    patches->mean->class_id[patch] = surface->class_id[points.items[0]];
    patches->area[patch] = (float)area;
}

rm_patches *rm_patches_new(const rm_surface *surface)
{
    rm_patches *patches = g_new0(rm_patches, 1);
    patches->surface = surface;
    lay_tiles(patches);
    int count = share_out_points(patches);
    patches->mean = rm_surface_new(count);
    patches->mean->part = surface->part;
    patches->mean->spacing = RM_PATCH_SPACINGS * surface->spacing;
    patches->area = g_new(float, count);
    for (int patch = 0; patch < count; patch++)
        average_patch(patches, patch);
    return patches;
}

void rm_patches_free(rm_patches *patches)
{
    if (!patches)
        return;
    rm_surface_free(patches->mean);
    rm_lists_clear(&patches->points);
    g_free(patches->area);
    g_free(patches->first_of_tile);
    g_free(patches);
}

rm_list rm_patches_near(const rm_patches *patches, rm_vec3 place, double radius, GArray *scratch)
{
    int left = column_of(patches, place.x - radius), right = column_of(patches, place.x + radius), count = 0;
    for (int row = row_of(patches, place.y - radius), top = row_of(patches, place.y + radius); row <= top; row++) {
        const int *first = patches->first_of_tile + (ptrdiff_t)row * patches->columns;
        guint room = (guint)(count + first[right + 1] - first[left]);
        if (scratch->len < room)
            g_array_set_size(scratch, room);
        for (int patch = first[left]; patch < first[right + 1]; patch++) {
            double x = patches->mean->position[patch].x - place.x, y = patches->mean->position[patch].y - place.y;
            g_array_index(scratch, int, count) = patch;
            count += x * x + y * y <= radius * radius;
        }
    }
    return (rm_list){(const int *)(void *)scratch->data, count};
}
