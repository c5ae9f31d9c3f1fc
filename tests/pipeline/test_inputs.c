#include "base/date.h"
#include "camera/lens_file.h"
#include "pipeline/dive_list.h"
#include "support/scratch.h"
#include "system/names.h"

static void lenses_read_alike_from_every_source(void **state)
{
    (void)state;
    reefmap_error error;
    rm_lens profile, colmap, saved;
    scratch_write("cameras.txt",
                  "\xef\xbb\xbf# Camera list\r\n\r\n 1\tradial 1920 1080  1243.63 960 540 0.3622 0.2477\r\n");
    assert_true(rm_lens_file_read("GoPro-HERO10-linear", &profile, &error) &&
                rm_lens_file_read("cameras.txt", &colmap, &error));
    g_autoptr(json_t) json = rm_lens_to_json(&colmap);
    assert_true(rm_json_write("lens.json", json, &error) && rm_lens_file_read("lens.json", &saved, &error));
    g_autoptr(json_t) of_profile = rm_lens_to_json(&profile), of_saved = rm_lens_to_json(&saved);
    assert_true(json_equal(json, of_profile) && json_equal(json, of_saved));

    assert_true(rm_lens_fit_frames("x", 960, 540, &saved, &error));
    assert_near(saved.cx, 479.5, 1e-9);
    assert_false(rm_lens_fit_frames("x", 960, 720, &saved, &error));
    assert_says(error.message, "another shape");
}

static void a_bad_lens_gets_its_cause(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"1 PINHOLE 640 480 500 500 320 240\n2 PINHOLE 640 480 500 500 320 240", "2 lines"},
        {"1 FOV 640 480 500 500 320 240 0.9", "not a camera that reefmap reads"},
        {"1 SIMPLE_PINHOLE 640 480 500,5 320 240", "\"500,5\" is not a number"},
        {"1 SIMPLE_PINHOLE 640 480 2.9 320 240", "no real lens"},
        {"1 SIMPLE_PINHOLE 1e99 480 500 320 240", "width and height"},
        {"1 OPENCV 640 480 500 500 320 240 0 0 0.05 0", "last two terms"},
        {"{\"format\": \"reefmap lens\", \"version\": 2}", "version 2"},
        {"{\"format\": \"reefmap lens\", \"version\": 1, \"model\": \"radial\", \"focal\": \"5\"}", "for \"focal\""},
        {"{\"focal\": 5}", "not a lens file"},
        {"{\n,", "line 2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reefmap_error error;
        rm_lens lens;
        scratch_write("lens", cases[i][0]);
        assert_false(rm_lens_file_read("lens", &lens, &error));
        assert_says(error.message, cases[i][1]);
    }
}

static void assert_files(const rm_dive *dive, const char *names)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (const char *const *path = dive->options.footage.paths; *path; path++)
        g_string_append_printf(found, "%s|", strstr(*path, "trip[1]" G_DIR_SEPARATOR_S) + strlen("trip[1]/"));
    assert_string_equal(rm_path_with_slashes(found->str), names);
}

static void a_dive_list_becomes_options(void **state)
{
    (void)state;
    assert_shell("mkdir -p 'trip[1]/day 1'; cd 'trip[1]'; touch a.mp4 b.mp4 'day 1/GX0'{1,2}0007.MP4");
    scratch_write("trip[1]/dives.csv", "Site,Date,Files,Length (m),Trim,altitude\n"
                                       "../Re\xcc\x81"
                                       "cif\xc2\xa0<N>,2031-05-02,day 1/GX*0007.MP4,50,0:45-9:30,\n"
                                       "=A,,a.mp4 b.mp4,NA,-,2\n"
                                       "a,,day 1\\GX010007.MP4; gone.mp4,,12.5 -,\n");
    reefmap_error error;
    reefmap_options common = reefmap_default_options();
    common.scale.length = 25;
    rm_dive_list list;
    assert_true(rm_dive_list_read(&list, "trip[1]/dives.csv", &common, &error));
    const rm_dive *dives = (const rm_dive *)list.dives->data;
    assert_string_equal(dives[0].folder, "r\xc3\xa9"
                                         "cif-n_2031-05-02");
    assert_string_equal(dives[0].site, "../R\xc3\xa9"
                                       "cif <N>");
    assert_string_equal(dives[1].folder, "a_undated");
    assert_string_equal(dives[2].folder, "a_undated_2");
    assert_files(&dives[0], "day 1/GX010007.MP4|day 1/GX020007.MP4|");
    assert_files(&dives[1], "a.mp4|b.mp4|");
    assert_files(&dives[2], "day 1/GX010007.MP4|gone.mp4|");
    assert_true(dives[0].options.scale.length == 50 && dives[0].options.footage.from == 45 &&
                dives[0].options.footage.to == 570);
    assert_true(isnan(dives[1].options.scale.length) && dives[1].options.scale.altitude == 2);
    assert_true(dives[2].options.scale.length == 25 && dives[2].options.footage.from == 12.5 &&
                isnan(dives[2].options.footage.to));
    rm_dive_list_clear(&list);
}

