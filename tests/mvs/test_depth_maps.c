#include <unistd.h>

#include "support/scratch.h"
#include "support/seabed.h"
#include "surface/surface.h"
#include "surface/tsdf_fusion.h"

static rm_depth_maps *measure(const rm_map *map, const rm_keyframe_store *pictures, const char *path, int threads)
{
    reefmap_error error;
    rm_job job = {.pool = rm_pool_new(threads)};
    assert_true(rm_depth_maps_measure(map, pictures, path, &job, &error));
    rm_pool_free(job.pool);
    return rm_depth_maps_open(path, &error);
}

static rm_surface *film_and_fuse(const seabed *scene)
{
    g_autoptr(rm_map) map = seabed_map(scene);
    g_autoptr(rm_keyframe_store) pictures = seabed_film(scene, map, "pictures");
    g_autoptr(rm_depth_maps) depths = measure(map, pictures, "depths", 1);
    return rm_tsdf_fuse(map, 0, depths, &(rm_job){0}, &(reefmap_error){0});
}

static void depth_is_true_through_a_fisheye_with_rolling_shutter(void **state)
{
    (void)state;
    const seabed scene = {RM_LENS_FLAT_FISHEYE, .pitch = 0.9, .readout = 0.03};
    g_autoptr(rm_map) map = seabed_map(&scene);
    g_autoptr(rm_keyframe_store) pictures = seabed_film(&scene, map, "pictures");
    g_autoptr(rm_depth_maps) depths = measure(map, pictures, "one", 1), again = measure(map, pictures, "three", 3);
    assert_shell("cmp one three");
    assert_int_equal(rm_depth_maps_frame(again, 0), 0);
    assert_int_equal(rm_depth_maps_frame(again, rm_depth_maps_count(again) - 1), SEABED_FRAMES - 1);
    g_auto(rm_depth_map) view = {0};
    assert_true(rm_depth_maps_read(depths, rm_depth_maps_count(depths) / 2, &view));
    g_auto(rm_depth_map) truth = seabed_depth_view(&scene, map, view.frame);
    double cells = view.grid.width * view.grid.height, known = 0, close = 0, within_two_sigma = 0;
    for (int i = 0; i < (int)cells; i++) {
        double error = fabs((double)view.depth[i] / truth.depth[i] - 1);
        known += view.depth[i] > 0;
        close += error < 0.01;
        within_two_sigma += error < 2 * view.rel_sigma[i];
    }
    assert_between(known / cells, 0.7, 1);
    assert_between(close / known, 0.9, 1);
    assert_between(within_two_sigma / known, 0.9, 1);
}

static void depth_is_true_in_photos_that_are_reduced(void **state)
{
    (void)state;
    const seabed scene = {RM_LENS_RADIAL, .pitch = 1.2};
    g_autoptr(rm_map) map = seabed_map(&scene);
    map->stills = true;
    map->lens.focal = 1100;
    RM_EACH (rm_map_frame, frame, map->frames) /* so that such narrow pictures overlap */
        frame->cam_from_world.translation = rm_scale(frame->cam_from_world.translation, 1.5);
    g_autoptr(rm_keyframe_store) pictures = seabed_film(&scene, map, "pictures");
    map->lens.cx -= 20;
    RM_EACH (rm_map_frame, frame, map->frames)
        frame->crop.shift.x = 20;
    g_autoptr(rm_depth_maps) depths = measure(map, pictures, "depths", 1);
    g_auto(rm_depth_map) view = {0};
    assert_true(rm_depth_maps_read(depths, 2, &view));
    assert_between(view.grid.focal, 150, 180);
    const rm_pose *pose = &rm_map_frame_at(map, view.frame)->cam_from_world;
    double cells = view.grid.width * view.grid.height, known = 0, close = 0;
    for (int row = 0; row < view.grid.height; row++)
        for (int column = 0; column < view.grid.width; column++) {
            rm_vec3 point = rm_depth_map_point(&view, column, row);
            known += point.z > 0;
            close += fabs(seabed_distance(rm_pose_apply_inverse(pose, point))) < RM_VOXEL_SIZE / 2;
        }
    assert_between(known / cells, 0.7, 1);
    assert_between(close / known, 0.9, 1);
}

/* The second lens sees wider and its pictures are stretched, so its views have a larger grid than the first one's. */
static void depth_is_true_where_two_lenses_take_turns(void **state)
{
    (void)state;
    const seabed scene = {.pitch = 0.9};
    reefmap_error error;
    g_autoptr(rm_map) map = seabed_map(&scene), second = rm_map_copy(map);
    second->lens.focal *= 0.9;
    second->lens.aspect = 0.8;
    g_autoptr(rm_keyframe_store) by_first = seabed_film(&scene, map, "first"),
                                 by_second = seabed_film(&scene, second, "second"),
                                 pictures = rm_keyframe_store_create("both", &error);
    map->lenses[map->lens_count++] = second->lens;
    RM_EACH (rm_map_frame, frame, map->frames) {
        g_auto(rm_frame) picture = {0};
        frame->lens = frame->index % 2;
        assert_true(rm_keyframe_store_get(frame->lens ? by_second : by_first, frame->index, &picture) &&
                    rm_keyframe_store_put(pictures, &picture, &error));
    }
    assert_true(rm_keyframe_store_commit(pictures, &error));
    g_autoptr(rm_depth_maps) depths = measure(map, pictures, "depths", 1);
    double known[2] = {0}, close[2] = {0};
    for (int k = 0; k < rm_depth_maps_count(depths); k++) {
        g_auto(rm_depth_map) view = {0};
        assert_true(rm_depth_maps_read(depths, k, &view));
        g_auto(rm_depth_map) truth = seabed_depth_view(&scene, view.frame % 2 ? second : map, view.frame);
        for (int i = 0; i < view.grid.width * view.grid.height; i++) {
            known[view.frame % 2] += view.depth[i] > 0;
            close[view.frame % 2] += fabs((double)view.depth[i] / truth.depth[i] - 1) < 0.01;
        }
    }
    assert_between(close[0] / known[0], 0.85, 1);
    assert_between(close[1] / known[1], 0.85, 1);
}

