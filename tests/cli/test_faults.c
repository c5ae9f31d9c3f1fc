/* Dives that go wrong, and dives that come back. */
#include "command.h"

#define PATH_OF(dive) MAP "\"$FIXTURES/" dive "/video.mp4\" -o " dive " --until path "

static void a_covered_lens_leaves_a_gap_in_one_map(void **state)
{
    (void)state;
    assert_shell(PATH_OF("covered"));
    assert_summary("covered", "unjoined", "[]");
    assert_between(summary_number("covered", "gaps.0.from"), 5.8, 6);
    assert_between(summary_number("covered", "gaps.0.to"), 6.9, 7.2);
    assert_follows("covered", "covered", 90, 0.5);
}

static void bare_sand_is_crossed(void **state)
{
    (void)state;
    assert_shell(PATH_OF("bare"));
    assert_follows("bare", "bare", 99, 0.5);
}

static void the_way_back_joins_the_way_out(void **state)
{
    (void)state;
    assert_shell(PATH_OF("back"));
    assert_summary("back", "joins.0.kind", "'opposite'");
    assert_follows("back", "back", 99, 0.5);
}

static void unseen_reef_after_a_cut_is_mapped_apart(void **state)
{
    (void)state;
    assert_run(0, "--length is not used",
               MAP "\"$FIXTURES/cut/video.mp4\" --masks \"$FIXTURES/cut/masks\" -o cut --length 18");
    assert_summary("cut", "joins", "[]");
    assert_summary("cut", "scale.source", "'none'");
    assert_between(summary_number("cut", "swim.to"), 9.5, 9.9);
    assert_between(summary_number("cut/unjoined/1", "swim.from"), 10, 10.5);
    assert_between(summary_number("cut/unjoined/1", "colonies.listed"), 1, 40);
    assert_follows("cut", "cut", 55, 0.1);
    assert_follows("cut", "cut/unjoined/1", 38, 0.1);
}

static void two_sites_never_join(void **state)
{
    (void)state;
    assert_run(0, "could not be joined", PATH_OF("plain") "\"$FIXTURES/other/video.mp4\"");
    assert_summary("plain", "joins", "[]");
    assert_near(summary_number("plain", "frames.posed_percent"), 50, 2);
}

static void two_files_of_one_site_join(void **state)
{
    (void)state;
    assert_shell("ffmpeg -v error -i \"$FIXTURES/back/video.mp4\" -c copy -t 10 out.mp4;"
                 "ffmpeg -v error -ss 17 -i \"$FIXTURES/back/video.mp4\" -c copy back.mp4;" MAP
                 "out.mp4 back.mp4 -o both --until path");
    assert_summary("both", "joins.0.kind", "'recordings'");
    assert_between(summary_number("both", "frames.posed_percent"), 98, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_covered_lens_leaves_a_gap_in_one_map),
        scratch_test(bare_sand_is_crossed),
        scratch_test(the_way_back_joins_the_way_out),
        scratch_test(unseen_reef_after_a_cut_is_mapped_apart),
        scratch_test(two_sites_never_join),
        scratch_test(two_files_of_one_site_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
