/* Rasters for GIS software: on the globe (UTM), in local metres, or without units where there is no scale. */
#pragma once

#include "export/results.h"
#include "surface/mosaic.h"
#include "surface/top_view.h"

/* Red, green, blue and alpha. */
bool rm_export_orthomosaic(const rm_results *results, const rm_mosaic *mosaic, const char *path, reefmap_error *error);

/* Floats, with NaN for no data. */
bool rm_export_heights(const rm_results *results, const rm_top_view *view, const char *path, reefmap_error *error);

/* Class ids with their palette, and 0 for no data. */
bool rm_export_classes(const rm_results *results, const rm_top_view *view, const char *path, reefmap_error *error);
