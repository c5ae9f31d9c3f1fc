/* Dive computers' logs, and the up and depths that they give a swim up a slope. */
#include "base/random.h"
#include "control/solution.h"
#include "support/scratch.h"

#define WAYPOINT(depth, time) "<waypoint><depth>" depth "</depth><divetime>" time "</divetime></waypoint>"
#define DIVE(start, samples)                                                                                           \
    "<dive><informationbeforedive><datetime>" start "</datetime></informationbeforedive><samples>" samples             \
    "</samples></dive>"
#define UDDF(dives)                                                                                                    \
    "<?xml version=\"1.0\"?>\n<uddf xmlns=\"http://www.streit.cc/uddf/3.2/\"><profiledata><repetitiongroup>" dives     \
    "</repetitiongroup></profiledata></uddf>"
#define MORNING                                                                                                        \
    DIVE("2031-05-02T10:00:00+10:00",                                                                                  \
         WAYPOINT("6.096", "60") "<waypoint><alarm>ascent</alarm></waypoint>" WAYPOINT("3.048", "120"))
#define AFTERNOON DIVE("2031-05-02T14:00", WAYPOINT("20", "60") WAYPOINT("21", "120"))

static bool read_log(rm_control *control, const char *text, const char *offset, reefmap_error *error)
{
    return rm_control_parse_depth_log(control, text, "log", error) &&
           rm_control_start_depth_log(control, offset, "log", error);
}

static void every_layout_gives_the_same_samples(void **state)
{
    (void)state;
    const char *const logs[][2] = {
        {UDDF(MORNING), "90"},
        {UDDF(MORNING), "0:01:30"},
        {UDDF(AFTERNOON MORNING), "2031-05-02T10:01:30"},
        {UDDF(MORNING AFTERNOON), "10:01:30"},
        {"time,depth\n60,6.096\n90,\n120,3.048\n", "1:30"},
        {"Time (min);Depth (m)\n1;-6,096\n2;-3,048\n", "90"},
        {"time,Depth (ft)\n10:01:00,20\n10:02:00,10\n", "10:01:30"},
        {"timestamp,depth_m\n2031-05-02 10:01:00,6.096\n2031-05-02 10:02:00,3.048\n", "2031-05-02 10:01:30"},
        {"time,depth\n0,6.096\n30,NA\n60,3.048\n", "30"},
        {"time;depth\n22.05.2031 00:01;6,096\n22.05.2031 00:02;3,048\n", "2031-05-22T00:01:30"},
        {"time,depth\n5/22/2031 12:59:30 PM,6.096\n5/22/2031 1:00:30 PM,3.048\n", "2031-05-22T13:00:00Z"},
        {"date,time,time (s),depth\n22-May-31,9:00:00,60,6.096\n22-May-31,9:00:00,120,3.048\n", "9:01:30"},
        {"\"dive number\",\"date\",\"time\",\"sample time (min)\",\"sample depth (m)\"\n1,2031-05-01,10:00:00,1:00,9\n"
         "1,2031-05-01,10:00:00,40:00,9\n2,2031-05-02,10:00,1:00,6.096\n2,2031-05-02,10:00,2:00,3.048\n",
         "2031-05-02T10:01:30"}};
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autoptr(rm_control) control = rm_control_new();
        reefmap_error error;
        if (!read_log(control, logs[i][0], logs[i][1], &error))
            fail_msg("%zu: %s", i, error.message);
        assert_int_equal(control->depth_log->len, 2);
        const rm_depth_sample *samples = (const rm_depth_sample *)(void *)control->depth_log->data;
        assert_near(samples[0].time, -30, 1e-6);
        assert_near(samples[1].time, 30, 1e-6);
        assert_near(samples[0].depth, 6.096, 1e-9);
    }
}

