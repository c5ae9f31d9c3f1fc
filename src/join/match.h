/* Lays one patch over another. */
#pragma once

#include "base/pool.h"
#include "join/consensus.h"
#include "join/patch.h"

/* Finds the blobs that rm_patch_recognise needs, unless that has been done. */
void rm_patch_describe(rm_patch *patch);

/* Guesses how the worlds of two described patches lie, from nothing. Returns the number of blobs in favour, or 0.
 * A guess proves nothing until rm_patch_match confirms it. */
int rm_patch_recognise(const rm_patch *a, const rm_patch *b, rm_similarity *a_from_b);

/* Improves a guess that is good to about ten cells, by seeking each block of `a` in `b` on its own. Returns the
 * rm_pair of the blocks that agree, in the patches' worlds, or NULL unless they are too many to be chance. */
GArray *rm_patch_match(const rm_patch *a, const rm_patch *b, rm_similarity *a_from_b, rm_pool *pool);
