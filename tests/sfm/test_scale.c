#include "base/random.h"
#include "sfm/gravity_align.h"
#include "sfm/map_file.h"
#include "sfm/scale.h"
#include "support/scratch.h"

enum { FRAMES = 201 };

/* 20 s along x at 0.5 units a second, at the nominal height over a flat seabed. Frames from `split` are part 1. */
static rm_map *straight_swim(int split)
{
    rm_map *map = rm_map_new();
    rm_mat3 looking_down = {{{0, -1, 0}, {-1, 0, 0}, {0, 0, -1}}};
    map->lens = rm_lens_ideal(RM_LENS_RADIAL, 640, 360, 400);
    map->part_count = 1 + (split < FRAMES);
    rm_random random = {1};
    for (int i = 0; i < FRAMES; i++) {
        rm_map_frame frame = {i, .time = i / 10.0, .part = i >= split, .key = true,
                              .cam_from_world = rm_pose_at(looking_down, (rm_vec3){i / 20.0, 0, RM_NOMINAL_ALTITUDE})};
        g_array_append_val(map->frames, frame);
        for (int k = 0; k < 30; k++) {
            rm_vec3 in_cam = {rm_random_between(&random, -0.5, 0.5), rm_random_between(&random, -0.5, 0.5),
                              RM_NOMINAL_ALTITUDE};
            rm_map_point point = {i, rm_unit(in_cam), 1 / rm_norm(in_cam), 0.001F};
            g_array_append_val(map->points, point);
        }
    }
    return map;
}

typedef struct {
    bool found;
    rm_scale_result scale;
    reefmap_error error;
    char notes[1024];
} outcome;

static outcome find_in(const rm_map *map, const rm_drift *drift, int frames, reefmap_scale given)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    outcome o = {0};
    o.found = rm_scale_find(map, drift, &(rm_footage_info){.end = frames}, &given, &o.scale,
                            &(rm_job){.note = collect_note, .context = notes}, &o.error);
    g_strlcpy(o.notes, notes->str, sizeof o.notes);
    return o;
}

static outcome find(int split, reefmap_scale given)
{
    g_autoptr(rm_map) map = straight_swim(split);
    return find_in(map, &(rm_drift){0}, FRAMES, given);
}

static reefmap_scale length(double metres)
{
    reefmap_scale scale = reefmap_default_options().scale;
    scale.length = metres;
    return scale;
}

static void the_numbers_of_stills_change_neither_their_span_nor_up(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = straight_swim(FRAMES);
    map->stills = true;
    RM_EACH (rm_map_frame, frame, map->frames)
        frame->time = frame->index;
    double up_error = rm_map_up_error(map, 0);
    RM_EACH (rm_map_frame, frame, map->frames)
        frame->time = frame->index = (7 * frame->index + 100) % FRAMES;
    rm_swim swim = rm_swim_of(map, 0);
    assert_true(swim.from == 0 && swim.to == FRAMES - 1);
    assert_near(rm_map_up_error(map, 0), up_error, 0);
    assert_string_equal(find_in(map, &(rm_drift){0}, FRAMES, length(12)).notes, "");
}

static void each_source_gives_its_factor_and_error(void **state)
{
    (void)state;
    assert_false(find(FRAMES, length(NAN)).scale.known);
    outcome o = find(FRAMES, length(12));
    assert_near(o.scale.factor, 1.2, 1e-9);
    assert_near(o.scale.error, hypot(0.01, 0.3 / 12), 1e-9);
    assert_string_equal(o.notes, "");

    reefmap_scale given = length(4);
    given.ends[0] = 15, given.ends[1] = 5, given.error_percent = 2;
    o = find(FRAMES, given);
    assert_near(o.scale.factor, 0.8, 1e-9);
    assert_near(o.scale.error, 0.02, 1e-9);

    given = length(NAN);
    given.altitude = 3;
    o = find(FRAMES, given);
    assert_near(o.scale.factor, 2, 1e-3);
    assert_true(rm_scale_of_part(&o.scale, 1).known);
}

static void a_scale_that_cannot_be_is_never_quiet(void **state)
{
    (void)state;
    assert_says(find(FRAMES, length(40)).notes, "6 m above the reef, moving at 2 m/s");
    assert_says(find(FRAMES, length(1000)).error.message, "which cannot be");
    reefmap_scale given = length(120);
    assert_says(find(FRAMES, given).error.message, "18 m above the reef, moving at 6 m/s, which no diver is");
    given.error_percent = 1;
    assert_true(find(FRAMES, given).scale.known);
    given = length(4);
    given.ends[0] = 5, given.ends[1] = 18;
    assert_says(find(150, given).error.message, "no camera at 18");
}

static void a_time_lapse_is_not_too_fast(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = straight_swim(FRAMES);
    RM_EACH (rm_map_frame, frame, map->frames)
        frame->time /= 32;
    outcome o = find_in(map, &(rm_drift){0}, FRAMES, length(10));
    assert_true(o.found && !*o.notes);
    assert_near(o.scale.factor, 1, 1e-6);
}

static void the_length_of_a_broken_swim_is_doubted_or_dropped(void **state)
{
    (void)state;
    outcome most = find(190, length(10)), half = find(100, length(10));
    assert_between(most.scale.error, most.scale.factor - 1, 0.1);
    assert_false(rm_scale_of_part(&most.scale, 1).known);
    assert_true(half.found && !half.scale.known);
    assert_says(half.notes, "--length is not used");
}

static outcome find_without(int first, int end, int frames)
{
    g_autoptr(rm_map) map = straight_swim(FRAMES);
    for (int i = first; i < end; i++)
        rm_map_frame_at(map, i)->part = RM_UNPOSED;
    return find_in(map, &(rm_drift){0}, frames, length(10));
}

