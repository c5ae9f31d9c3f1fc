/* `reefmap map --tracker direct`: the same survey, and its own points beside it. */
#include "command.h"
#include "export/ply.h"

#define DIRECT MAP "dive/video.mp4 --tracker direct -o out --length 3 "

/* How many of a cloud's points belong to colonies, and how many classes those have. */
static void assert_colonies_in(const char *path)
{
    g_autoptr(rm_surface) cloud = rm_import_cloud(path, &(reefmap_error){0});
    assert_non_null(cloud);
    assert_in_range(cloud->count, 2000, 30000);
    bool met[256] = {0};
    int in_colonies = 0, classes = 0, coloured = 0;
    for (int i = 0; i < cloud->count; i++) {
        coloured += cloud->colour[i].green > 0;
        if (!cloud->colony[i])
            continue;
        in_colonies++;
        classes += !met[cloud->class_id[i]];
        met[cloud->class_id[i]] = true;
    }
    assert_int_equal(coloured, cloud->count);
    assert_in_range(in_colonies, cloud->count / 30, cloud->count / 2);
    assert_in_range(classes, 3, 20);
}

static void its_points_carry_classes_from_masks_or_boxes(void **state)
{
    (void)state;
    assert_shell(DIRECT "--masks dive/masks");
    assert_follows("plain", "out", 100, 0.3);
    assert_summary("out", "notes", "[]");
    assert_colonies_in("out/semidense.ply");
    assert_shell(DIRECT "--boxes dive/boxes.csv");
    assert_summary("out", "timings.reused", "['path','depths','joins','control','surface']");
    assert_colonies_in("out/semidense.ply");
}

static void footage_without_a_swim_is_explained(void **state)
{
    (void)state;
    assert_shell(
        "ffmpeg -v error -i dive/video.mp4 -vf loop=-1:1,noise=alls=4:allf=t -t 2 -preset ultrafast still.mp4");
    assert_run(1, "stays in one place", MAP "still.mp4 --tracker direct -o none --until path");
}

static void a_wrong_lens_or_a_stretched_picture_is_noticed(void **state)
{
    (void)state;
    scratch_write("wrong.json", "{\"format\": \"reefmap lens\", \"version\": 1, \"model\": \"flat-port-fisheye\", "
                                "\"width\": 480, \"height\": 270, \"focal\": 240, \"cx\": 239.5, \"cy\": 134.5}");
    assert_run(2, "does not fit this footage",
               MAP "dive/video.mp4 --tracker direct -o none --until path --camera wrong.json");
    assert_shell("sed 's/fisheye/pinhole/; s/240/290/' wrong.json >poor.json;" MAP
                 "dive/video.mp4 --tracker direct -o poor --until path --camera poor.json;"
                 "test $(grep -c 'fits this footage poorly' poor/summary.json) = 1");
    assert_shell("ffmpeg -v error -i dive/video.mp4 -vf scale=480:360,setsar=1 -crf 15 -preset ultrafast tall.mp4");
    assert_run(0, "times as wide", MAP "tall.mp4 --tracker direct -o tall --until path");
    assert_near(summary_number("tall", "lens.aspect"), 4 / 3.0, 0.04);
}

static void a_picture_that_stabilisation_slides_is_refused(void **state)
{
    (void)state;
    assert_shell(
        "ffmpeg -v error -i dive/video.mp4 -t 4 -vf 'crop=420:236:30+24*sin(4*t):17+14*sin(5*t):exact=1' -crf 15 "
        "-preset ultrafast slid.mp4");
    assert_run(2, "Leave out --tracker", MAP "slid.mp4 --tracker direct -o none --until path");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(its_points_carry_classes_from_masks_or_boxes),
                                       cmocka_unit_test(a_wrong_lens_or_a_stretched_picture_is_noticed),
                                       cmocka_unit_test(a_picture_that_stabilisation_slides_is_refused),
                                       cmocka_unit_test(footage_without_a_swim_is_explained)};
    return cmocka_run_group_tests(tests, enter_with_dive, scratch_leave);
}
