#include "sfm/bundle.h"
#include "sfm/drift_covariance.h"
#include "sfm/drift_cut.h"
#include "sfm/drift_evidence.h"
#include "sfm/parts.h"
#include "support/scratch.h"
#include "support/swim.h"

enum { FRAMES = 48, POINTS = 900 };

static const double STEP = 0.25, NOISE = 0.3; /* metres between frames; pixels */

static rm_pose true_pose(int frame)
{
    const rm_mat3 looking_down = {{{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
    return rm_pose_at(
        rm_multiply(rm_so3_exp((rm_vec3){0.1 * sin(frame / 3.0), 0.1 * cos(frame / 4.0), 0}), looking_down),
        (rm_vec3){STEP * frame, 0.1 * sin(frame / 2.0), RM_NOMINAL_ALTITUDE});
}

/* A swim that looks down, adjusted to noisy observations. No track lasts from before `sand` to after it, so that frame
 * carries the pose across, but not the scale. */
static rm_map *adjusted_swim(uint64_t seed, int sand)
{
    rm_map *map = rm_map_new();
    map->lens = rm_lens_ideal(RM_LENS_RADIAL, 640, 480, 400);
    map->part_count = 1;
    rm_random places = {1}, noise = {seed};
    rm_vec3 reef[POINTS];
    int tracks[POINTS];
    for (int k = 0; k < POINTS; k++) {
        reef[k].x = rm_random_between(&places, -1, STEP * FRAMES + 1);
        reef[k].y = rm_random_between(&places, -1, 1);
        reef[k].z = rm_random_between(&places, -0.3, 0.3);
        tracks[k] = -1;
    }
    for (int i = 0; i < FRAMES; i++) {
        rm_map_frame *frame = rm_map_add_frame(map, &(rm_map_frame){i, .time = i});
        frame->part = 0;
        frame->key = true;
        frame->cam_from_world = true_pose(i);
        for (int pass = 0; pass <= (i == sand); pass++)
            for (int k = 0; k < POINTS; k++) {
                rm_vec2 pixel;
                rm_vec3 in_cam = rm_pose_apply(&frame->cam_from_world, reef[k]), off = random_vector(&noise, NOISE);
                tracks[k] = pass ? -1 : tracks[k];
                if (!rm_map_project(map, frame, reef[k], &pixel))
                    continue;
                if (tracks[k] < 0) {
                    tracks[k] = (int)map->points->len;
                    RM_APPEND(map->points, rm_map_point, i, rm_unit(in_cam), 1 / rm_norm(in_cam), 0.01F);
                }
                RM_APPEND(map->observations, rm_observation, tracks[k], (float)(pixel.x + off.x),
                          (float)(pixel.y + off.y), (float)(1 / NOISE));
                frame->observation_count++;
            }
    }
    g_autoptr(GArray) keys = rm_map_keyframes(map, 0);
    g_autoptr(rm_bundle) bundle = rm_bundle_gather(map, (const int *)keys->data, FRAMES, 1, NULL);
    rm_bundle_adjust(bundle, 3, 1e-4);
    rm_bundle_triangulate_filter(bundle, true);
    rm_bundle_scatter(bundle, map);
    map->noise = bundle->noise;
    return map;
}

static double log_scale_at(const rm_map *map, int frame)
{
    rm_pose a = true_pose(frame - 2), b = true_pose(frame + 2);
    return log(rm_distance(rm_pose_centre(&rm_map_frame_at(map, frame - 2)->cam_from_world),
                           rm_pose_centre(&rm_map_frame_at(map, frame + 2)->cam_from_world)) /
               rm_distance(rm_pose_centre(&a), rm_pose_centre(&b)));
}

/* With independent noise the stated error is on the safe side, by the gains that real tracks call for. */
static void the_covariance_covers_the_scatter_of_repeated_dives(void **state)
{
    (void)state;
    enum { DIVES = 12, FIRST = 4, LAST = FRAMES - 5 };
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    double actual = 0, stated = 0;
    for (int dive = 0; dive < DIVES; dive++) {
        g_autoptr(rm_map) map = adjusted_swim(dive + 1, -1);
        rm_map_cut_by_drift(map, NULL, &(rm_job){0}, drift);
        assert_true(map->part_count == 1 && drift->count == FRAMES);
        assert_true(drift->variogram[FIRST][LAST] > 4 * drift->variogram[FIRST][FIRST + 2]);
        actual += pow(log_scale_at(map, LAST) - log_scale_at(map, FIRST), 2);
        stated += drift->variogram[FIRST][LAST];
    }
    assert_between(sqrt(stated / actual), 1.5, 8);
}

static void free_crops_widen_the_error_a_little(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = adjusted_swim(1, -1);
    g_autofree rm_drift *fixed = g_new(rm_drift, 1), *freed = g_new(rm_drift, 1);
    rm_drift_from_adjustment(map, 0, NULL, fixed);
    map->crop_sigma = (rm_crop){.shift = {10, 10}};
    rm_drift_from_adjustment(map, 0, NULL, freed);
    assert_between(sqrt(freed->variogram[4][FRAMES - 5] / fixed->variogram[4][FRAMES - 5]), 0.8, 3);
    assert_between(sqrt(freed->variogram[20][21] / fixed->variogram[20][21]), 0.8, 3);
}

static void a_link_that_carries_no_scale_is_cut(void **state)
{
    (void)state;
    enum { SAND = 14 };
    g_autoptr(rm_map) map = adjusted_swim(1, SAND);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    rm_map_cut_by_drift(map, NULL, &(rm_job){.note = collect_note, .context = notes}, drift);
    assert_says(notes->str, "The map is cut at seconds 14");
    assert_int_equal(map->part_count, 2);
    RM_EACH (const rm_map_frame, frame, map->frames) {
        assert_true(frame->index == SAND || frame->part == (frame->index < SAND));
        RM_EACH_OBSERVATION (observation, map, frame)
            assert_int_equal(rm_map_frame_at(map, rm_map_point_at(map, observation->point)->anchor)->part, frame->part);
    }
    assert_between(sqrt(drift->variogram[0][drift->count - 1]), 0, 0.05);
}

static void the_times_of_cuts_are_sorted_and_merged(void **state)
{
    (void)state;
    g_autoptr(GArray) times = g_array_append_vals(RM_ARRAY_OF(double), ((double[]){27, 30, 30, 30, 35, 29}), 6);
    g_autofree char *few = rm_list_cut_times(times);
    assert_string_equal(few, "27, 29 to 30, 35");
    for (int i = 0; i < 50; i++)
        RM_APPEND(times, double, 100 + 2 * i);
    g_autofree char *many = rm_list_cut_times(times);
    assert_true(g_str_has_suffix(many, " and later") && strlen(many) < 120);
}

enum { MIDDLE = FRAMES / 2 };

/* Scales all that comes from the middle on, as a slip of the scale there would. */
static void slip(rm_map *map, double factor)
{
    rm_vec3 pivot = rm_pose_centre(&rm_map_frame_at(map, MIDDLE)->cam_from_world);
    for (int i = MIDDLE; i < FRAMES; i++)
        rm_map_frame_at(map, i)->part = 1;
    rm_map_move_part(map, 1, &(rm_similarity){factor, rm_mat3_identity(), rm_scale(pivot, 1 - factor)});
    rm_map_reassign_part(map, 1, 0);
}

/* The map's own drift, with a link of this standard deviation in the middle. */
static rm_drift *with_link(const rm_map *map, double sigma)
{
    rm_drift *drift = g_new(rm_drift, 1);
    double step[RM_DRIFT_NODES];
    rm_drift_from_adjustment(map, 0, NULL, drift);
    for (int i = 0; i < drift->count; i++)
        step[i] = i >= MIDDLE;
    rm_drift_add_mode(drift, step, sigma * sigma);
    return drift;
}

static double across(const rm_drift *drift)
{
    return sqrt(drift->variogram[MIDDLE - 6][MIDDLE + 6]);
}

static void steps_in_speed_and_altitude_count_where_the_map_is_weak(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = adjusted_swim(1, -1);
    g_autofree rm_drift *steady = with_link(map, 0.03), *weak = with_link(map, 0.03), *strong = with_link(map, 0);
    rm_drift_check_swim(steady, map, 0);
    slip(map, 1.4);
    for (int i = 0; i < FRAMES; i++)
        weak->nodes[i].camera = strong->nodes[i].camera = rm_pose_centre(&rm_map_frame_at(map, i)->cam_from_world);
    rm_drift_check_swim(weak, map, 0);
    rm_drift_check_swim(strong, map, 0);
    assert_between(across(steady), 0.03, 0.035);
    assert_between(across(weak), log(1.4) / 2, 1.5 * log(1.4));
    assert_between(across(strong), 0, 0.04);
}

static void a_gross_slip_that_the_other_pass_mended_is_not_cut(void **state)
{
    (void)state;
    g_autoptr(rm_map) right = adjusted_swim(1, -1), slipped = rm_map_copy(right);
    slip(slipped, 1.5);
    g_autofree rm_drift *mended = with_link(right, 0.01), *spoilt = with_link(slipped, 0.01);
    rm_drift_check_passes(mended, slipped, right, 0);
    rm_drift_check_passes(spoilt, right, slipped, 0);
    assert_between(across(mended), 0.03, RM_MAX_DRIFT / 2);
    assert_between(across(spoilt), 2 * RM_MAX_DRIFT, INFINITY);
}

static void passes_gyro_and_tape_each_widen_a_link(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = adjusted_swim(1, -1), open = rm_map_copy(map);
    g_autofree rm_drift *passes = with_link(map, 0.01), *gyro = with_link(map, 0.01), *tape = with_link(map, 0.05);
    slip(open, 1.1);
    rm_drift_check_passes(passes, open, map, 0);
    assert_between(across(passes), 0.03, 0.15);

    RM_EACH (rm_map_frame, frame, map->frames)
        frame->attitude =
            (rm_attitude){.has_turn = true,
                          .cam_from_start = rm_multiply(true_pose(frame->index).rotation,
                                                        rm_so3_exp((rm_vec3){0, 0, frame->index >= MIDDLE ? 0.1 : 0}))};
    rm_drift_check_gyro(gyro, map);
    assert_between(across(gyro), 0.07, 0.12);
    assert_between(sqrt(gyro->variogram[2][MIDDLE - 6]), 0, 0.02);

    rm_vec2 line[25];
    for (int k = 0; k < 25; k++)
        line[k] = (rm_vec2){k / 2.0, 0};
    rm_drift_check_tape(tape, line, 25);
    assert_between(across(tape), 0.05, 0.055);
    for (int k = 13; k < 25; k++)
        line[k].y = 0.2 * (line[k].x - 6);
    rm_drift_check_tape(tape, line, 25);
    assert_between(across(tape), 0.1, 0.25);
}

static void a_drift_is_saved_whole(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = adjusted_swim(1, -1);
    g_autofree rm_drift *drift = with_link(map, 0.01), *loaded = g_new(rm_drift, 1);
    g_autoptr(json_t) json = rm_drift_to_json(drift);
    rm_drift_from_json(json, loaded);
    assert_true(loaded->count == FRAMES && loaded->shape == drift->shape);
    assert_true(loaded->nodes[9].frame == 9 && loaded->nodes[9].place.x == drift->nodes[9].place.x);
    assert_memory_equal(loaded->variogram, drift->variogram, sizeof drift->variogram);
    json_array_set_new(json_object_get(json, "nodes"), 3, json_null());
    rm_drift_from_json(json, loaded);
    assert_int_equal(loaded->count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_covariance_covers_the_scatter_of_repeated_dives),
        cmocka_unit_test(free_crops_widen_the_error_a_little),
        cmocka_unit_test(a_link_that_carries_no_scale_is_cut),
        cmocka_unit_test(the_times_of_cuts_are_sorted_and_merged),
        cmocka_unit_test(steps_in_speed_and_altitude_count_where_the_map_is_weak),
        cmocka_unit_test(a_gross_slip_that_the_other_pass_mended_is_not_cut),
        cmocka_unit_test(passes_gyro_and_tape_each_widen_a_link),
        cmocka_unit_test(a_drift_is_saved_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
