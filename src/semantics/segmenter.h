/* Semantic segmentation by a network that gives logits for a picture: an ONNX file or a SegFormer. */
#pragma once

#include "base/job.h"
#include "nn/network.h"
#include "semantics/labels.h"

enum { RM_CORALSCAPES_OUTPUTS = 40 }; /* 39 classes and id 0 */

typedef struct rm_segmenter rm_segmenter;

/* Takes over the network, also on failure. */
rm_segmenter *rm_segmenter_new(rm_network *network, const char *origin, reefmap_error *error);

/* A SegFormer in the hub's layout, on all of the job's threads. Also gives its class table, unless *classes is set. */
rm_segmenter *rm_segmenter_from_folder(const char *folder, rm_classes **classes, const rm_job *job,
                                       reefmap_error *error);
void rm_segmenter_free(rm_segmenter *segmenter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_segmenter, rm_segmenter_free)

/* The built-in model. Its runs happen side by side, each on its caller's thread. */
#define RM_BUILTIN_ORIGIN "The built-in model"
rm_network *rm_builtin_network(reefmap_error *error);

/* The table of an ONNX file: beside NAME.onnx as NAME.csv, or else in its metadata. */
rm_classes *rm_classes_of_onnx(const rm_network *network, const char *path, reefmap_error *error);

/* The channels that can win: those of the network's metadata `class_ids`, or all. */
bool rm_network_class_ids(const rm_network *network, const char *origin, bool channels[RM_CLASS_IDS],
                          reefmap_error *error);

/* Makes a table say which of its classes the model can give, and with what errors. */
bool rm_segmenter_describe(const rm_segmenter *segmenter, rm_classes *classes, reefmap_error *error);

void rm_segmenter_picture_size(const rm_segmenter *segmenter, int frame_width, int frame_height, int *width,
                               int *height);

/* Labels of the picture's size, whose ids are the numbers of the network's outputs. Any thread may call. */
bool rm_segmenter_run(rm_segmenter *segmenter, const rm_image *rgb, rm_labels *labels, reefmap_error *error);

/* For a model of Coralscapes' ids whose own errors are not known. The rows have no frames, so no state is told. */
bool rm_borrow_builtin_errors(rm_classes *classes, reefmap_error *error);
