#include "base/file.h"
#include "base/json.h"
#include "export/season.h"
#include "export/season_means.h"
#include "export/table.h"
#include "semantics/label_errors.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/showcase.h"

static void export_dive(showcase *s, const char *name)
{
    reefmap_error error = {0};
    g_autofree char *folder = g_strdup(showcase_path(s, name)),
                    *summary = g_build_filename(folder, "summary.json", NULL);
    assert_true(rm_write_products(&s->results, 0, folder, &(rm_job){0}, &error) &&
                rm_json_write(summary, s->summary, &error));
}

/* The second dive has lost its branching coral and has no scale, the third is a model's that cannot give
 * branching coral, the fourth failed, and the fifth is missing. */
static void write_season(showcase *s)
{
    export_dive(s, "north #1");
    for (int i = 0; i < s->reef.surface->count; i++)
        if (s->reef.surface->class_id[i] == BRANCHING)
            s->reef.surface->class_id[i] = SAND;
    showcase_measure(s, false);
    export_dive(s, "north-2");
    s->reef.classes->by_id[BRANCHING].undetectable = true;
    assert_true(rm_label_errors_from_csv(
        s->reef.classes, "name,cover_error,cover_bias,precision,recall,frames\nliving coral,4,0,90,90,20\n", "errors",
        &(reefmap_error){0}));
    json_object_update_new(json_object_get(s->summary, "labels"), rm_label_errors_describe(s->reef.classes));
    showcase_measure(s, true);
    export_dive(s, "south");
    g_autoptr(json_t) verified =
        json_pack("{s[{ss,ss,si,si,si},{ss,ss,si}]}", "rows", "class", "living coral", "level", "total", "percent", 31,
                  "low_percent", 26, "high_percent", 36, "class", "sand", "level", "class", "percent", 60);
    const rm_season_dive dives[] = {{"North <wall>", "2026-03-01", "north #1", NULL, verified,
                                     .unit = {"Park", "ana@reef.example", 2026, 3, 1, .depth = 4.54, .interval = 0.05}},
                                    {"North <wall>", "2026-09-01", "north-2", .unit.interval = 0.5},
                                    {"South", "", "south", .unit.interval = 0.5},
                                    {"=Lagoon", "", "lagoon", "The camera did not move.", .verified = NULL},
                                    {"Pass", "", "pass", .verified = NULL}};
    assert_true(rm_export_season("Spring", dives, G_N_ELEMENTS(dives), s->folder, &(reefmap_error){0}));
}

/* NULL if there is no such row. */
static const char *cell_of(const rm_csv *csv, const char *folder, const char *measure, const char *class,
                           const char *column)
{
    for (int row = 0; row < rm_csv_rows(csv); row++)
        if (g_str_equal(table_text(csv, row, "folder"), folder) &&
            g_str_equal(table_text(csv, row, "measure"), measure) && g_str_equal(table_text(csv, row, "class"), class))
            return table_text(csv, row, column);
    return NULL;
}

static void the_table_tells_none_from_unknown(void **state)
{
    write_season(*state);
    g_autoptr(rm_csv) csv = showcase_table(*state, "season.csv", "site,date,measure,class,value,low,high");
    assert_near(g_ascii_strtod(cell_of(csv, "north #1", "cover_percent", "branching alive", "value"), NULL), 1.18, 0.2);
    assert_string_equal(cell_of(csv, "north #1", "coral_colonies", "", "value"), "3");
    assert_string_equal(cell_of(csv, "north-2", "cover_percent", "branching alive", "value"), "0");
    assert_string_equal(cell_of(csv, "north-2", "colonies", "branching alive", "value"), "0");
    assert_string_equal(cell_of(csv, "north-2", "mapped_area_m2", "", "value"), "");
    assert_null(cell_of(csv, "north-2", "colonies_per_m2", "branching alive", "value"));
    assert_null(cell_of(csv, "north-2", "cover_percent", "seagrass", "value"));
    assert_string_equal(cell_of(csv, "lagoon", "", "", "site"), "=Lagoon");
    assert_shell("grep -q \"'=Lagoon\" '%s'", showcase_path(*state, "season.csv"));
    assert_string_equal(cell_of(csv, "pass", "", "", "status"), "failed");
    assert_string_equal(cell_of(csv, "south", "cover_percent", "branching alive", "value"), "");
    assert_string_equal(cell_of(csv, "south", "colonies", "branching alive", "value"), "");
}

