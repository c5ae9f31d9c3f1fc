/* A map as a file. Surveys keep one, so every later release must read it. */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "sfm/map.h"

bool rm_map_save(const rm_map *map, const char *path, rm_pool *pool, reefmap_error *error);
rm_map *rm_map_load(const char *path, rm_pool *pool, reefmap_error *error);
