/* A survey that a release wrote on x86-64 Linux must serve every later release, on every system. The right values
 * are that release's own, in the survey (tests/cli/data/README.md). */
#include <math.h>

#include "base/csv.h"
#include "base/file.h"
#include "reefmap.h"
#include "support/scratch.h"

typedef struct {
    const char *name;
    double length, focal;
    int posed, points, colonies; /* after one was deleted by an edit */
    int compared;                /* of those, by that release */
} release;

static void unpack(const release *written, const char *folder)
{
    assert_shell("mkdir %s; tar -C %s -xf \"$SOURCE/tests/cli/data/release-%s.tar.xz\"", folder, folder, written->name);
}

static rm_csv *table(const char *folder, const char *name)
{
    rm_csv *csv = rm_csv_read(RM_PATH(folder, name), "class", &(reefmap_error){0});
    assert_non_null(csv);
    return csv;
}

/* Row by row the classes are those in old/, and the column's values are `ratio` times theirs, within that share. */
static void assert_column(const char *folder, const char *name, const char *column, double ratio, double share)
{
    g_autoptr(rm_csv) old = table("old", name), now = table(folder, name);
    assert_int_equal(rm_csv_rows(now), rm_csv_rows(old));
    for (int row = 0; row < rm_csv_rows(old); row++) {
        assert_string_equal(rm_csv_optional(now, row, "class"), rm_csv_optional(old, row, "class"));
        double expected = ratio * g_ascii_strtod(rm_csv_optional(old, row, column), NULL);
        assert_near(g_ascii_strtod(rm_csv_optional(now, row, column), NULL), expected, share * expected);
    }
}

/* Closes the survey, which is the old one with lengths `ratio` times as long. Sizes are printed to two digits. */
static void assert_whole(const release *written, reefmap_survey *survey, double ratio)
{
    assert_non_null(survey);
    assert_near(reefmap_survey_number(survey, "swim.length_m"), ratio * written->length, 1e-5);
    assert_near(reefmap_survey_number(survey, "frames.posed"), written->posed, 0);
    assert_near(reefmap_survey_number(survey, "lens.focal"), written->focal, 1e-5);
    assert_near(reefmap_survey_number(survey, "surface.points"), written->points, 0);
    assert_near(reefmap_survey_number(survey, "colonies.listed"), written->colonies, 0);
    assert_near(reefmap_survey_number(survey, "edits.deleted"), 1, 0);
    const char *folder = reefmap_survey_folder(survey);
    assert_column(folder, "cover.csv", "percent", 1, 0.01);
    assert_column(folder, "cover.csv", "area_m2", ratio * ratio, 0.01);
    assert_column(folder, "colonies.csv", "diameter_m", ratio, 0.05);
    assert_column(folder, "colonies.csv", "volume_m3", pow(ratio, 3), 0.1);
    assert_column(folder, "colonies.csv", "photo_frame", 1, 0);
    assert_true(scratch_exists(RM_PATH(folder, "report.html")));
    assert_true(scratch_exists(RM_PATH(folder, "layers", "orthomosaic.tif")));
    reefmap_survey_close(survey);
}

static void assert_opens_whole_rescales_and_compares(const release *written)
{
    unpack(written, "old");
    unpack(written, "now");
    reefmap_error error;
    reefmap_options options = reefmap_default_options();
    assert_whole(written, reefmap_update("now", &options.control, &error), 1);
    options.scale.length = 1.5 * written->length;
    assert_whole(written, reefmap_rescale("now", &options.scale, &options.control, &error), 1.5);

    if (!scratch_exists("old/cloud.ply"))
        assert_whole(written, reefmap_update("old", &options.control, &error), 1);
    assert_true(reefmap_compare_series((const char *[]){"old", "now"}, 2, "comparison", NULL, &error));
    g_autoptr(rm_csv) changes = rm_csv_read("comparison/changes.csv", "fate", &error);
    assert_non_null(changes);
    assert_int_equal(rm_csv_rows(changes), written->colonies);
    int same = 0;
    for (int row = 0; row < written->colonies; row++)
        if (g_str_equal(rm_csv_optional(changes, row, "fate"), "same"))
            same++;
        else
            assert_string_equal(rm_csv_optional(changes, row, "fate"), "not compared");
    assert_int_equal(same, written->compared);
}

static void a_survey_of_0_3_serves(void **state)
{
    (void)state;
    assert_opens_whole_rescales_and_compares(&(release){"0.3", 1.4, 230.515714, 41, 102161, 4, 4});
}

/* Its arrays are packed. */
static void a_survey_of_0_4_serves(void **state)
{
    (void)state;
    assert_opens_whole_rescales_and_compares(&(release){"0.4", 0.9, 229.823614, 26, 77745, 5, 4});
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_survey_of_0_3_serves), scratch_test(a_survey_of_0_4_serves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
