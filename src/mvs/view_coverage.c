#include "mvs/view_coverage.h"

enum {
    ACROSS = 6,
    DOWN = 4,     /* places sampled in a view */
    MIN_SHORT = 4 /* of those that lack views, for which a view is kept */
};
/* Between two views of a place. Beyond these, one shows sides or detail that the other does not. */
static const double MAX_ANGLE = 0.5 /* radians */, MAX_RANGE_RATIO = 1.4;

typedef struct {
    const rm_stereo_plan *plan;
    const rm_map_frame *frame;
    rm_vec3 centre;
    bool kept;
} view;

static bool covers(const view *other, rm_vec3 place, rm_vec3 own_ray)
{
    rm_vec3 ray = rm_sub(place, other->centre);
    double range = rm_norm(ray), own_range = rm_norm(own_ray);
    if (range > MAX_RANGE_RATIO * own_range || rm_dot(ray, own_ray) < cos(MAX_ANGLE) * range * own_range)
        return false;
    const rm_pinhole *grid = &other->plan->grid;
    rm_vec3 in_cam = rm_apply(other->frame->cam_from_world.rotation, ray);
    return 2 * fabs(in_cam.x) * grid->focal < in_cam.z * grid->width &&
           2 * fabs(in_cam.y) * grid->focal < in_cam.z * grid->height;
}

/* The rays, in the world's axes, to those places on the view's fitted plane that are in range. Returns how many. */
static int sample_places(const view *own, rm_vec3 rays[ACROSS * DOWN])
{
    const rm_stereo_plan *plan = own->plan;
    int count = 0;
    for (int i = 0; i < ACROSS * DOWN; i++) {
        int across = i % ACROSS, down = i / ACROSS;
        rm_vec3 ray = rm_pinhole_ray(&plan->grid, (across + 0.5) / ACROSS * plan->grid.width,
                                     (down + 0.5) / DOWN * plan->grid.height);
        double inv_depth = rm_dot(plan->plane, ray);
        if (inv_depth * plan->max_range > rm_norm(ray))
            rays[count++] = rm_apply_transposed(own->frame->cam_from_world.rotation, rm_scale(ray, 1 / inv_depth));
    }
    return count;
}

/* A place that is out of range counts as covered, unless most are. A view that covers a place is nearer than it is. */
static bool is_needed(const view *own, const GPtrArray *kept, int enough)
{
    rm_vec3 rays[ACROSS * DOWN];
    int in_range = sample_places(own, rays), views[ACROSS * DOWN] = {0}, lacking = in_range;
    double farthest = 0;
    RM_EACH_OF (const rm_vec3, ray, rays, in_range)
        farthest = fmax(farthest, rm_dot(*ray, *ray));
    for (guint k = 0; k < kept->len; k++) {
        const view *other = kept->pdata[k];
        rm_vec3 apart = rm_sub(other->centre, own->centre);
        if (other->frame->part != own->frame->part || rm_dot(apart, apart) > farthest)
            continue;
        for (int i = 0; i < in_range; i++)
            lacking -= covers(other, rm_add(own->centre, rays[i]), rays[i]) && ++views[i] == enough;
    }
    return lacking >= MIN_SHORT || 2 * in_range < ACROSS * DOWN;
}

void rm_stereo_drop_redundant_views(const rm_map *map, int enough, GArray *plans)
{
    enum { WIDEST_STRIDE = 16 };
    int count = (int)plans->len, left = 0;
    g_autofree view *views = g_new0(view, count + 1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    /* Coarse to fine. In their own order, each would be kept for the strip of new reef at its leading edge. */
    for (int stride = WIDEST_STRIDE; stride; stride /= 2)
        for (int i = 0; i < count; i += stride) {
            if (views[i].plan)
                continue;
            const rm_stereo_plan *plan = &g_array_index(plans, rm_stereo_plan, i);
            const rm_map_frame *frame = rm_map_frame_at(map, plan->frame);
            views[i] = (view){plan, frame, .centre = rm_pose_centre(&frame->cam_from_world)};
            views[i].kept = is_needed(&views[i], kept, enough);
            if (views[i].kept)
                g_ptr_array_add(kept, &views[i]);
        }
    for (int i = 0; i < count; i++)
        if (views[i].kept)
            g_array_index(plans, rm_stereo_plan, left++) = g_array_index(plans, rm_stereo_plan, i);
    g_array_set_size(plans, (guint)left);
}
