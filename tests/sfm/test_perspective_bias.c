#include "sfm/perspective_bias.h"
#include "sfm/seabed_plane.h"
#include "support/check.h"
#include "support/swim.h"

enum { SIDE = 8, LAST = 16 };

static const double STEP = 1.5; /* pixels between a template's values */

/* Where the flat seabed that the first keyframe shows at a pixel lies in the last. */
static rm_vec2 transferred(const swim_plan *plan, double x, double y)
{
    const rm_pose from = swim_true_pose(plan, 0), to = swim_true_pose(plan, LAST);
    rm_vec3 ray = rm_apply_transposed(from.rotation, rm_lens_ray(&plan->lens, (rm_vec2){x, y}));
    rm_vec3 centre = rm_pose_centre(&from);
    rm_vec2 pixel;
    assert_true(
        rm_lens_project(&plan->lens, rm_pose_apply(&to, rm_add(centre, rm_scale(ray, -centre.z / ray.z))), &pixel));
    return pixel;
}

/* Two keyframes with their true poses, and a grid of points on the seabed. */
static rm_map *over_flat_seabed(const swim_plan *plan)
{
    rm_map *map = rm_map_new();
    map->lens = plan->lens;
    for (int i = 0; i < 2; i++) {
        rm_map_frame *frame = rm_map_add_frame(map, &(rm_map_frame){.index = i * LAST});
        frame->key = true;
        frame->part = 0;
        frame->cam_from_world = swim_true_pose(plan, i * LAST);
        for (; i == 0 && frame->observation_count < 64; frame->observation_count++) {
            int point = frame->observation_count, row = point / 8;
            rm_vec3 in_cam = rm_pose_apply(&frame->cam_from_world, (rm_vec3){1 + 0.3 * row, 0.3 * (point % 8) - 1, 0});
            RM_APPEND(map->points, rm_map_point, 0, rm_unit(in_cam), 1 / rm_norm(in_cam), 0.01F);
            RM_APPEND(map->observations, rm_observation, .point = point);
        }
    }
    return map;
}

static void the_seabeds_plane_is_found(void **state)
{
    (void)state;
    const swim_plan plan = swim_usual();
    g_autoptr(rm_map) map = over_flat_seabed(&plan);
    rm_vec3 plane;
    assert_true(rm_seabed_plane(map, 0, &plane));
    assert_near(rm_distance(plane, (rm_vec3){0, 0, -1 / 1.3}), 0, 1e-6);
    assert_false(rm_seabed_plane(map, 1, &plane));
}

static void matches_of_a_foreshortened_patch_become_those_of_one_point(void **state)
{
    (void)state;
    const swim_plan plan = swim_usual();
    g_autoptr(rm_map) map = over_flat_seabed(&plan);
    rm_random random = {3};
    for (int trial = 0; trial < 20; trial++) {
        rm_feature seen[2] = {{.x = (float)rm_random_between(&random, 300, 600)}};
        seen[0].y = (float)rm_random_between(&random, 100, 200);
        rm_vec2 mean = {0};
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++) {
                rm_vec2 pixel = transferred(&plan, seen[0].x + STEP * (column - 3.5), seen[0].y + STEP * (row - 3.5));
                mean = (rm_vec2){mean.x + pixel.x / (SIDE * SIDE), mean.y + pixel.y / (SIDE * SIDE)};
            }
        seen[1] = (rm_feature){.x = (float)mean.x, .y = (float)mean.y};
        g_autoptr(GPtrArray) keyframes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
        g_autoptr(GArray) origins = RM_ARRAY_OF(rm_patch_origin);
        RM_APPEND(origins, rm_patch_origin, 0, seen[0].x, seen[0].y);
        for (int i = 0; i < 2; i++)
            g_ptr_array_add(keyframes, g_array_append_val(RM_ARRAY_OF(rm_feature), seen[i]));
        rm_remove_perspective_bias(map, &(rm_patch_tracks){keyframes, origins, (float)(STEP * sqrt(5.25))}, NULL);
        const rm_feature *a = (rm_feature *)((GArray *)keyframes->pdata[0])->data,
                         *b = (rm_feature *)((GArray *)keyframes->pdata[1])->data;
        rm_vec2 before = transferred(&plan, seen[0].x, seen[0].y), after = transferred(&plan, a->x, a->y);
        double bias = hypot(before.x - mean.x, before.y - mean.y);
        assert_between(bias, 0.01, 0.2);
        assert_between(hypot(after.x - b->x, after.y - b->y), 0, bias / 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_seabeds_plane_is_found),
                                       cmocka_unit_test(matches_of_a_foreshortened_patch_become_those_of_one_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
