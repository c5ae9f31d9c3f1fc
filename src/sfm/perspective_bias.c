#include "sfm/perspective_bias.h"

#include "base/lists.h"
#include "sfm/seabed_plane.h"

static const double MIN_COSINE = 0.15; /* of a ray to the plane's normal; near the horizon the reef is not in it */
static const double MAX_BIAS = 0.2;    /* pixels */

/* A patch on the seabed, for the unscented transform: its sigma points are the centre plus and minus each axis. */
typedef struct {
    rm_vec3 centre, axis[2];
    int part; /* RM_UNPOSED if it is not known */
} footprint;

static bool on_plane(const rm_map_frame *key, const rm_lens *lens, rm_vec3 plane, rm_vec2 pixel, rm_vec3 *point)
{
    rm_vec3 ray = rm_apply_transposed(key->cam_from_world.rotation, rm_lens_ray(lens, pixel));
    double inv_range = rm_dot(plane, ray);
    *point = rm_add(rm_pose_centre(&key->cam_from_world), rm_scale(ray, 1 / inv_range));
    return inv_range > MIN_COSINE * rm_norm(plane);
}

static footprint footprint_of(const rm_map *map, const rm_map_frame *key, rm_vec3 plane, rm_patch_origin at,
                              double radius)
{
    const rm_lens lens = rm_map_lens(map, key);
    footprint f = {.part = RM_UNPOSED};
    if (!on_plane(key, &lens, plane, (rm_vec2){at.x, at.y}, &f.centre) ||
        !on_plane(key, &lens, plane, (rm_vec2){at.x + radius, at.y}, &f.axis[0]) ||
        !on_plane(key, &lens, plane, (rm_vec2){at.x, at.y + radius}, &f.axis[1]))
        return f;
    return (footprint){f.centre, {rm_sub(f.axis[0], f.centre), rm_sub(f.axis[1], f.centre)}, key->part};
}

static rm_vec2 bias_of(const footprint *f, const rm_map_frame *key, const rm_lens *lens)
{
    rm_vec3 centre = rm_pose_apply(&key->cam_from_world, f->centre);
    rm_vec2 middle, pixel, bias = {0};
    if (f->part != key->part || !rm_lens_project(lens, centre, &middle))
        return bias;
    for (int i = 0; i < 4; i++) {
        rm_vec3 axis = rm_apply(key->cam_from_world.rotation, f->axis[i / 2]);
        if (!rm_lens_project(lens, rm_add(centre, rm_scale(axis, i % 2 ? 1 : -1)), &pixel))
            return (rm_vec2){0};
        bias = (rm_vec2){bias.x + (pixel.x - middle.x) / 4, bias.y + (pixel.y - middle.y) / 4};
    }
    return bias.x * bias.x + bias.y * bias.y < MAX_BIAS * MAX_BIAS ? bias : (rm_vec2){0};
}

typedef struct {
    const rm_map *map;
    rm_patch_tracks *tracks;
    const int *frames; /* of each keyframe */
    rm_lists cut_from; /* the patches, by keyframe */
    footprint *footprints;
} bias_job;

static void find_footprints(void *context, int key)
{
    const bias_job *job = context;
    const rm_map_frame *frame = rm_map_frame_at(job->map, job->frames[key]);
    rm_vec3 plane;
    bool known = frame->part != RM_UNPOSED && rm_seabed_plane(job->map, job->frames[key], &plane);
    rm_list patches = rm_lists_at(&job->cut_from, key);
    RM_EACH_OF (const int, track, patches.items, patches.count)
        job->footprints[*track] =
            known ? footprint_of(job->map, frame, plane, g_array_index(job->tracks->origins, rm_patch_origin, *track),
                                 M_SQRT2 * job->tracks->spread)
                  : (footprint){.part = RM_UNPOSED};
}

static void correct_keyframe(void *context, int key)
{
    const bias_job *job = context;
    const rm_map_frame *frame = rm_map_frame_at(job->map, job->frames[key]);
    if (frame->part == RM_UNPOSED)
        return;
    const rm_lens lens = rm_map_lens(job->map, frame);
    const GArray *features = job->tracks->keyframes->pdata[key];
    RM_EACH (rm_feature, f, features) {
        rm_vec2 bias = bias_of(&job->footprints[f->track], frame, &lens);
        f->x -= (float)bias.x;
        f->y -= (float)bias.y;
    }
}

void rm_remove_perspective_bias(const rm_map *map, rm_patch_tracks *tracks, rm_pool *pool)
{
    int count = (int)tracks->origins->len, keys = 0;
    g_autofree int *frames = g_new(int, tracks->keyframes->len), *origins = g_new(int, count);
    for (int i = 0; i < rm_map_frame_count(map); i++)
        if (rm_map_frame_at(map, i)->key)
            frames[keys++] = i;
    for (int i = 0; i < count; i++)
        origins[i] = g_array_index(tracks->origins, rm_patch_origin, i).keyframe;
    g_auto(rm_lists) cut_from = rm_lists_by_key(origins, count, keys);
    g_autofree footprint *footprints = g_new0(footprint, count);
    bias_job job = {map, tracks, frames, cut_from, footprints};
    rm_parallel_for(pool, keys, find_footprints, &job);
    rm_parallel_for(pool, keys, correct_keyframe, &job);
}
