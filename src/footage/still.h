/* Photos: JPEG, PNG, TIFF, BMP and WebP. */
#pragma once

#include "base/error.h"
#include "footage/frame.h"

/* A photo at its own size, upright by its EXIF tag, as RGB. */
bool rm_still_read(const char *path, rm_image *rgb, reefmap_error *error);

/* The paths of a folder's photos in natural order (2 before 10), hidden files left out. The caller unrefs it. */
GPtrArray *rm_still_list(const char *folder, reefmap_error *error);
