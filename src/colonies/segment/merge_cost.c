#include "colonies/segment/merge_cost.h"

/* The terms of a cost are the means of the cues along the border, and then these. "It" is the smaller region. */
enum {
    SURE_BOUNDARY = RM_CUES, /* -log(1 - RM_CUE_BOUNDARY), which tells a sure boundary from a likely one */
    DEEP_CREASE,             /* RM_CUE_CREASE beyond what the noise of stereo makes */
    BORDER_CONTRAST,         /* the mean signed difference in colour across the border */
    COLOUR,                  /* distance between the regions' mean colours */
    COLOUR_OVER_SPREAD,      /* log(1 + the square of that over the sum of their variances) */
    INNER_BOUNDARY,          /* RM_CUE_BOUNDARY all over it: high if it is only a rim or a groove */
    SMALLNESS,               /* 1 over its width from above */
    LOG_SIZE,                /* of its points */
    LOG_LARGER_SIZE,         /* of the other's */
    LOG_NECK,                /* of the border's length over its width */
    CONTACT,                 /* the border's share of its edge */
    EXPOSURE,                /* as rm_region_exposure */
    HIGH_EXPOSURE,           /* that beyond a whole colony's, within one kind: stereo maps a head's flank in pieces */
    SEPARATION,              /* of the centroids from above, over the summed radii of gyration */
    OTHER_KIND,              /* 1 if their classes cannot share a colony, and are to be trusted */
    /* Products of two of those, each less its usual value. */
    BOUNDARY_BY_SMALLNESS, /* a tier or a lobe has a boundary too, but is large */
    GROUND_BY_SMALLNESS,   /* most of a small region's border is near ground anyway */
    COLOUR_BY_LARGER_SIZE, /* a large region's mean colour is well known */
    BIAS,
    TERMS
};

static const double GROWING[TERMS] = {
    [RM_CUE_BOUNDARY] = 3, [RM_CUE_EMBEDDING] = 2, [RM_CUE_GROUND] = 1, [RM_CUE_CONTRAST] = 2, [RM_CUE_CREASE] = 0.7,
    [RM_CUE_INSTANCE] = 4, [BORDER_CONTRAST] = 2,  [LOG_NECK] = -0.7,   [LOG_SIZE] = 0.7,      [BIAS] = -4.8};
static const double SOLID[TERMS] = {[RM_CUE_STEP] = 6,
                                    [RM_CUE_GROUND] = 8.3,
                                    [RM_CUE_CLASS_CHANGE] = 4,
                                    [RM_CUE_EMBEDDING] = 8.5,
                                    [RM_CUE_INSTANCE] = 16,
                                    [SURE_BOUNDARY] = 2.2,
                                    [DEEP_CREASE] = 2.7,
                                    [BORDER_CONTRAST] = 2.7,
                                    [COLOUR] = 4,
                                    [COLOUR_OVER_SPREAD] = 1.2,
                                    [INNER_BOUNDARY] = -7,
                                    [SMALLNESS] = -20,
                                    [LOG_NECK] = -0.6,
                                    [EXPOSURE] = -3,
                                    [HIGH_EXPOSURE] = -50,
                                    [OTHER_KIND] = 5.3,
                                    [BOUNDARY_BY_SMALLNESS] = 11,
                                    [GROUND_BY_SMALLNESS] = -66,
                                    [COLOUR_BY_LARGER_SIZE] = 1.9,
                                    [BIAS] = -9};
/* Between branches there are creases, steps and boundaries everywhere, so bushes are told apart as clumps. */
static const double BRANCHING[TERMS] = {
    [RM_CUE_GROUND] = 2.5, [RM_CUE_CLASS_CHANGE] = 6, [RM_CUE_EMBEDDING] = 4, [RM_CUE_INSTANCE] = 16, [COLOUR] = 4,
    [SMALLNESS] = -25,     [LOG_SIZE] = 0.7,          [LOG_LARGER_SIZE] = -1, [CONTACT] = -7,         [EXPOSURE] = -6,
    [SEPARATION] = 5,      [OTHER_KIND] = 2,          [BIAS] = -0.8};
