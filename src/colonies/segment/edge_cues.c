#include "colonies/segment/edge_cues.h"

/* How far beyond an edge's ends identity is compared, in shares of the picture's diagonal. Embeddings change over
 * several pixels, and views disagree by a pixel or two on where a border lies. */
static const double EMBEDDING_REACH = 0.006, INSTANCE_REACH = 0.002;

/* The index of the pixel at `t` along the edge, from 0 to 1 between its ends. */
static int pixel_at(rm_projected_edge edge, double t, int width, int height)
{
    double x = (edge.from.x + t * edge.along.x) * width, y = (edge.from.y + t * edge.along.y) * height;
    return (int)CLAMP(y, 0, height - 1) * width + (int)CLAMP(x, 0, width - 1);
}

/* Enough to miss no pixel. */
static int steps_along(rm_projected_edge edge, int width, int height)
{
    double across = fabs(edge.along.x) * width, down = fabs(edge.along.y) * height;
    return 1 + (int)MAX(across, down);
}

static void pixels_beyond(rm_projected_edge edge, double reach, int width, int height, int pixels[2])
{
    double across = edge.along.x * width, down = edge.along.y * height;
    double t = reach * sqrt(((double)width * width + (double)height * height) / (across * across + down * down + 1e-6));
    pixels[0] = pixel_at(edge, -t, width, height);
    pixels[1] = pixel_at(edge, 1 + t, width, height);
}

bool rm_read_label_cues(const rm_image *ids, const rm_classes *classes, rm_projected_edge edge, float cues[2])
{
    int steps = steps_along(edge, ids->width, ids->height), first = 0, last = 0;
    bool ground = false;
    for (int step = 0; step <= steps; step++) {
        last = ids->pixels[pixel_at(edge, (double)step / steps, ids->width, ids->height)];
        first = step ? first : last;
        if (last == RM_UNLABELLED || classes->by_id[last].dropped)
            return false;
        ground |= classes->by_id[last].growth == RM_GROWTH_FORM_NONE;
    }
    cues[0] = ground;
    cues[1] = classes->by_id[first].growth != RM_GROWTH_FORM_NONE &&
              classes->by_id[last].growth != RM_GROWTH_FORM_NONE && !rm_classes_alike(classes, first, last);
    return true;
}

bool rm_read_boundary_cues(const rm_boundaries *boundaries, rm_projected_edge edge, float cues[2])
{
    int width = boundaries->width, height = boundaries->height, steps = steps_along(edge, width, height), ends[2];
    pixels_beyond(edge, EMBEDDING_REACH, width, height, ends);
    int first = boundaries->top * width;
    if (MIN(ends[0], ends[1]) < first || MAX(ends[0], ends[1]) >= boundaries->bottom * width)
        return false;
    cues[0] = 0;
    for (int step = 0; step <= steps; step++) { /* on rows between those of the ends */
        float probability = boundaries->probability.values[pixel_at(edge, (double)step / steps, width, height) - first];
        cues[0] = MAX(cues[0], probability);
    }
    cues[1] = rm_embedding_distance(boundaries, ends[0] - first, ends[1] - first);
    return true;
}

bool rm_read_instance_cue(const rm_image *mask, rm_projected_edge edge, float cues[1])
{
    int ends[2];
    pixels_beyond(edge, INSTANCE_REACH, mask->width, mask->height, ends);
    int first = mask->pixels[ends[0]], second = mask->pixels[ends[1]];
    cues[0] = first == second ? -1 : 1;
    return first && second;
}
