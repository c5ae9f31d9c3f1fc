/* Footage as people have it, through the whole command. */
#include "command.h"

#define BRIEF "ffmpeg -v error -i dive/video.mp4 -preset ultrafast -crf 18 "

static void a_clip_of_under_two_seconds_maps_under_any_name(void **state)
{
    (void)state;
    assert_shell("mkdir '100%%d r\xc3\xa9: x';" BRIEF "-t 1.9 a.mp4; mv a.mp4 '%%03d:a.MP4'; mv %%03d* 100*;" MAP
                 "100*/* -o '%%s: \xc3\xa9' --masks dive/masks --length 0.6 --export mosaic,colmap");
    assert_between(summary_number("%s: \xc3\xa9", "colonies.listed"), 1, 20);
    assert_follows("plain", "%s:*", 15, 0.5);
}

/* An empty box of 5 GiB goes before the index, which is the file's last box. */
static void a_file_past_4_gib_is_read_to_its_end(void **state)
{
    (void)state;
    assert_shell(BRIEF "-t 2 b.mp4; at=$(($(grep -abo moov b.mp4 | tail -1 | cut -d: -f1) - 4));"
                       "{ head -c $at b.mp4; printf '\\0\\0\\0\\1free\\0\\0\\0\\1\\100\\0\\0\\0'; } >big.mp4;"
                       "truncate -s $((at + (5 << 30))) big.mp4; tail -c +$((at + 1)) b.mp4 >>big.mp4;" MAP
                       "big.mp4 -o big --until path");
    assert_summary("big", "notes", "[]");
    assert_follows("plain", "big", 15, 0.5);
}

static void a_picture_widened_by_an_editor_gives_the_true_path(void **state)
{
    (void)state;
    assert_run(0, "times as wide",
               BRIEF "-t 5 -vf crop=360:270,scale=480:270,setsar=1 c.mp4;" MAP "c.mp4 -o wide --until path");
    assert_near(summary_number("wide", "lens.aspect"), 0.75, 0.03);
    assert_follows("plain", "wide", 40, 0.1);
}

/* The camera's settings go into the index, in place of the udta box that ends the file. */
static void video_tagged_as_superview_is_refused_and_can_still_be_labelled(void **state)
{
    (void)state;
    assert_shell(BRIEF "-t 0.3 s.mp4; at=$(grep -abo udta s.mp4 | tail -1 | cut -d: -f1);"
                       "printf '\\0\\0\\0\\34GPMFDEVC\\0\\1\\0\\14VFOVc\\1\\0\\1S\\0\\0\\0' |"
                       "dd of=s.mp4 bs=1 seek=$((at + 4)) conv=notrunc status=none");
    assert_run(2, "s.mp4 was filmed in SuperView", MAP "s.mp4 -o super --masks dive/masks");
    assert_shell("reefmap detect s.mp4 --boxes dive/boxes.csv --no-video -o super");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clip_of_under_two_seconds_maps_under_any_name),
        cmocka_unit_test(a_file_past_4_gib_is_read_to_its_end),
        cmocka_unit_test(video_tagged_as_superview_is_refused_and_can_still_be_labelled),
        cmocka_unit_test(a_picture_widened_by_an_editor_gives_the_true_path),
    };
    return cmocka_run_group_tests(tests, enter_with_dive, scratch_leave);
}