static const double SEEDED[TERMS] = {
    [RM_CUE_CREASE] = 3, [RM_CUE_BOUNDARY] = 2, [RM_CUE_EMBEDDING] = 2, [BORDER_CONTRAST] = 3,
    [COLOUR] = 3,        [LOG_NECK] = -0.5,     [SMALLNESS] = -3};

static const double USUAL[TERMS] = {
    [RM_CUE_GROUND] = 0.15, [SURE_BOUNDARY] = 1.7, [COLOUR] = 0.4, [SMALLNESS] = 0.15, [LOG_LARGER_SIZE] = 5.8};
static const double MAX_SMALLNESS = 0.27, MAX_BOUNDARY = 0.98, MAX_CONTRAST = 1, CREASE_NOISE = 0.25;
/* A patch of another growth form is taken for wrong labels only if it is under this share of the colony. */
static const double MAX_PATCH = 0.25;
/* Where fewer views than this show a change of class, only the fusion of disagreeing views made it. */
static const double UNSEEN_CHANGE = 0.15;
static const double WHOLE_EXPOSURE = 0.4, COLOUR_NOISE = 0.012;
static const double LOG_ODDS_PER_COST = 0.6;

double rm_edge_cost(const rm_edge *edge)
{
    double cost = 0;
    for (int cue = 0; cue < RM_CUES; cue++)
        cost += GROWING[cue] * rm_edge_cue(edge, cue);
    return cost;
}

static rm_vec3 mean_of(rm_vec3 sum, const rm_region *region)
{
    return rm_scale(sum, 1 / region->size);
}

/* From above. A voxel's own width keeps it above 0. */
static double radius_of_gyration(const rm_region *region)
{
    rm_vec3 centroid = mean_of(region->position, region);
    return sqrt(region->plan_square / region->size - centroid.x * centroid.x - centroid.y * centroid.y + 1.0 / 6);
}

static double colour_variance(const rm_region *region)
{
    rm_vec3 mean = mean_of(region->colour, region);
    return region->colour_square / region->size - rm_dot(mean, mean);
}

/* Whether the labels come from a model. Models often give one colony patches of several
 * classes, so a change of class is then no cut unless the pictures or the surface show one. */
static bool errs(const rm_classes *classes)
{
    return classes->error_count > 0;
}

