/* What each way of tracking provides. It poses keyframes and places points; the tracker settles the map after it. */
#pragma once

#include "track/tracker.h"

typedef struct {
    const char *name;
    void *(*open)(rm_map *map, rm_pool *pool); /* borrows both */
    bool (*push)(void *state, const rm_frame *frame, const rm_moving *moving);
    void (*close)(void *state); /* completes the map, and frees the state */
} rm_method;

/* Tracks of patches in video, or of blobs in stills. */
rm_method rm_method_features(void);
