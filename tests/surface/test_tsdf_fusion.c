#include <unistd.h>

#include "support/scratch.h"
#include "support/seabed.h"
#include "surface/dsm.h"
#include "surface/mesh.h"
#include "surface/tsdf_fusion.h"

static const seabed PLAIN = {.pitch = 0.8};

static rm_surface *fuse(const rm_map *map, const rm_depth_maps *depths, int threads)
{
    rm_job job = {.pool = rm_pool_new(threads)};
    rm_surface *surface = rm_tsdf_fuse(map, 0, depths, &job, &(reefmap_error){0});
    rm_pool_free(job.pool);
    return surface;
}

static rm_surface *fuse_scene(const seabed *scene, int threads)
{
    g_autoptr(rm_map) map = seabed_map(scene);
    g_autoptr(rm_depth_maps) depths = seabed_depths(scene, map, "depths");
    return fuse(map, depths, threads);
}

static void points_and_normals_are_true_and_a_fish_is_gone(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = fuse_scene(&(seabed){.pitch = 0.8, .fish = true}, 1);
    double close = 0, aligned = 0, upright = 0;
    for (int i = 0; i < surface->count; i++) {
        rm_vec3 p = rm_point_vec(surface->position[i]), normal = rm_point_vec(surface->normal[i]);
        bool on_ball = seabed_distance(p) < p.z;
        assert_near(seabed_distance(p), 0, 0.05);
        close += fabs(seabed_distance(p)) < 0.003;
        aligned += rm_angle(normal, on_ball ? rm_sub(p, SEABED_BALL) : (rm_vec3){0, 0, 1}) < 0.2;
        upright += on_ball && fabs(normal.z) < 0.25;
    }
    assert_between(close / surface->count, 0.97, 1);
    assert_between(aligned / surface->count, 0.97, 1);
    assert_between(upright, 200, INFINITY);
}

static void a_fish_that_hovers_is_gone(void **state)
{
    (void)state;
    const seabed scene = {.pitch = 0.6, .fish = true};
    g_autoptr(rm_map) map = seabed_map(&scene);
    for (int i = 0; i < SEABED_FRAMES; i++)
        rm_map_frame_at(map, i)->time = 5.5;
    g_autoptr(rm_depth_maps) depths = seabed_depths(&scene, map, "depths");
    g_autoptr(rm_surface) surface = fuse(map, depths, 1);
    assert_between(surface->count, 10000, INFINITY);
    for (int i = 0; i < surface->count; i++)
        assert_near(seabed_distance(rm_point_vec(surface->position[i])), 0, 0.05);
}

static void passes_that_disagree_give_one_sheet(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = seabed_map(&PLAIN);
    g_autoptr(rm_depth_maps) depths = seabed_depths(&PLAIN, map, "depths");
    for (int gap_cm = 1; gap_cm <= 7; gap_cm += 2) {
        g_autoptr(rm_map) moved = rm_map_copy(map);
        for (int i = 0; i < SEABED_FRAMES; i += 2) {
            rm_pose *pose = &rm_map_frame_at(moved, i)->cam_from_world;
            *pose = rm_pose_at(pose->rotation, rm_add(rm_pose_centre(pose), (rm_vec3){0, 0, gap_cm / 100.0}));
        }
        g_autoptr(rm_surface) surface = fuse(moved, depths, 1);
        g_autoptr(rm_dsm) top = rm_dsm_new(surface, NULL);
        double points = 0, beneath = 0;
        for (int i = 0; i < surface->count; i++) {
            rm_point p = surface->position[i];
            bool in_square = p.x > 1 && p.x < 2 && p.y < -0.2 && p.y > -0.5;
            points += in_square;
            beneath += in_square && top->z[rm_dsm_index(top, p.x, p.y)] - p.z > 0.02;
        }
        assert_between(points * pow(surface->voxel_size, 2) / 0.3, 0.9, 2); /* 2 along a face of the voxels */
        assert_between(beneath / points, 0, 0.03);
    }
}

static void haze_and_exposure_are_evened_out(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = fuse_scene(&(seabed){.pitch = 0.7, .haze = true}, 1);
    double sand = 0, even = 0, coral = 0, brown = 0;
    for (int i = 0; i < surface->count; i++) {
        rm_colour c = surface->colour[i];
        double from_ball = rm_distance(rm_point_vec(surface->position[i]), SEABED_BALL);
        sand += from_ball > 0.4;
        even += from_ball > 0.4 && abs(c.red - 128) < 13 && abs(c.green - 128) < 13 && abs(c.blue - 128) < 13;
        coral += surface->position[i].z > 0.1;
        brown += surface->position[i].z > 0.1 && c.red > c.green + 15 && c.green > c.blue + 15;
    }
    assert_between(even / sand, 0.97, 1);
    assert_between(brown / coral, 0.9, 1);
}

