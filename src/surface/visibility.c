#include "surface/visibility.h"

#include "mvs/view_selection.h"
#include "surface/projector.h"

/* Runs of points, and groups of runs, have bounding spheres, so that most of the surface is culled at once. */
enum { RUN = 128, RUNS_PER_GROUP = 64 };
enum { Z_BUFFER_CELL = 4 };             /* pixels */
static const float SPLAT_RADIUS = 0.6F; /* voxels */
static const float DEPTH_BIAS = 2.5F;   /* in voxels or cells: how far behind the z-buffer a point is still seen */
static const float GRAZING = 0.3F;      /* the bias grows until a surface faces the camera this little */
static const float EDGE_ON = 0.6F;      /* the facing below which an inset begins */

struct rm_visibility {
    const rm_surface *surface;
    const rm_map *map;
    rm_projector projector;
    float max_range;
    rm_sphere *runs, *groups;
    const GArray *focus;
};

typedef struct {
    int width, height;
    float *nearest;
    float splat_radius; /* at a range of 1, in cells */
    float voxel_size, cell_angle;
} z_buffer;

/* Eight points as a frame has them. Those that are not in its picture face away, at pixel (0, 0). */
typedef struct {
    rm_i8 point;
    rm_f8 x, y, range, facing;
} projected;

static rm_sphere bounding_sphere(const rm_surface *surface, int first, int count)
{
    rm_point low = surface->position[first], high = low;
    for (int i = first; i < first + MIN(count, surface->count - first); i++) {
        rm_point p = surface->position[i];
        low = (rm_point){MIN(low.x, p.x), MIN(low.y, p.y), MIN(low.z, p.z)};
        high = (rm_point){MAX(high.x, p.x), MAX(high.y, p.y), MAX(high.z, p.z)};
    }
    rm_vec3 a = rm_point_vec(low), b = rm_point_vec(high);
    return (rm_sphere){rm_scale(rm_add(a, b), 0.5), rm_distance(a, b) / 2};
}

static rm_sphere *bounding_spheres(const rm_surface *surface, int size)
{
    rm_sphere *spheres = g_new(rm_sphere, surface->count / size + 1);
    for (int first = 0; first < surface->count; first += size)
        spheres[first / size] = bounding_sphere(surface, first, size);
    return spheres;
}

rm_visibility *rm_visibility_new(const rm_surface *surface, const rm_map *map)
{
    rm_visibility *visibility =
        RM_NEW(rm_visibility, .surface = surface, .map = map,
               .max_range = (float)rm_max_stereo_range(map, surface->part, surface->unit),
               .runs = bounding_spheres(surface, RUN), .groups = bounding_spheres(surface, RUN * RUNS_PER_GROUP));
    rm_projector_init(&visibility->projector, map);
    return visibility;
}

void rm_visibility_free(rm_visibility *visibility)
{
    if (!visibility)
        return;
    g_free(visibility->runs);
    g_free(visibility->groups);
    g_free(visibility);
}

static bool in_frustum(const rm_visibility *visibility, const rm_map_frame *frame, rm_sphere b)
{
    rm_vec3 p = rm_pose_apply(&frame->cam_from_world, b.centre);
    double widest = visibility->projector.lenses[frame->lens].widest;
    double outside_cone = (sqrt(p.x * p.x + p.y * p.y) - p.z * sqrt(widest)) / sqrt(1 + widest);
    return rm_norm(p) - b.radius < visibility->max_range && outside_cone < b.radius;
}

/* The planes through the picture's sides, in the camera's axes. They lie a little outside it, for the rolling shutter's
 * sake. */
typedef struct {
    rm_vec3 outward[4];
} sides;

static sides sides_of(const rm_visibility *visibility, const rm_map_frame *frame)
{
    enum { STEPS = 4 };
    rm_lens lens = rm_map_lens(visibility->map, frame);
    double reach[4] = {0}, margin = 0.05 + fabs(lens.readout) * rm_norm(frame->angular_velocity);
    for (int step = 0; step <= STEPS; step++)
        for (int side = 0; side < 4; side++) {
            double along = (double)step / STEPS, end = side % 2;
            rm_vec3 ray = rm_lens_ray(&lens, side < 2 ? (rm_vec2){end * lens.width, along * lens.height}
                                                      : (rm_vec2){along * lens.width, end * lens.height});
            reach[side] = fmax(reach[side], atan2((2 * end - 1) * (side < 2 ? ray.x : ray.y), ray.z));
        }
    sides found;
    for (int side = 0; side < 4; side++) {
        double angle = fmin(reach[side] + margin, M_PI / 2), across = (side % 2 ? 1 : -1) * cos(angle);
        found.outward[side] = (rm_vec3){side < 2 ? across : 0, side < 2 ? 0 : across, -sin(angle)};
    }
    return found;
}