static void the_table_carries_errors_verified_cover_and_cautions(void **state)
{
    write_season(*state);
    g_autoptr(rm_csv) csv = showcase_table(*state, "season.csv", "measure,class,value,label_error,cautions,message");
    assert_string_equal(cell_of(csv, "north #1", "verified_living_coral_percent", "", "high"), "36");
    assert_string_equal(cell_of(csv, "north #1", "verified_cover_percent", "sand", "value"), "60");
    assert_string_equal(cell_of(csv, "north #1", "rugosity", "", "cautions"), "");
    assert_string_equal(cell_of(csv, "north-2", "rugosity", "", "cautions"), "no_scale");
    assert_string_equal(cell_of(csv, "south", "living_coral_percent", "", "label_error"), "4");
    assert_string_equal(cell_of(csv, "south", "living_coral_percent", "", "low"), "0");
    assert_string_equal(cell_of(csv, "south", "bleached_area_percent", "", "value"), "");
    assert_string_equal(cell_of(csv, "south", "rugosity", "", "cautions"),
                        "cover_unverified bleached_withheld dead_withheld");
    assert_says(cell_of(csv, "south", "caution", "bleached_withheld", "message"), "has not been measured");
    assert_string_equal(cell_of(csv, "lagoon", "", "", "message"), "The camera did not move.");
}

static double number_of(const rm_csv *csv, const char *measure, const char *class, const char *column)
{
    return g_ascii_strtod(cell_of(csv, "south", measure, class, column), NULL);
}

static void counts_and_densities_keep_their_intervals(void **state)
{
    write_season(*state);
    g_autoptr(rm_csv) csv = showcase_table(*state, "season.csv", "value,low,high"),
                      totals = showcase_table(*state, "south/tables/totals.csv", "coral_colonies_high"),
                      census = showcase_table(*state, "south/tables/census.csv", "colonies_high");
    double count = table_number(totals, 0, "coral_colonies"), high = table_number(totals, 0, "coral_colonies_high");
    assert_between(high, count + 1, INFINITY);
    assert_near(number_of(csv, "coral_colonies", "", "high"), high, 0);
    assert_near(number_of(csv, "coral_colonies_per_m2", "", "high"),
                table_number(totals, 0, "coral_colonies_per_m2") * high / count, 1e-6);
    assert_near(number_of(csv, "colonies", table_text(census, 0, "class"), "high"),
                table_number(census, 0, "colonies_high"), 0);
}

static void a_sites_count_has_the_margins_of_its_dives(void **state)
{
    (void)state;
    g_autoptr(json_t) season = json_pack("{s[]}", "rows");
    for (int count = 20; count <= 40; count += 10)
        rm_table_add(season, json_pack("{ss,ss,si,si,si}", "site", "A", "measure", "coral_colonies", "value", count,
                                       "low", count - 3, "high", 2 * count));
    g_autoptr(json_t) means = rm_season_means(season, NULL, 0);
    assert_near(rm_json_number_at(means, "rows.0.low"), 30 - hypot(4.303 * 10 / sqrt(3), 3), 1e-6);
    assert_near(rm_json_number_at(means, "rows.0.high"), 30 + hypot(4.303 * 10 / sqrt(3), 30), 1e-6);
}

static void a_sites_mean_has_the_error_of_its_dives_and_of_the_model(void **state)
{
    (void)state;
    g_autoptr(json_t) season = json_pack("{s[]}", "rows");
    const char *const sites[] = {"A", "B", "a", "A", "A"};
    const double values[] = {20, 7, 30, 40, NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(sites); i++)
        rm_table_add(season, json_pack("{ss,ss,so,si}", "site", sites[i], "measure", "living_coral_percent", "value",
                                       rm_json_number(values[i]), "label_error", 4));
    g_autoptr(json_t) means = rm_season_means(season, NULL, 0);
    assert_near(rm_json_number_at(means, "rows.0.dives"), 3, 0);
    assert_near(rm_json_number_at(means, "rows.0.mean"), 30, 1e-6);
    assert_near(rm_json_number_at(means, "rows.0.se"), 10 / sqrt(3), 1e-6);
    assert_near(rm_json_number_at(means, "rows.0.high"), 30 + hypot(4.303 * 10 / sqrt(3), 1.96 * 4), 1e-6);
    assert_near(rm_json_number_at(means, "rows.1.mean"), 7, 0);
    assert_true(json_is_null(rm_json_at(means, "rows.1.se")) && json_is_null(rm_json_at(means, "rows.1.low")));

    json_object_update_new(rm_json_at(season, "rows.0"),
                           json_pack("{ss,sn}", "cautions", "label_error_unmeasured", "label_error"));
    g_autoptr(json_t) unmeasured = rm_season_means(season, NULL, 0);
    assert_true(json_is_number(rm_json_at(unmeasured, "rows.0.se")) &&
                json_is_null(rm_json_at(unmeasured, "rows.0.high")));

    json_object_set_new(rm_json_at(season, "rows.0"), "value", json_integer(0));
    g_autoptr(json_t) absent_once = rm_season_means(season, NULL, 0);
    assert_true(json_is_number(rm_json_at(absent_once, "rows.0.high")));
}