static void caustics_fish_and_open_water_leave_no_trace(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = film_and_fuse(&(seabed){.pitch = 0.55, .caustics = 1.5, .fish = true});
    double close = 0, floating = 0, sand = 0, light = 0, lit = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < surface->count; i++) {
            rm_vec3 p = rm_point_vec(surface->position[i]);
            bool plain_sand = p.x > 1.2 && p.x < 2 && p.y < -0.2 && p.y > -0.5;
            if (pass == 0) {
                close += fabs(seabed_distance(p)) < 0.025;
                floating += fabs(seabed_distance(p)) > 0.15;
                sand += plain_sand;
                light += plain_sand * surface->colour[i].green;
            } else {
                lit += plain_sand && surface->colour[i].green > 1.2 * light / sand;
            }
        }
    }
    assert_between(close / surface->count, 0.92, 1);
    assert_between(floating / surface->count, 0, 0.001);
    assert_between(sand * pow(surface->voxel_size, 2), 0.9 * 0.8 * 0.3, 1);
    assert_between(lit / sand, 0, 0.01); /* in any one picture, about 0.15 */
}

static void a_floating_tape_is_one_line_on_unbroken_sand(void **state)
{
    (void)state;
    g_autoptr(rm_surface) surface = film_and_fuse(&(seabed){.pitch = 0.8, .tape = true});
    double sand = 0, raised = 0, bright = 0, strays = 0, behind_tape = SEABED_TAPE_Y / 0.8;
    for (int i = 0; i < surface->count; i++) {
        rm_point p = surface->position[i];
        if (p.x < 1 || p.x > 2 || fabs(p.y - behind_tape) > 0.12)
            continue;
        sand++;
        raised += p.z > 0.05;
        bright += surface->colour[i].green > 155;
        strays += surface->colour[i].green > 155 && fabs(p.y - behind_tape) > 0.025;
    }
    assert_between(sand * pow(surface->voxel_size, 2), 0.95 * 0.24, 1);
    assert_between(raised, 0, 0);
    assert_between(bright * surface->voxel_size, 0.7, 4);
    assert_between(strays, 0, 0);
}

static void a_camera_that_stays_put_gives_an_empty_surface(void **state)
{
    (void)state;
    const seabed scene = {.pitch = 0.8};
    g_autoptr(rm_map) map = seabed_map(&scene);
    g_array_set_size(map->frames, 2);
    rm_map_frame_at(map, 1)->cam_from_world = rm_map_frame_at(map, 0)->cam_from_world;
    g_autoptr(rm_keyframe_store) pictures = seabed_film(&scene, map, "pictures");
    g_autoptr(rm_depth_maps) depths = measure(map, pictures, "depths", 1);
    g_autoptr(rm_surface) surface = rm_tsdf_fuse(map, 0, depths, &(rm_job){0}, &(reefmap_error){0});
    assert_int_equal(surface->count, 0);

    reefmap_error error;
    g_autoptr(rm_map) longer = seabed_map(&scene);
    assert_false(rm_depth_maps_measure(longer, pictures, "unfinished", &(rm_job){0}, &error));
    assert_says(error.message, "are missing");
    assert_false(scratch_exists("unfinished"));
}

static void views_survive_the_disk_and_damage_is_named(void **state)
{
    (void)state;
    const seabed scene = {.pitch = 0.4};
    g_autoptr(rm_map) map = seabed_map(&scene);
    g_autoptr(rm_depth_maps) depths = seabed_depths(&scene, map, "depths");
    g_auto(rm_depth_map) truth = seabed_depth_view(&scene, map, 5), view = {0};
    assert_true(rm_depth_maps_read(depths, 5, &view));
    for (int i = 0; i < view.grid.width * view.grid.height; i++) {
        assert_near(view.depth[i], truth.depth[i], 1e-4 * truth.depth[i]);
        assert_near(view.rel_sigma[i], truth.depth[i] > 0 ? truth.rel_sigma[i] : 0, 1e-4);
        assert_memory_equal(&view.colour[i], &truth.colour[i], sizeof(rm_colour));
    }
    const off_t lengths[] = {50000, 20, 3};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        reefmap_error error;
        assert_int_equal(truncate("depths", lengths[i]), 0);
        assert_null(rm_depth_maps_open("depths", &error));
        assert_says(error.message, "depths is missing, damaged");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(depth_is_true_through_a_fisheye_with_rolling_shutter),
        scratch_test(depth_is_true_where_two_lenses_take_turns),
        scratch_test(depth_is_true_in_photos_that_are_reduced),
        scratch_test(caustics_fish_and_open_water_leave_no_trace),
        scratch_test(a_floating_tape_is_one_line_on_unbroken_sand),
        scratch_test(a_camera_that_stays_put_gives_an_empty_surface),
        scratch_test(views_survive_the_disk_and_damage_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
