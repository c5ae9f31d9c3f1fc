/* Writing a survey's files (docs/outputs.md). Each appears whole or not at all, and reads the same in any locale. */
#pragma once

#include "base/job.h"
#include "export/results.h"

/* Files that take too long to write every time. */
typedef enum {
    RM_EXPORT_MESH = 1,     /* mesh.ply */
    RM_EXPORT_MOSAIC = 2,   /* layers/orthomosaic_full.tif, at the footage's own resolution */
    RM_EXPORT_COLMAP = 4,   /* colmap/: a model with its images */
    RM_EXPORT_SEMIDENSE = 8 /* semidense.ply: the tracker's own points */
} rm_export_extra;

/* The poses of one part, in TUM's format. */
bool rm_export_trajectory(const rm_map *map, int part, const char *path, reefmap_error *error);

/* Everything but summary.json, into a folder that exists: trajectory.tum, cloud.ply, colonies.csv, cover.csv,
 * report.html, tables/ and layers/, and the `extras`, a sum of rm_export_extra. */
bool rm_export_survey(const rm_results *results, unsigned extras, const char *folder, const rm_job *job,
                      reefmap_error *error);