static void a_sites_visits_are_not_pooled_and_a_southern_summer_is(void **state)
{
    (void)state;
    const rm_season_dive dives[] = {{"A", .folder = "later", .unit = {.year = 2031, .month = 8, .day = 20}},
                                    {"A", .folder = "december", .unit = {.year = 2030, .month = 12, .day = 28}},
                                    {"a", .folder = "march", .unit = {.year = 2031, .month = 3, .day = 4}}};
    const int values[] = {10, 40, 50};
    g_autoptr(json_t) season = json_pack("{s[]}", "rows");
    for (size_t i = 0; i < G_N_ELEMENTS(dives); i++)
        rm_table_add(season, json_pack("{ss,ss,ss,si}", "site", dives[i].site, "folder", dives[i].folder, "measure",
                                       "living_coral_percent", "value", values[i]));
    g_autoptr(json_t) means = rm_season_means(season, dives, G_N_ELEMENTS(dives));
    assert_near(rm_json_number_at(means, "rows.0.mean"), 10, 1e-6);
    assert_near(rm_json_number_at(means, "rows.0.visit"), 2, 0);
    assert_near(rm_json_number_at(means, "rows.1.mean"), 45, 1e-6);
    assert_near(rm_json_number_at(means, "rows.1.visit"), 1, 0);
}

static void dates_that_can_be_read_two_ways_keep_their_years_apart(void **state)
{
    (void)state;
    const char *const lists[][3] = {{"5/12/2031", "5/3/2031", "5/1/2032"}, {"3/12/2030", "2/1/2031", "3/12/2031"}};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++) {
        rm_season_dive dives[4] = {[3] = {"B", k ? "28/12/2030" : "", "b"}};
        g_autoptr(json_t) season = json_pack("{s[]}", "rows");
        for (int i = 0; i < 3; i++) {
            dives[i] = (rm_season_dive){"A", lists[k][i], .folder = lists[k][i]};
            rm_table_add(season, json_pack("{ss,ss,ss,si}", "site", "A", "folder", dives[i].folder, "measure",
                                           "living_coral_percent", "value", 10 * i));
        }
        g_autoptr(json_t) means = rm_season_means(season, dives, 4);
        assert_near(rm_json_number_at(means, "rows.0.mean"), 5, 1e-6);
        assert_near(rm_json_number_at(means, "rows.1.visit"), 2, 0);
    }
}

static void mermaid_gets_the_class_at_each_point_of_the_line(void **state)
{
    showcase *s = *state;
    write_season(s);
    g_autoptr(rm_csv) line = showcase_table(s, "north #1/tables/intercepts.csv", "along_m,x,y,class"),
                      pit = showcase_table(s, "mermaid_pit.csv", "Site *,Management *,Depth *,Benthic attribute *");
    int points = 0;
    for (int row = 0; row < rm_csv_rows(line); row++) {
        int id = rm_classes_find(s->reef.classes, table_text(line, row, "class"));
        if (!id)
            continue;
        assert_string_equal(table_text(pit, points, "Benthic attribute *"), s->reef.classes->by_id[id].mermaid);
        assert_near(g_ascii_strtod(table_text(pit, points, "Observation interval *"), NULL), 0.05 * (points + 1), 1e-9);
        points++;
    }
    assert_true(points > 0.9 * rm_csv_rows(line) && points > 50);
    assert_near(g_ascii_strtod(table_text(pit, 0, "Transect length surveyed *"), NULL), 0.05 * points, 0.051);
    assert_string_equal(table_text(pit, 0, "Depth *"), "4.5");
    assert_string_equal(table_text(pit, 0, "Sample date: Month *"), "3");
    assert_string_equal(table_text(pit, points, "Site *"), "South");
}

static void the_index_lists_failures_and_leads_to_the_reports(void **state)
{
    showcase *s = *state;
    write_season(s);
    showcase_browse(s, "index.html");
    assert_shows(s->browser, ".headline", "3 of 5 dives mapped");
    assert_shows(s->browser, "#trouble", "The camera did not move.");
    assert_shows(s->browser, "#trouble", "There is no scale");
    assert_shows(s->browser, "#trouble", "summary.json");
    assert_shows(s->browser, "#dives", "31.0 (26–36)");
    assert_shows(s->browser, "#sites", "±");
    assert_shows(s->browser, "#mermaid", "want of a scale");
    assert_shows(s->browser, ".chart", "North <wall>, 2026-03-01");
    g_autofree char *path = g_filename_from_uri(browser_text(s->browser, "$('#dives a').href"), NULL, NULL);
    assert_string_equal(path, showcase_path(s, "north #1/report.html"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        showcase_test(the_table_tells_none_from_unknown),
        showcase_test(the_table_carries_errors_verified_cover_and_cautions),
        showcase_test(counts_and_densities_keep_their_intervals),
        cmocka_unit_test(a_sites_count_has_the_margins_of_its_dives),
        cmocka_unit_test(a_sites_mean_has_the_error_of_its_dives_and_of_the_model),
        cmocka_unit_test(a_sites_visits_are_not_pooled_and_a_southern_summer_is),
        cmocka_unit_test(dates_that_can_be_read_two_ways_keep_their_years_apart),
        showcase_test(mermaid_gets_the_class_at_each_point_of_the_line),
        showcase_test(the_index_lists_failures_and_leads_to_the_reports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
