#include "mvs/cost_volume.h"

enum { SPARE = RM_MAX_DEPTH_PLANES + RM_DEPTH_PLANE_MULTIPLE };

rm_cost_volume rm_cost_volume_new(int width, int height, int planes, rm_band *bands)
{
    size_t size = 0;
    for (int i = 0; i < width * height; size += (size_t)bands[i++].count)
        bands[i].at = (int32_t)size;
    return (rm_cost_volume){width, height, planes, bands, size, g_new0(int16_t, SPARE + size + SPARE) + SPARE};
}

rm_cost_volume rm_cost_volume_whole(int width, int height, int planes)
{
    rm_band *bands = g_new(rm_band, (size_t)width * (size_t)height);
    for (int i = 0; i < width * height; i++)
        bands[i] = (rm_band){.count = (int16_t)planes};
    return rm_cost_volume_new(width, height, planes, bands);
}

void rm_cost_volume_clear(rm_cost_volume *volume)
{
    g_free(volume->bands);
    g_free(volume->costs ? volume->costs - SPARE : NULL);
    *volume = (rm_cost_volume){0};
}
