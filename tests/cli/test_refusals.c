/* What cannot give a map gets a reason, and leaves nothing behind. */
#include "command.h"

static void bad_usage_names_the_option(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"", "Usage"},
        {"mop", "no command \"mop\""},
        {"map dive/video.mp4", "-o"},
        {"map -o out", "No footage"},
        {"map absent.mp4 -o out", "absent.mp4"},
        {"map dive/boxes.csv -o out --model none", "not a video"},
        {"map dive/video.mp4 -o out --lenght 5", "--lenght"},
        {"map dive/video.mp4 -o out --length 12,5", "decimal point"},
        {"map dive/video.mp4 -o out --length -5", "--length is -5"},
        {"map dive/video.mp4 -o out --length 5 --altitude 1", "one scale only"},
        {"map dive/video.mp4 -o out --ends 1,2", "needs the tape's --length"},
        {"map dive/video.mp4 -o out --belt 1", "need a scale"},
        {"map dive/video.mp4 -o out --masks absent", "absent"},
        {"map dive/video.mp4 -o out --camera gopro", "gopro-hero10-linear"},
        {"map dive/video.mp4 -o out --model none --tracker guess", "guess"},
        {"map dive/video.mp4 -o out --redo all", "no stage"},
        {"scale dive --length 5", "no finished survey"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_run(2, cases[i][1], "reefmap %s", cases[i][0]);
        assert_false(scratch_exists("out"));
    }
}

static void footage_without_a_swim_gives_no_map(void **state)
{
    (void)state;
    assert_shell("film() { ffmpeg -v error \"${@:2}\" -t 3 -preset ultrafast -pix_fmt yuv420p $1; };"
                 "film black.mp4 -f lavfi -i color=black:s=320x180:r=10;"
                 "film still.mp4 -i dive/video.mp4 -vf loop=-1:1,noise=alls=4:allf=t;"
                 "film brief.mp4 -i dive/video.mp4 -frames 1");
    for (const char *const *name = (const char *const[]){"black", "still", "brief", NULL}; *name; name++) {
        assert_run(1, "reefmap: ", MAP "%s.mp4 -o out --model none", *name);
        assert_false(scratch_exists("out"));
    }
}

static void labels_made_for_other_frames_are_refused(void **state)
{
    (void)state;
    assert_shell(
        "mkdir turned colour; ffmpeg -v error -i dive/masks/000000.png -vf transpose turned/0.png;"
        "ffmpeg -v error -i dive/video.mp4 -frames 1 colour/0.png;"
        "scale() { awk -F, -v OFS=, -v by=$1 'NR > 1 { for (i = 3; i <= 6; i++) $i *= by } 1' dive/boxes.csv; };"
        "scale 2 >large.csv; scale 0.6 >small.csv");
    assert_run(2, "lie the other way (480 x 270)", MAP "dive/video.mp4 -o out --masks turned");
    assert_run(2, "colour/0.png", MAP "dive/video.mp4 -o out --masks colour");
    assert_run(2, "the frames are 480 x 270", MAP "dive/video.mp4 -o out --boxes large.csv");
    assert_run(2, "the frames are 480 x 270", MAP "dive/video.mp4 -o out --boxes small.csv");
    assert_run(2, "Number them from 0",
               "mkdir from1; ffmpeg -v error -i dive/masks/%%06d.png from1/%%06d.png;" MAP
               "dive/video.mp4 -o out --masks from1");
    assert_false(scratch_exists("out"));
}

static void other_peoples_files_are_safe(void **state)
{
    (void)state;
    scratch_write("theirs/cover.csv", "mine");
    assert_run(2, "reefmap did not write it", MAP "dive/video.mp4 -o theirs");
    assert_run(2, "is a file", MAP "dive/video.mp4 -o theirs/cover.csv");
    assert_run(2, "not a lens file", "reefmap calibrate dive/video.mp4 -o theirs/cover.csv");
    assert_shell("test \"$(ls -A theirs) $(cat theirs/cover.csv)\" = 'cover.csv mine'");
    assert_run(1, "Cannot write", MAP "dive/video.mp4 -o theirs/cover.csv/below");
}

static bool stop_while_tracking(void *calls, const char *stage, double done)
{
    (void)stage, (void)done;
    return ++*(int *)calls < 5;
}

static void the_caller_can_stop_a_survey(void **state)
{
    (void)state;
    int calls = 0;
    reefmap_error error;
    reefmap_options options = reefmap_default_options();
    options.footage.paths = (const char *const[]){"dive/video.mp4", NULL};
    options.output = "out";
    options.model = "none";
    options.control = (reefmap_control){2, stop_while_tracking, .context = &calls};
    assert_null(reefmap_map(&options, &error));
    assert_says(error.message, "Stopped");
    assert_false(scratch_exists("out"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_names_the_option),
        cmocka_unit_test(footage_without_a_swim_gives_no_map),
        cmocka_unit_test(labels_made_for_other_frames_are_refused),
        cmocka_unit_test(other_peoples_files_are_safe),
        cmocka_unit_test(the_caller_can_stop_a_survey),
    };
    return cmocka_run_group_tests(tests, enter_with_dive, scratch_leave);
}