static void a_bad_row_is_named_before_any_work(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"A,a.mp4,fifty,", "line 2: \"length\" is \"fifty\""},
                                    {"A,a.mp4,50,30", "two times"},
                                    {"A,a.mp4,50,9:30-0:45", "line 2: --from must come before"},
                                    {"A,,50,", "No footage"},
                                    {",a.mp4,50,", "\"site\" is empty"},
                                    {"", "lists 0 dives"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("site,files,length,trim\n", cases[i][0], NULL);
        scratch_write("dives.csv", text);
        reefmap_error error;
        reefmap_options common = reefmap_default_options();
        rm_dive_list list;
        assert_false(rm_dive_list_read(&list, "dives.csv", &common, &error));
        assert_says(error.message, cases[i][1]);
        rm_dive_list_clear(&list);
    }
}

static void a_scale_under_another_heading_is_not_passed_over(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"Length (ft),notes", "\"Length (ft)\" would be passed over"},
                                    {"notes,tape_length", "Head it \"length\""},
                                    {"length,Altitude cm", "Head it \"altitude\""},
                                    {"length,length", "two columns"},
                                    {"Length (metres),video length", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("site,files,", cases[i][0], "\nA,a.mp4,50,3", NULL);
        scratch_write("dives.csv", text);
        reefmap_error error;
        reefmap_options common = reefmap_default_options();
        rm_dive_list list;
        assert_int_equal(rm_dive_list_read(&list, "dives.csv", &common, &error), !cases[i][1]);
        if (cases[i][1])
            assert_says(error.message, cases[i][1]);
        else
            assert_near(g_array_index(list.dives, rm_dive, 0).options.scale.length, 50, 0);
        rm_dive_list_clear(&list);
    }
}

static void a_date_is_read_only_if_it_has_one_meaning(void **state)
{
    (void)state;
    GDate date;
    const char *const second_of_may[] = {"2031-05-02", "2031/5/2",         "20310502",   "2 May 2031", "May 2, 2031",
                                         "02-MAY-31",  "2031-05-02 09:30", "02/05/2031", "5/2/31"};
    for (size_t i = 0; i < G_N_ELEMENTS(second_of_may); i++) {
        assert_true(rm_date_read(second_of_may[i], "a_2031-05-02", &date));
        assert_true(g_date_get_year(&date) == 2031 && g_date_get_month(&date) == 5 && g_date_get_day(&date) == 2);
    }
    assert_true(rm_date_read("5/13/2031", "", &date) && g_date_get_day(&date) == 13);
    const char *const unclear[] = {"02/05/2031", "", "spring", "2031-02-30", "47970", "2 Foo 2031", "999-1-1"};
    for (size_t i = 0; i < G_N_ELEMENTS(unclear); i++)
        assert_false(rm_date_read(unclear[i], "", &date));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(lenses_read_alike_from_every_source),
        scratch_test(a_bad_lens_gets_its_cause),
        scratch_test(a_dive_list_becomes_options),
        cmocka_unit_test(a_date_is_read_only_if_it_has_one_meaning),
        scratch_test(a_bad_row_is_named_before_any_work),
        scratch_test(a_scale_under_another_heading_is_not_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