static void the_mesh_faces_the_water_and_has_the_true_area(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = fuse_scene(&PLAIN, 1);
    rm_surface_scale(surface, 0.7);
    g_autoptr(GArray) mesh = rm_surface_mesh(surface);
    double cap = 0, sand = 0, outward = 0, whole = 0;
    for (guint i = 0; i < mesh->len; i++) {
        const uint32_t *corner = g_array_index(mesh, rm_triangle, i).corner;
        rm_vec3 p[3], middle = {0};
        for (int k = 0; k < 3; k++) {
            p[k] = rm_scale(rm_point_vec(surface->position[corner[k]]), 1 / 0.7);
            middle = rm_add(middle, rm_scale(p[k], 1 / 3.0));
        }
        rm_vec3 area = rm_scale(rm_cross(rm_sub(p[1], p[0]), rm_sub(p[2], p[0])), 0.5);
        whole += rm_norm(area);
        outward += rm_dot(area, rm_point_vec(surface->normal[corner[0]]));
        cap += middle.z > 0.25 && middle.x < SEABED_BALL.x ? rm_norm(area) : 0;
        sand += middle.x > 1 && middle.x < 2 && middle.y < -0.2 && middle.y > -0.5 ? area.z : 0;
    }
    assert_between(outward / whole, 0.99, 1);
    assert_near(cap / (M_PI * SEABED_BALL_RADIUS * 0.1), 1, 0.06);
    assert_near(sand, 0.3, 0.01);
}

static void the_top_view_shows_the_upper_of_two_layers(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = rm_surface_new(200);
    for (int i = 0; i < surface->count; i++) {
        int column = i % 10, row = i / 10 % 10, upper = (i / 100 + column) % 2;
        surface->position[i] =
            rm_vec_point(rm_scale((rm_vec3){column - 4.5, row + 0.5, 20.0 * upper}, surface->voxel_size));
        surface->class_id[i] = (uint8_t)(1 + upper);
    }
    g_autoptr(rm_dsm) top = rm_dsm_new(surface, NULL);
    assert_int_equal(rm_raster_size(&top->raster), 100);
    for (int i = 0; i < 100; i++)
        assert_int_equal(top->class_id[i], 2);
    assert_int_equal(rm_dsm_index(top, -4.5 * surface->voxel_size, 9.5 * surface->voxel_size), 0);
    assert_int_equal(rm_dsm_index(top, 1, 0), -1);
}

static void threads_and_the_disk_change_no_byte(void **state)
{
    (void)state;
    reefmap_error error;
    const seabed scene = {.pitch = 0.7, .haze = true, .fish = true};
    g_autoptr(rm_surface) one = fuse_scene(&scene, 1), three = fuse_scene(&scene, 3);
    assert_true(rm_surface_save(one, "one", &error) && rm_surface_save(three, "three", &error));
    g_autoptr(rm_surface) loaded = rm_surface_load("three", NULL, &error), copy = rm_surface_copy(loaded);
    assert_true(rm_surface_save(copy, "copy", &error));
    assert_shell("cmp one three && cmp one copy");
    assert_true(rm_surface_save_compact(one, "compact", NULL, &error));
    assert_shell("test $((3 * $(wc -c < compact))) -lt $((32 * %d))", one->count);
    g_autoptr(rm_surface) compact = rm_surface_load("compact", NULL, &error);
    assert_int_equal(compact->count, one->count);
    assert_memory_equal(compact->colour, one->colour, one->count * sizeof *one->colour);
    for (int i = 0; i < one->count; i++) {
        assert_near(rm_distance(rm_point_vec(compact->position[i]), rm_point_vec(one->position[i])), 0,
                    one->voxel_size / 256);
        assert_near(rm_distance(rm_point_vec(compact->normal[i]), rm_point_vec(one->normal[i])), 0, 0.5 * M_PI / 180);
    }
    assert_int_equal(truncate("copy", 1000), 0);
    assert_null(rm_surface_load("copy", NULL, &error));
    assert_says(error.message, "copy is missing, damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(points_and_normals_are_true_and_a_fish_is_gone),
        scratch_test(a_fish_that_hovers_is_gone),
        scratch_test(passes_that_disagree_give_one_sheet),
        scratch_test(haze_and_exposure_are_evened_out),
        scratch_test(the_mesh_faces_the_water_and_has_the_true_area),
        scratch_test(the_top_view_shows_the_upper_of_two_layers),
        scratch_test(threads_and_the_disk_change_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