static void a_length_is_never_stretched_over_part_of_the_swim(void **state)
{
    (void)state;
    assert_says(find_without(0, 100, FRAMES).notes, "--length is not used: 100 of 201 frames");
    assert_false(find_without(0, 100, FRAMES).scale.known);
    assert_false(find_without(160, FRAMES, FRAMES).scale.known);
    assert_false(find_without(0, 0, 2 * FRAMES).scale.known); /* frames that could not be read */
    outcome nearly = find_without(0, 10, FRAMES), gap = find_without(60, 140, FRAMES);
    assert_near(nearly.scale.error, hypot(nearly.scale.factor - 1, hypot(0.01, 0.03)), 1e-6);
    assert_near(gap.scale.error, hypot(0.01, 0.03), 1e-9);
}

/* A random walk along the swim, with a node every tenth of it and this standard deviation from end to end. */
static rm_drift *random_walk(double sigma)
{
    rm_drift *drift = g_new0(rm_drift, 1);
    drift->count = 11;
    for (int i = 0; i < drift->count; i++) {
        drift->nodes[i] = (rm_drift_node){20 * i, {i, 0, RM_NOMINAL_ALTITUDE}, {i, 0, 0}};
        for (int j = 0; j < drift->count; j++)
            drift->variogram[i][j] = sigma * sigma * abs(i - j) / 10;
    }
    return drift;
}

/* Against its mean, a Brownian motion has a third of its variance at the ends and a twelfth in the middle. */
static void drift_widens_the_error_most_at_the_ends(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = straight_swim(FRAMES);
    g_autofree rm_drift *drift = random_walk(0.1), *wild = random_walk(1);
    outcome o = find_in(map, drift, FRAMES, length(10));
    assert_near(rm_scale_drift(&o.scale), 0.1 / sqrt(3), 1e-3);
    assert_near(rm_local_error_at(&o.scale.local, (rm_vec3){5, 0, 0}, 0), hypot(o.scale.measurement, 0.1 / sqrt(12)),
                1e-3);
    assert_says(o.notes, "from place to place");
    o = find_in(map, wild, FRAMES, length(10));
    assert_true(o.found && !o.scale.known);
    assert_says(o.notes, "The scale given is not used");
}

/* Between two bars it is a Brownian bridge. */
static void bars_hold_the_scale_around_them(void **state)
{
    (void)state;
    g_autofree rm_drift *drift = random_walk(0.1);
    const rm_baseline bars[] = {{{0, 0, 0}, {0, 0.2, 0}, 1e-4}, {{10, 0, 0}, {10, 0.2, 0}, 1e-4}};
    rm_scale_result scale;
    rm_scale_set_error(&scale, drift, bars, 2, true);
    assert_near(scale.local.error[0], 1e-4, 1e-5);
    assert_near(scale.local.error[2], 0.1 * sqrt(0.2 * 0.8), 1e-5);
    assert_near(scale.error, 0.05, 1e-5);
    rm_scale_set_error(&scale, drift, bars, 2, false);
    assert_near(scale.local.error[0], 0.05, 1e-5);
}

static void the_extent_is_the_greatest_of_all_distances(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = straight_swim(FRAMES);
    rm_random random = {2};
    double greatest = 0;
    for (int i = 0; i < FRAMES; i++) {
        rm_vec3 centre = {rm_random_normal(&random), rm_random_normal(&random), rm_random_normal(&random)};
        rm_map_frame_at(map, i)->cam_from_world = rm_pose_at(rm_mat3_identity(), centre);
        for (int j = 0; j < i; j++)
            greatest = fmax(greatest, rm_distance(centre, rm_pose_centre(&rm_map_frame_at(map, j)->cam_from_world)));
    }
    assert_near(rm_swim_of(map, 0).extent, greatest, 1e-12);
}

/* From one field to another, with no padding between them: that may hold anything. */
#define assert_same_fields(a, b, first, last)                                                                          \
    assert_memory_equal(&(a)->first, &(b)->first, (const char *)(&(a)->last + 1) - (const char *)&(a)->first)

static void a_saved_map_comes_back_whole_or_not_at_all(void **state)
{
    (void)state;
    reefmap_error error;
    g_autoptr(rm_map) map = straight_swim(50);
    assert_true(rm_map_save(map, "map", NULL, &error));
    g_autoptr(rm_map) loaded = rm_map_load("map", NULL, &error);
    assert_true(loaded->part_count == 2 && loaded->lens.focal == 400 && loaded->points->len == map->points->len);
    for (int i = 0; i < FRAMES; i++) {
        const rm_map_frame *a = rm_map_frame_at(loaded, i), *b = rm_map_frame_at(map, i);
        assert_same_fields(a, b, index, attitude.has_turn);
        assert_same_fields(a, b, attitude.down, key);
        assert_same_fields(a, b, cam_from_world, lens);
        assert_same_fields(a, b, crop, crop);
    }
    assert_shell("truncate -s -1 map");
    assert_null(rm_map_load("map", NULL, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_source_gives_its_factor_and_error),
        scratch_test(a_scale_that_cannot_be_is_never_quiet),
        scratch_test(the_numbers_of_stills_change_neither_their_span_nor_up),
        scratch_test(a_time_lapse_is_not_too_fast),
        scratch_test(the_length_of_a_broken_swim_is_doubted_or_dropped),
        scratch_test(a_length_is_never_stretched_over_part_of_the_swim),
        scratch_test(drift_widens_the_error_most_at_the_ends),
        scratch_test(bars_hold_the_scale_around_them),
        scratch_test(the_extent_is_the_greatest_of_all_distances),
        scratch_test(a_saved_map_comes_back_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
