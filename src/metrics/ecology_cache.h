/* What rm_ecology_measure keeps between calls that differ only in their edits, so that it measures only the colonies in
 * and around what changed. */
#pragma once

#include "colonies/edits/edit.h"
#include "metrics/footprint.h"
#include "semantics/label_cache.h"

typedef struct rm_ecology_cache rm_ecology_cache;

/* Borrows both. */
rm_ecology_cache *rm_ecology_cache_new(const rm_surface *surface, const rm_map *map);
void rm_ecology_cache_free(rm_ecology_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_ecology_cache, rm_ecology_cache_free)

/* All are borrowed, and are as the last call left them. */
const rm_visibility *rm_ecology_cache_visibility(const rm_ecology_cache *cache);
rm_editor *rm_ecology_cache_editor(const rm_ecology_cache *cache);
const rm_footprint *rm_ecology_cache_last_footprint(const rm_ecology_cache *cache);

/* A copy of the surface but for its classes and colonies, in the memory of the last one that was given back. */
rm_surface *rm_ecology_cache_take_surface(rm_ecology_cache *cache);
void rm_ecology_cache_give_surface(rm_ecology_cache *cache, rm_surface *surface);

/* As rm_footprint_new, but borrowed until the next call. */
rm_footprint *rm_ecology_cache_footprint(rm_ecology_cache *cache, const rm_surface *surface,
                                         const rm_transect *transect, double section_length, rm_pool *pool);

/* Brings every candidate's silhouettes and measures up to date. `dsm` has its holes open, and `labels` may be NULL. */
void rm_ecology_cache_measure(rm_ecology_cache *cache, rm_candidates *candidates, const rm_dsm *dsm,
                              const rm_label_cache *labels, rm_pool *pool);

/* A copy of what rm_colony_measure gave for a candidate. */
bool rm_ecology_cache_colony(const rm_ecology_cache *cache, int number, rm_colony *colony);

/* As rm_best_views_choose. */
void rm_ecology_cache_best_views(rm_ecology_cache *cache, const rm_surface *surface, rm_pool *pool, rm_colony *colonies,
                                 int count);
