/* Where one colony ends and the next begins in a picture, whatever their classes, by the built-in boundary network. */
#pragma once

#include "nn/network.h"

enum { RM_EMBEDDING_SIZE = 8 };

/* Stretched over the whole picture. */
typedef struct {
    int width, height;
    int top, bottom;       /* the rows that were found */
    rm_tensor probability; /* 1 x 1 x rows x width: that a pixel lies on the edge of a colony or other object */
    rm_tensor embedding;   /* 1 x RM_EMBEDDING_SIZE x rows x width: unit vectors that agree within one object */
} rm_boundaries;

void rm_boundaries_clear(rm_boundaries *boundaries);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_boundaries, rm_boundaries_clear)

rm_network *rm_boundary_network(reefmap_error *error);

/* Turns the size of a frame into that of the picture that the network wants of it. */
void rm_boundary_picture_size(const rm_network *network, int *width, int *height);

/* `rgb` is of that size. Any number of threads may call at once. */
bool rm_boundaries_find(rm_network *network, const rm_image *rgb, rm_boundaries *boundaries, reefmap_error *error);

/* The same for the rows between two shares of its height, and a few more. */
bool rm_boundaries_find_between(rm_network *network, const rm_image *rgb, double top, double bottom,
                                rm_boundaries *boundaries, reefmap_error *error);

/* Half the distance between two pixels' embeddings, from 0 to 1. Pixels are given by their indices, from the top row
 * found. */
float rm_embedding_distance(const rm_boundaries *boundaries, int first, int second);