static bool within_sides(const sides *s, const rm_map_frame *frame, rm_sphere b)
{
    rm_vec3 p = rm_pose_apply(&frame->cam_from_world, b.centre);
    bool within = true;
    for (int side = 0; side < 4; side++)
        within &= rm_dot(s->outward[side], p) < b.radius;
    return within;
}

void rm_visibility_focus(rm_visibility *visibility, const GArray *spheres)
{
    visibility->focus = spheres;
}

static bool in_focus(const rm_visibility *visibility, const rm_map_frame *frame)
{
    for (guint i = 0; visibility->focus && i < visibility->focus->len; i++)
        if (in_frustum(visibility, frame, g_array_index(visibility->focus, rm_sphere, i)))
            return true;
    return !visibility->focus;
}

/* A surface's arrays have an item to spare. */
RM_INLINE rm_vec3x8 gather(const rm_point *points, rm_i8 at)
{
    rm_f8x4 found = rm_gather4(points, sizeof *points, at);
    return (rm_vec3x8){found.member[0], found.member[1], found.member[2]};
}

RM_INLINE rm_i8 at_most(rm_i8 a, int limit)
{
    return (a & (a < limit)) | (limit & (a >= limit));
}

RM_INLINE void keep_nearer(float *nearest, float range)
{
    *nearest = MIN(*nearest, range);
}

/* Most splats are at most two cells across, and are all corners. */
RM_INLINE void splat(const z_buffer *s, rm_f8 x, rm_f8 y, rm_f8 range)
{
    rm_f8 radius = rm_f8_clamp(s->splat_radius / range - 0.5F, 16), zero = {0};
    x /= Z_BUFFER_CELL;
    y /= Z_BUFFER_CELL;
    rm_i8 left = rm_i8_from(rm_f8_max(x - radius, zero)), right = at_most(rm_i8_from(x + radius), s->width - 1),
          top = rm_i8_from(rm_f8_max(y - radius, zero)), bottom = at_most(rm_i8_from(y + radius), s->height - 1);
    rm_i8 first = top * s->width + left, last = bottom * s->width + left, across = right - left;
    bool wide = rm_i8_any((across > 1) | (bottom - top > 1));
    for (int i = 0; i < 8 && !wide; i++) {
        keep_nearer(s->nearest + first[i], range[i]);
        keep_nearer(s->nearest + first[i] + across[i], range[i]);
        keep_nearer(s->nearest + last[i], range[i]);
        keep_nearer(s->nearest + last[i] + across[i], range[i]);
    }
    for (int i = 0; i < 8 && wide; i++) {
        for (float *row = s->nearest + first[i]; row <= s->nearest + last[i]; row += s->width)
            for (int k = 0; k <= across[i]; k += 8) {
                rm_f8 before = rm_f8_load(row + k);
                rm_f8_store(row + k, rm_f8_select((RM_LANES + k <= across[i]) & (before > range[i]),
                                                  rm_f8_all(range[i]), before));
            }
    }
}

/* Splats the points from `first` to before `end` that are in the picture and in range, whichever way they face, and
 * appends them. */
RM_INLINE void project_span(const rm_visibility *visibility, const rm_map_frame *frame, rm_point centre, int first,
                            int end, rm_visibility_sampling sampling, const z_buffer *s, GArray *found)
{
    projected run[RUN / 8];
    guint count = 0;
    int every = sampling.every;
    for (int start = (first + every - 1) / every * every; start < end; start += 8 * every) {
        rm_i8 at = start + every * RM_LANES, real = at < end;
        rm_vec3x8 p = gather(visibility->surface->position, at & real),
                  n = gather(visibility->surface->normal, at & real);
        p = (rm_vec3x8){p.x - centre.x, p.y - centre.y, p.z - centre.z};
        rm_f8 x, y, zero = {0}, range = rm_f8_sqrt(p.x * p.x + p.y * p.y + p.z * p.z);
        rm_f8 facing = -(p.x * n.x + p.y * n.y + p.z * n.z) / range;
        if (sampling.inset != 0) {
            rm_f8 inset = rm_f8_max(1 - facing * facing / (EDGE_ON * EDGE_ON), zero) * sampling.inset *
                          (float)visibility->surface->voxel_size;
            p = (rm_vec3x8){p.x - inset * n.x, p.y - inset * n.y, p.z - inset * n.z};
        }
        rm_i8 seen =
            real & rm_projector_apply(&visibility->projector, frame, p, &x, &y) & (range < visibility->max_range);
        if (rm_i8_any(seen))
            run[count++] =
                (projected){at, rm_f8_select(seen, x, zero), rm_f8_select(seen, y, zero),
                            rm_f8_select(seen, range, rm_f8_all(INFINITY)), rm_f8_select(seen, facing, zero)};
    }
    RM_EACH_OF (const projected, eight, run, count)
        splat(s, eight->x, eight->y, eight->range);
    g_array_append_vals(found, run, count);
}