/* `classes` is NULL if the regions have none. */
static double weigh(const double weights[TERMS], const rm_classes *classes, const rm_region *small,
                    const rm_region *large, const rm_border *border)
{
    double terms[TERMS];
    for (int cue = 0; cue < RM_CUES; cue++)
        terms[cue] = border->cues[cue] / border->length;
    bool alike = !classes || rm_classes_alike(classes, small->class_id, large->class_id);
    rm_vec3 between = rm_sub(mean_of(small->position, small), mean_of(large->position, large));
    terms[SURE_BOUNDARY] = -log(1 - MAX_BOUNDARY * terms[RM_CUE_BOUNDARY]);
    terms[DEEP_CREASE] = fmax(terms[RM_CUE_CREASE] - CREASE_NOISE, 0);
    terms[BORDER_CONTRAST] = fmin(rm_norm(rm_point_vec(border->contrast)) / border->length, MAX_CONTRAST);
    terms[COLOUR] = fmin(rm_distance(mean_of(small->colour, small), mean_of(large->colour, large)), MAX_CONTRAST);
    terms[COLOUR_OVER_SPREAD] =
        log1p(terms[COLOUR] * terms[COLOUR] / (colour_variance(small) + colour_variance(large) + COLOUR_NOISE));
    terms[INNER_BOUNDARY] = small->boundary / small->edge_ends;
    /* A stalk or an undercut flank has no width from above, but a colony of another kind may live in the shade. */
    terms[SMALLNESS] = 1 / sqrt(alike ? small->plan_area + 1 : small->size);
    terms[LOG_SIZE] = log(small->size);
    terms[LOG_LARGER_SIZE] = log(large->size);
    terms[LOG_NECK] = log(border->length / sqrt(small->size));
    terms[CONTACT] = border->length / (small->perimeter + border->length - border->faces);
    terms[EXPOSURE] = rm_region_exposure(small);
    terms[HIGH_EXPOSURE] = alike * fmax(terms[EXPOSURE] - WHOLE_EXPOSURE, 0);
    terms[SEPARATION] =
        sqrt(between.x * between.x + between.y * between.y) / (radius_of_gyration(small) + radius_of_gyration(large));
    terms[OTHER_KIND] = !alike && !errs(classes);
    terms[BIAS] = 1;
    /* A bleached or dead part has another colour than the rest of its colony. */
    if (classes && alike && classes->by_id[small->class_id].state != classes->by_id[large->class_id].state)
        terms[BORDER_CONTRAST] = terms[COLOUR] = terms[COLOUR_OVER_SPREAD] = 0;
    double smallness = fmin(terms[SMALLNESS], MAX_SMALLNESS) - USUAL[SMALLNESS];
    terms[BOUNDARY_BY_SMALLNESS] = (terms[SURE_BOUNDARY] - USUAL[SURE_BOUNDARY]) * smallness;
    terms[GROUND_BY_SMALLNESS] = (terms[RM_CUE_GROUND] - USUAL[RM_CUE_GROUND]) * smallness;
    terms[COLOUR_BY_LARGER_SIZE] = (terms[COLOUR] - USUAL[COLOUR]) * (terms[LOG_LARGER_SIZE] - USUAL[LOG_LARGER_SIZE]);
    double cost = 0;
    for (int k = 0; k < TERMS; k++)
        cost += weights[k] * terms[k];
    return cost;
}

double rm_growing_cost(const void *context, const rm_region *small, const rm_region *large, const rm_border *border)
{
    return small->class_id == large->class_id && border->faces > 0 ? weigh(GROWING, context, small, large, border)
                                                                   : INFINITY;
}

/* A merge across kinds relabels the smaller region, so it must not change what the views say is coral, alive or dead.
 */
static bool may_join(const rm_classes *classes, const rm_region *small, const rm_region *large, const rm_border *border)
{
    const rm_class *part = &classes->by_id[small->class_id], *whole = &classes->by_id[large->class_id];
    bool patch = small->size <= MAX_PATCH * large->size;
    if (rm_classes_alike(classes, small->class_id, large->class_id))
        return true;
    if (part->coral != whole->coral || part->state != whole->state)
        return patch && border->cues[RM_CUE_CLASS_CHANGE] < UNSEEN_CHANGE * border->length;
    bool unnamed = part->growth == RM_GROWTH_FORM_OTHER || whole->growth == RM_GROWTH_FORM_OTHER;
    return patch || part->growth == whole->growth || (unnamed && errs(classes));
}

double rm_colony_cost(const void *context, const rm_region *small, const rm_region *large, const rm_border *border)
{
    const rm_classes *classes = context;
    bool branching = classes->by_id[large->class_id].growth == RM_GROWTH_FORM_BRANCHING;
    return may_join(classes, small, large, border) ? weigh(branching ? BRANCHING : SOLID, classes, small, large, border)
                                                   : INFINITY;
}

double rm_seeded_cost(const void *context, const rm_region *small, const rm_region *large, const rm_border *border)
{
    (void)context;
    return weigh(SEEDED, NULL, small, large, border);
}

double rm_cut_probability(double cost)
{
    return 1 / (1 + exp(-LOG_ODDS_PER_COST * cost));
}
