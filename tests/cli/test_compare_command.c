/* Surveys of one unchanged reef through `reefmap compare`. The first test makes the surveys that the others reuse. */
#include "base/csv.h"
#include "command.h"

static bool has_figures(const char *path, const char *column)
{
    g_autoptr(rm_csv) csv = rm_csv_read(path, column, &(reefmap_error){0});
    assert_non_null(csv);
    for (int row = 0; row < rm_csv_rows(csv); row++)
        if (*rm_csv_text(csv, row, rm_csv_column(csv, column)))
            return true;
    return false;
}

/* At least so many rows of changes.csv are the same, and none changed. */
static void assert_unchanged(const char *comparison, int same)
{
    assert_shell("cd %s; test $(grep -c ^same, changes.csv) -ge %d;"
                 "test $(grep -c -v -e ^same, -e '^not compared,' changes.csv) = 1",
                 comparison, same);
}

static void a_survey_is_the_same_as_itself_at_another_scale(void **state)
{
    (void)state;
    assert_shell(MAP "dive/video.mp4 --masks dive/masks -o whole --length 3;"
                     "cp -r whole later; reefmap scale later --length 3.6; rm -r later/reefmap-work");
    assert_run(0, "scales differ", "reefmap compare whole later");
    assert_shell("cd later/comparison; test -s report.html -a -s height_change.tif -a -s colony_history.csv");
    assert_unchanged("later/comparison", 4);
}

static void harder_compression_changes_no_colony(void **state)
{
    (void)state;
    assert_shell("ffmpeg -v error -i dive/video.mp4 -an -preset veryfast -crf 32 poor.mp4;" MAP
                 "poor.mp4 --masks dive/masks -o poor --length 3; reefmap compare whole poor");
    assert_unchanged("poor/comparison", 2);
}

static void a_survey_by_the_first_release_compares(void **state)
{
    (void)state;
    assert_shell("mkdir old; tar -C old -xf \"$SOURCE/tests/cli/data/survey-v1-cropped.tar.xz\";"
                 "reefmap compare old whole -o forwards; reefmap compare whole old -o backwards");
    assert_shell("test $(grep -c classes_differ forwards/comparison.json) = 0");
    assert_unchanged("forwards", 3);
    assert_unchanged("backwards", 3);
    assert_shell("grep -q 'Map the older dive again' forwards/comparison.json; reefmap compare old old -o alike;"
                 "test $(cat alike/comparison.json poor/comparison/comparison.json | grep -c earlier_release) = 0");
    assert_false(has_figures("forwards/changes.csv", "first_volume_m3"));
    assert_true(has_figures("forwards/changes.csv", "second_volume_m3"));
    assert_false(has_figures("backwards/changes.csv", "second_volume_m3"));
    assert_true(has_figures("alike/changes.csv", "first_volume_m3"));
}

static void withheld_labels_give_a_note_and_no_live_area(void **state)
{
    (void)state;
    assert_shell("cp -r whole untold; printf 'name,cover_error,cover_bias,precision,recall,frames\\n"
                 "living coral,5,0,80,80,100\\n' >untold/tables/label_errors.csv; reefmap compare untold untold;"
                 "grep -q dead_withheld untold/comparison/comparison.json;"
                 "grep -q bleached_withheld untold/comparison/comparison.json;"
                 "test $(grep -c _withheld poor/comparison/comparison.json) = 0");
    assert_false(has_figures("untold/comparison/colony_history.csv", "live_area_m2"));
    assert_true(has_figures("poor/comparison/colony_history.csv", "live_area_m2"));
}

static void an_unmeasured_model_of_an_earlier_release_tells_no_states(void **state)
{
    (void)state;
    assert_shell("cp -r whole modelled; cd modelled;"
                 "sed -i 's/\"name\": *\"masks\"/\"name\": \"coralscapes\"/' summary.json reconstruction/*.json;"
                 "reefmap compare . . -o ../by-model; grep -q bleached_withheld ../by-model/comparison.json");
    assert_true(has_figures("modelled/tables/totals.csv", "bleached_area_percent"));
    assert_shell("reefmap update modelled");
    assert_false(has_figures("modelled/tables/totals.csv", "bleached_area_percent"));
}

static void a_poor_picture_gives_no_growth_in_volume(void **state)
{
    (void)state;
    assert_shell("cp -r whole blurred; \"$PYTHON\" -c \"import json; s = json.load(open('whole/summary.json'));"
                 "json.dump(s | dict(note_codes=['picture_too_poor']), open('blurred/summary.json', 'w'))\";"
                 "reefmap compare blurred whole -o from-blurred; reefmap compare whole blurred -o to-blurred;"
                 "grep -q picture_too_poor to-blurred/comparison.json");
    assert_true(has_figures("later/comparison/changes.csv", "growth_percent"));
    assert_false(has_figures("from-blurred/changes.csv", "growth_percent"));
    assert_false(has_figures("to-blurred/changes.csv", "growth_percent"));
}

static void another_survey_leaves_the_earlier_rows_alone_on_any_number_of_threads(void **state)
{
    (void)state;
    assert_shell("reefmap compare whole poor later -o three --threads 1; reefmap compare whole poor later -o again "
                 "--threads 3; diff -r three again; grep -q '^1,3,later,' three/colony_history.csv;"
                 "grep -v '^[0-9]*,3,' three/colony_history.csv | diff - poor/comparison/colony_history.csv");
    assert_shell("reefmap compare whole poor -o three; test ! -e three/height_change_1_2.tif");
}

static void what_cannot_be_compared_is_named(void **state)
{
    (void)state;
    assert_run(2, "two surveys' folders or more", "reefmap compare whole");
    assert_run(2, "from 2 to 200", "reefmap compare $(yes whole | head -201)");
    assert_run(2, "another command's results", "reefmap compare whole later -o later");
    assert_run(2, "no finished survey", "reefmap compare whole later dive");
    assert_run(2, "colonies.csv", "sed -i '$d' later/colonies.csv; reefmap compare whole later");
    assert_run(2, "cloud.ply", "truncate -s -1 later/cloud.ply; reefmap compare whole later");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_survey_is_the_same_as_itself_at_another_scale),
        cmocka_unit_test(harder_compression_changes_no_colony),
        cmocka_unit_test(a_survey_by_the_first_release_compares),
        cmocka_unit_test(withheld_labels_give_a_note_and_no_live_area),
        cmocka_unit_test(an_unmeasured_model_of_an_earlier_release_tells_no_states),
        cmocka_unit_test(a_poor_picture_gives_no_growth_in_volume),
        cmocka_unit_test(another_survey_leaves_the_earlier_rows_alone_on_any_number_of_threads),
        cmocka_unit_test(what_cannot_be_compared_is_named),
    };
    return cmocka_run_group_tests(tests, enter_with_dive, scratch_leave);
}