static void what_is_wrong_with_a_log_is_named(void **state)
{
    (void)state;
    const char *const logs[][3] = {{UDDF(MORNING AFTERNOON), "90", "several dives"},
                                   {UDDF(MORNING), "1:00:00", "runs from 60 to 120 s"},
                                   {UDDF(MORNING), "soon", "\"soon\""},
                                   {UDDF(DIVE("", WAYPOINT("deep", "1"))), "0", "line 2"},
                                   {UDDF(""), "0", "has 0 depths"},
                                   {"time,depth\n0,5\nnoon,6\n", "0", "line 3"},
                                   {"time,depth\n0,5\n1,5000\n", "0", "line 3"},
                                   {"time,depth\n600,5\n\"1,200\",6\n", "0", "read two ways"},
                                   {"time,depth\n47990.42674,5\n47990.42685,6\n", "47990", "in days"},
                                   {"time (min),depth\n23:50,5\n24:00:00,6\n", "0", "takes M:SS for hours"},
                                   {"time,depth\n5/22/2031 10:14,5\n5/22/2031 10:14,6\n", "0", "lost its seconds"},
                                   {"time,depth\n5/2/2031 10:14:00,5\n5/2/2031 10:14:10,6\n", "0", "two ways"},
                                   {"when,depth\n0,5\n1,6\n", "0", "no column \"time\""}};
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autoptr(rm_control) control = rm_control_new();
        reefmap_error error;
        assert_false(read_log(control, logs[i][0], logs[i][1], &error));
        assert_says(error.message, logs[i][2]);
    }
}

enum { FRAMES = 200, FPS = 5, OFFSET = 300 };
static const double LENGTH = 12, SLOPE = 20 * M_PI / 180, DEPTH = 12; /* a unit is a metre */

static rm_vec3 camera_at(double time)
{
    return (rm_vec3){LENGTH * time * FPS / FRAMES, 0.05 * sin(time / 3), RM_NOMINAL_ALTITUDE + 0.1 * sin(time / 2)};
}

/* The map takes the swim as level. The log has 10 cm of noise, in steps of 10 cm. Returns the error of up, in degrees.
 */
static double level_swim(int seed, int interval, double offset, GString *notes, double *first_depth)
{
    g_autoptr(rm_map) map = rm_map_new();
    g_autoptr(rm_control) control = rm_control_new();
    g_autoptr(rm_sightings) sightings = rm_sightings_new();
    map->lens = rm_lens_ideal(RM_LENS_RADIAL, 960, 540, 500);
    map->part_count = 1;
    rm_mat3 ahead_and_down = {{{0, -1, 0}, {-M_SQRT1_2, 0, -M_SQRT1_2}, {M_SQRT1_2, 0, -M_SQRT1_2}}};
    rm_mat3 true_from_map = rm_so3_exp((rm_vec3){0, -SLOPE, 0});
    for (int i = 0; i < FRAMES; i++) {
        rm_map_frame *frame = rm_map_add_frame(map, &(rm_map_frame){.index = i, .time = (double)i / FPS});
        frame->part = 0;
        frame->cam_from_world = rm_pose_at(ahead_and_down, camera_at(frame->time));
    }
    rm_random random = {(uint64_t)seed};
    g_autoptr(GString) log = g_string_new("time,depth\n");
    for (int time = 0; time < 2 * OFFSET; time += interval) {
        double depth = time < OFFSET ? DEPTH + 2 * sin(time / 4.0)
                                     : DEPTH - rm_apply(true_from_map, camera_at(fmin(time - OFFSET, 45))).z;
        g_string_append_printf(log, "%d,%.1f\n", time, depth + 0.1 * rm_random_normal(&random));
    }
    g_autofree char *start = g_strdup_printf("%.0f", offset);
    assert_true(read_log(control, log->str, start, &(reefmap_error){0}));
    g_autoptr(json_t) result = rm_control_solve(map, &(rm_control_inputs){control, sightings, {960, 540}, 1, 0.02},
                                                &(rm_job){.note = collect_note, .context = notes});
    const rm_pose *first = &rm_map_frame_at(map, 0)->cam_from_world;
    *first_depth = rm_json_number_at(result, "water_level") - rm_pose_centre(first).z;
    rm_vec3 up = {0, 0, 1};
    return rm_angle(rm_apply(first->rotation, up), rm_apply(ahead_and_down, rm_apply_transposed(true_from_map, up))) *
           180 / M_PI;
}

static void a_noisy_log_gives_up_within_a_degree_on_a_straight_swim_up_a_slope(void **state)
{
    (void)state;
    g_autoptr(GString) notes = g_string_new(NULL);
    double depth = 0;
    for (int seed = 1; seed <= 20; seed++) {
        assert_between(level_swim(seed, 1, OFFSET, notes, &depth), 0, 1);
        assert_near(depth, DEPTH - RM_NOMINAL_ALTITUDE * cos(SLOPE), 0.12);
    }
    assert_string_equal(notes->str, "");
    level_swim(1, 1, 100, notes, &depth);
    assert_says(notes->str, "Check --depth-offset");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_samples),
        cmocka_unit_test(what_is_wrong_with_a_log_is_named),
        cmocka_unit_test(a_noisy_log_gives_up_within_a_degree_on_a_straight_swim_up_a_slope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
