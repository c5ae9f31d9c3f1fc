/* The class ids of the frames that were labelled, packed small. A labeller can take seconds a frame, so later steps
 * read its pictures here. */
#pragma once

#include "base/error.h"
#include "image/image.h"

typedef struct rm_album rm_album;

rm_album *rm_album_new(void);
void rm_album_free(rm_album *album);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_album, rm_album_free)

/* `frame` is in the map's frames, and `ids` is as in rm_labels. */
void rm_album_add(rm_album *album, int frame, const rm_image *ids);

int rm_album_count(const rm_album *album);
int rm_album_frame(const rm_album *album, int page);

/* The ids as they were added, for the caller to clear. Any number of threads may read at once. */
rm_image rm_album_ids(const rm_album *album, int page);

/* A working file, for this release and this kind of machine. */
bool rm_album_save(const rm_album *album, const char *path, reefmap_error *error);
rm_album *rm_album_load(const char *path, reefmap_error *error);
