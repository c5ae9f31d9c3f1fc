#include "image/inpaint.h"
#include "metrics/unmapped.h"
#include "mvs/depth_file.h"
#include "support/scratch.h"
#include "support/seabed.h"
#include "surface/dsm.h"
#include "surface/fill_holes.h"
#include "surface/mesh.h"
#include "surface/tsdf_fusion.h"

static const seabed STEEP = {.pitch = 1.3}, LEVEL = {.pitch = 0.3};
static const rm_vec3 PATCH = {0.8, -0.2, 0};
static const double PATCH_RADIUS = 0.25;

typedef struct {
    rm_map *map;
    rm_surface *surface;
    int fused;
} survey;

static void survey_clear(survey *s)
{
    rm_map_free(s->map);
    rm_surface_free(s->surface);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, survey_clear)

/* A disc of sand does not match. The ball sways: each view finds it at another depth, and only in patches. */
static rm_depth_maps *spoilt_depths(const seabed *scene, const rm_map *map)
{
    reefmap_error error;
    g_auto(rm_output) out = {0};
    assert_true(rm_array_file_create(&out, "depths", &error));
    for (int frame = 0; frame < SEABED_FRAMES; frame++) {
        g_auto(rm_depth_map) view = seabed_depth_view(scene, map, frame);
        for (int i = 0; i < view.grid.width * view.grid.height; i++) {
            int column = i % view.grid.width, row = i / view.grid.width;
            rm_vec3 p = rm_pose_apply_inverse(&rm_map_frame_at(map, frame)->cam_from_world,
                                              rm_depth_map_point(&view, column, row));
            if (rm_distance(p, PATCH) < PATCH_RADIUS)
                view.depth[i] = 0;
            else if (p.z > 0.01) {
                view.depth[i] *= (column / 3 + row / 3) % 2 ? 0 : 1 + 0.015F * (float)(frame % 3 - 1);
                view.rel_sigma[i] = 0.09F;
            }
        }
        rm_depth_file_add(&out, &view);
    }
    assert_true(rm_output_commit(&out, &error));
    return rm_depth_maps_open("depths", &error);
}

static survey survey_of(const seabed *scene, int threads)
{
    reefmap_error error;
    survey s = {.map = seabed_map(scene)};
    g_autoptr(rm_depth_maps) depths = spoilt_depths(scene, s.map);
    g_autoptr(rm_keyframe_store) pictures = seabed_film(scene, s.map, "pictures");
    rm_job job = {.pool = rm_pool_new(threads)};
    s.surface = rm_tsdf_fuse(s.map, 0, depths, &job, &error);
    s.fused = s.surface->count;
    assert_true(rm_surface_fill_holes(s.surface, s.map, depths, pictures, &job, &error));
    rm_pool_free(job.pool);
    return s;
}

static void a_membrane_between_two_edges_is_a_ramp(void **state)
{
    (void)state;
    enum { WIDTH = 33, HEIGHT = 9 };
    float values[WIDTH * HEIGHT] = {0}, weights[WIDTH * HEIGHT] = {0};
    for (ptrdiff_t row = 0; row < HEIGHT; row++) {
        weights[row * WIDTH] = weights[row * WIDTH + WIDTH - 1] = 1000;
        values[row * WIDTH + WIDTH - 1] = 1;
    }
    rm_plane_inpaint(&(rm_plane){WIDTH, HEIGHT, values}, weights);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_near(values[i], i % WIDTH / (WIDTH - 1.0), 0.08);
}

static void what_sways_or_will_not_match_gets_one_marked_sheet(void **state)
{
    (void)state;
    g_auto(survey) s = survey_of(&STEEP, 1), again = survey_of(&STEEP, 3);
    const rm_surface *surface = s.surface;
    assert_int_equal(surface->count, again.surface->count);
    assert_memory_equal(surface->position, again.surface->position, surface->count * sizeof(rm_point));
    for (int i = 0; i < surface->count; i++) {
        rm_vec3 p = rm_point_vec(surface->position[i]);
        assert_int_equal(surface->coarse[i], i >= s.fused);
        if (rm_distance(p, PATCH) < PATCH_RADIUS - 0.03) {
            assert_true(surface->coarse[i]);
            assert_near(p.z, 0, 0.005);
        }
    }
    g_autoptr(GArray) mesh = rm_surface_mesh(surface);
    double area = 0;
    RM_EACH (const rm_triangle, t, mesh) {
        rm_vec3 a = rm_point_vec(surface->position[t->corner[0]]), b = rm_point_vec(surface->position[t->corner[1]]);
        if (rm_distance(a, PATCH) < 0.2)
            area += rm_cross(rm_sub(b, a), rm_sub(rm_point_vec(surface->position[t->corner[2]]), a)).z / 2;
    }
    assert_near(area / (M_PI * 0.2 * 0.2), 1, 0.05);
    g_autoptr(rm_dsm) top = rm_dsm_new(surface, NULL);
    int summit = rm_dsm_index(top, SEABED_BALL.x - 0.05, SEABED_BALL.y);
    assert_true(top->point[summit] >= s.fused);
    assert_near(top->z[summit], SEABED_BALL.z + SEABED_BALL_RADIUS, 0.05);
}

static void open_water_gets_no_surface(void **state)
{
    (void)state;
    g_auto(survey) s = survey_of(&LEVEL, 1);
    for (int i = s.fused; i < s.surface->count; i++)
        assert_near(seabed_distance(rm_point_vec(s.surface->position[i])), 0, 0.15);
}

static void ground_in_view_that_is_not_mapped_is_measured(void **state)
{
    (void)state;
    g_auto(survey) s = survey_of(&STEEP, 1);
    g_autofree rm_classes *classes = g_new0(rm_classes, 1);
    g_auto(rm_transect) transect = rm_transect_find(s.surface, classes, s.map, 0);
    double before = rm_unmapped_area(s.surface, s.map, &transect), side = 10 * s.surface->voxel_size;
    g_autofree uint8_t *keep = g_new(uint8_t, s.surface->count);
    for (int i = 0; i < s.surface->count; i++) {
        rm_point p = s.surface->position[i];
        keep[i] = !(p.x > 4 * side && p.x < 9 * side && p.y > -3 * side && p.y < side);
    }
    rm_surface_keep(s.surface, keep);
    assert_near(rm_unmapped_area(s.surface, s.map, &transect) - before, 20 * side * side, side * side);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_membrane_between_two_edges_is_a_ramp),
        scratch_test(what_sways_or_will_not_match_gets_one_marked_sheet),
        scratch_test(open_water_gets_no_surface),
        scratch_test(ground_in_view_that_is_not_mapped_is_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