/* Runs that follow each other are taken together where points are skipped, so that the lanes are full. */
static RM_KERNEL(void, project_runs, (visibility, frame, runs, sampling, s, found), const rm_visibility *visibility,
                 const rm_map_frame *frame, const GArray *runs, rm_visibility_sampling sampling, const z_buffer *s,
                 GArray *found)
{
    rm_point centre = rm_vec_point(rm_pose_centre(&frame->cam_from_world));
    const int *run = (const int *)(void *)runs->data;
    for (int k = 0, together = 1; k < (int)runs->len; k += together) {
        for (together = 1; together < sampling.every && k + together < (int)runs->len; together++)
            if (run[k + together] != run[k] + together)
                break;
        project_span(visibility, frame, centre, run[k] * RUN,
                     MIN((run[k] + together) * RUN, visibility->surface->count), sampling, s, found);
    }
}

/* `visible` has room for all, and one more. */
static RM_KERNEL(guint, test_depths, (s, found, visible), const z_buffer *s, const GArray *found,
                 rm_visible_point *visible)
{
    guint kept = 0;
    RM_EACH (const projected, p, found) {
        rm_i8 cell = rm_i8_from(p->y) / Z_BUFFER_CELL * s->width + rm_i8_from(p->x) / Z_BUFFER_CELL;
        rm_f8 bias = DEPTH_BIAS * rm_f8_max(rm_f8_all(s->voxel_size), s->cell_angle * p->range);
        rm_i8 passes = (p->facing > 0) &
                       ((p->range - RM_GATHER(s->nearest, cell, )) * rm_f8_max(p->facing, rm_f8_all(GRAZING)) < bias);
        for (int i = 0; i < 8; i++) {
            visible[kept] = (rm_visible_point){p->point[i], p->x[i], p->y[i], p->range[i], p->facing[i]};
            kept += passes[i] & 1;
        }
    }
    return kept;
}

static z_buffer z_buffer_new(const rm_visibility *visibility, const rm_map_frame *frame, int every)
{
    const rm_lens lens = rm_map_lens(visibility->map, frame);
    z_buffer s = {.width = lens.width / Z_BUFFER_CELL + 1,
                  .height = lens.height / Z_BUFFER_CELL + 1,
                  .voxel_size = (float)(visibility->surface->voxel_size * sqrt(every)),
                  .cell_angle = (float)(Z_BUFFER_CELL / rm_lens_pixels_per_radian(&lens))};
    s.splat_radius = SPLAT_RADIUS * s.voxel_size / s.cell_angle;
    int room = s.width * (s.height + 1) + 8;
    s.nearest = g_new(float, room);
    for (int i = 0; i < room; i++)
        s.nearest[i] = INFINITY;
    return s;
}

GArray *rm_visible_points_sampled(const rm_visibility *visibility, int frame, rm_visibility_sampling sampling)
{
    GArray *visible = RM_ARRAY_OF(rm_visible_point);
    const rm_map_frame *from = rm_map_frame_at(visibility->map, frame);
    if (from->part != visibility->surface->part || !in_focus(visibility, from))
        return visible;
    int count = visibility->surface->count;
    g_autoptr(GArray) runs = RM_ARRAY_OF(int);
    sides picture = sides_of(visibility, from);
    for (int run = 0; run < (count + RUN - 1) / RUN; run++) {
        if (run % RUNS_PER_GROUP == 0 && !in_frustum(visibility, from, visibility->groups[run / RUNS_PER_GROUP]))
            run += RUNS_PER_GROUP - 1;
        else if (within_sides(&picture, from, visibility->runs[run]) &&
                 in_frustum(visibility, from, visibility->runs[run]))
            g_array_append_val(runs, run);
    }
    z_buffer s = z_buffer_new(visibility, from, sampling.every);
    g_autoptr(GArray) found =
        g_array_sized_new(FALSE, FALSE, sizeof(projected), runs->len * (RUN / 8 / sampling.every + 1));
    project_runs(visibility, from, runs, sampling, &s, found);
    g_array_set_size(visible, 8 * found->len + 1);
    g_array_set_size(visible, test_depths(&s, found, &g_array_index(visible, rm_visible_point, 0)));
    g_free(s.nearest);
    return visible;
}

GArray *rm_visible_points(const rm_visibility *visibility, int frame)
{
    return rm_visible_points_sampled(visibility, frame, (rm_visibility_sampling){.every = 1});
}

float rm_visibility_max_range(const rm_visibility *visibility)
{
    return visibility->max_range;
}

float rm_view_quality(const rm_visibility *visibility, const rm_visible_point *seen)
{
    float gain = MIN(visibility->max_range / seen->range, RM_MAX_RANGE_GAIN);
    return seen->facing * gain * gain * gain;
}
