/* A person's corrections. Colonies are named by spots in the footage, so the file holds for any rerun or new scale. */
#pragma once

#include "ecology/ecology.h"
#include "ecology/photo.h"

enum { RM_MOST_EDITS = 5000 };

/* Applies the rows in order. A row whose colony is not found is noted and counted, and is no failure. */
bool rm_edits_apply(const char *path, rm_site *site, const rm_map *map, const rm_sight *sight, rm_edit_counts *counts,
                    const rm_job *job, reefmap_error *error);
