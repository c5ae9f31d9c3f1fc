/* Matches the blobs of two stills. The lens is unknown and the scene may be flat, so no model of the whole picture is
 * fitted: a match stands if it moves as its neighbours do. */
#pragma once

#include "track/wide_blobs.h"

/* partner[i] is the blob of `earlier` that blob i of `later` shows, or -1. It arrives holding the matches that are
 * already known, and leaves with all that were found. */
void rm_blobs_match(const GArray *later, const GArray *earlier, int *partner, rm_pool *pool);
