#include "semantics/boundaries.h"

#include <math.h>

#include "base/embedded.h"

enum { PICTURE_PIXELS = 960 * 544 };

RM_EMBEDDED(boundary_model);

void rm_boundaries_clear(rm_boundaries *boundaries)
{
    rm_tensor_clear(&boundaries->probability);
    rm_tensor_clear(&boundaries->embedding);
}

rm_network *rm_boundary_network(reefmap_error *error)
{
    return rm_network_from_bytes(rm_embedded_boundary_model, RM_EMBEDDED_SIZE(boundary_model), "The boundary model", 1,
                                 error);
}

void rm_boundary_picture_size(const rm_network *network, int *width, int *height)
{
    rm_network_fit_size(network, PICTURE_PIXELS, *width, *height, width, height);
}

bool rm_boundaries_find(rm_network *network, const rm_image *rgb, rm_boundaries *boundaries, reefmap_error *error)
{
    return rm_boundaries_find_between(network, rgb, 0, 1, boundaries, error);
}

bool rm_boundaries_find_between(rm_network *network, const rm_image *rgb, double top, double bottom,
                                rm_boundaries *boundaries, reefmap_error *error)
{
    enum { STRIDE = 32, OUTPUT_STRIDE = 2, CONTEXT = 12, MIN_ROWS = 6 * STRIDE };
    int first = MAX((int)(top * rgb->height) - CONTEXT, 0),
        end = MIN((int)(bottom * rgb->height) + CONTEXT, rgb->height);
    int rows = MIN(MAX((end - first + STRIDE - 1) / STRIDE * STRIDE, MIN_ROWS), rgb->height);
    first = CLAMP((first + end - rows) / 2, 0, rgb->height - rows) / OUTPUT_STRIDE;
    g_auto(rm_tensor) input = rm_tensor_from_box(rgb, 0, first * OUTPUT_STRIDE, rgb->width, rows);
    rm_tensor outputs[2] = {0};
    bool ran = rm_network_run(network, &input, outputs, G_N_ELEMENTS(outputs), error);
    *boundaries = (rm_boundaries){(int)outputs[0].shape[3],
                                  rgb->height / OUTPUT_STRIDE,
                                  first,
                                  first + (int)outputs[0].shape[2],
                                  outputs[0],
                                  outputs[1]};
    for (int i = 0; ran && i < boundaries->width * (boundaries->bottom - first); i++)
        outputs[0].values[i] = 1 / (1 + expf(-outputs[0].values[i]));
    return ran;
}

float rm_embedding_distance(const rm_boundaries *boundaries, int first, int second)
{
    const float *plane = boundaries->embedding.values;
    float square = 0;
    for (int k = 0; k < RM_EMBEDDING_SIZE;
         k++, plane += (ptrdiff_t)boundaries->width * (boundaries->bottom - boundaries->top))
        square += (plane[first] - plane[second]) * (plane[first] - plane[second]);
    return sqrtf(square) / 2;
}
