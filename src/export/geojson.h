/* Vectors for GIS software: in longitude and latitude if the survey has a place, and otherwise in its own x and y. */
#pragma once

#include "export/results.h"

/* Outlines from above, with the columns of colonies.csv. */
bool rm_export_outlines(const rm_results *results, const char *path, reefmap_error *error);

/* The line along which distances and the belt are measured. */
bool rm_export_transect(const rm_results *results, const char *path, reefmap_error *error);
