#include "mvs/sweep_bands.h"

#include "mvs/depth_select.h"

/* Planes on either side of what was found, at distinctiveness 1 and 0. Wide windows and weak matches need more. */
static const float DISTINCT_MARGIN = 10, AMBIGUOUS_MARGIN = 40;

/* Patches whose first and last cells the frame shows have all planes. */
static rm_cost_volume volume_of_patches(const rm_stereo_plan *plan, const rm_stereo_texture *reference)
{
    int width = (plan->grid.width + RM_PATCH_COLUMNS - 1) / RM_PATCH_COLUMNS,
        height = (plan->grid.height + RM_PATCH_ROWS - 1) / RM_PATCH_ROWS;
    rm_band *bands = g_new0(rm_band, (size_t)width * (size_t)height);
    for (int i = 0; i < width * height; i++) {
        int column = i % width * RM_PATCH_COLUMNS, row = i / width * RM_PATCH_ROWS + RM_PATCH_ROWS / 2;
        if (rm_stereo_texture_shows(reference, column, row) &&
            rm_stereo_texture_shows(reference, column + RM_PATCH_COLUMNS - 1, row))
            bands[i].count = (int16_t)plan->planes;
    }
    return rm_cost_volume_new(width, height, plan->planes, bands);
}

static rm_band band_of_patch(const rm_cost_volume *patches, const float *depth_indices, const float *distinctiveness,
                             int column, int row)
{
    float low = INFINITY, high = -INFINITY;
    for (int y = MAX(row - 1, 0); y < MIN(row + 2, patches->height); y++)
        for (int x = MAX(column - 1, 0); x < MIN(column + 2, patches->width); x++) {
            int i = y * patches->width + x;
            float margin = AMBIGUOUS_MARGIN + (DISTINCT_MARGIN - AMBIGUOUS_MARGIN) * distinctiveness[i];
            low = patches->bands[i].count ? MIN(low, depth_indices[i] - margin) : low;
            high = patches->bands[i].count ? MAX(high, depth_indices[i] + margin) : high;
        }
    if (low > high)
        return (rm_band){.count = (int16_t)patches->planes};
    int count = MIN(((int)(high - low) / RM_DEPTH_PLANE_MULTIPLE + 1) * RM_DEPTH_PLANE_MULTIPLE, patches->planes);
    int first = (int)((low + high - (float)count) / 2 + 1);
    return (rm_band){.first = (int16_t)CLAMP(first, 0, patches->planes - count), .count = (int16_t)count};
}

rm_band *rm_sweep_bands(const rm_stereo_plan *plan, const rm_stereo_texture *textures, const rm_plane_warp *warps)
{
    g_auto(rm_cost_volume) patches = volume_of_patches(plan, textures);
    for (int i = 1; i <= plan->source_count; i++)
        rm_stereo_cost_add_patches(&patches, plan, textures, &textures[i], warps[i].epipole);
    int count = patches.width * patches.height, width = plan->grid.width, height = plan->grid.height;
    g_autofree float *depth_indices = g_new(float, count), *mean_cost = g_new(float, count),
                     *distinctiveness = g_new(float, count);
    rm_depth_indices_find(&patches, RM_PATCH_SAMPLES * plan->source_count, depth_indices, mean_cost, distinctiveness);
    rm_band *bands = g_new0(rm_band, (size_t)width * (size_t)height);
    for (int i = 0; i < count; i++) {
        int column = i % patches.width, row = i / patches.width;
        rm_band band = band_of_patch(&patches, depth_indices, distinctiveness, column, row);
        for (int y = row * RM_PATCH_ROWS; y < MIN((row + 1) * RM_PATCH_ROWS, height); y++)
            for (int x = column * RM_PATCH_COLUMNS; x < MIN((column + 1) * RM_PATCH_COLUMNS, width); x++)
                if (rm_stereo_texture_shows(textures, x, y))
                    bands[y * width + x] = band;
    }
    return bands;
}
