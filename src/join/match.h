/* Lays one chart over another. */
#pragma once

#include "base/pool.h"
#include "join/chart.h"
#include "join/consensus.h"

/* Finds the blobs that rm_chart_recognise needs, unless that has been done. */
void rm_chart_describe(rm_chart *chart);

/* Guesses how the worlds of two described charts lie, from nothing. Returns the number of blobs in favour, or 0.
 * A guess proves nothing until rm_chart_match confirms it. */
int rm_chart_recognise(const rm_chart *a, const rm_chart *b, rm_similarity *a_from_b);

/* Improves a guess that is good to about ten cells, by seeking each block of `a` in `b` on its own. Returns the
 * rm_pair of the blocks that agree, in the charts' worlds, or NULL unless they are too many to be chance. */
GArray *rm_chart_match(const rm_chart *a, const rm_chart *b, rm_similarity *a_from_b, rm_pool *pool);
