#include "base/random.h"
#include "semantics/label_errors.h"
#include "support/check.h"
#include "support/cover_rows.h"
#include "support/garden.h"

static void tape_and_unlabelled_area_stay_out_of_the_percents(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &(reefmap_error){0});
    rm_class_areas sections[] = {{[SAND] = 5, [MASSIVE] = 1, [TAPE] = 1},
                                 {[BRANCHING] = 2, [MASSIVE_BLEACHED] = 1, [ROCK] = 1},
                                 {[RM_UNLABELLED] = 4}};
    rm_cover cover = rm_cover_tabulate(sections, 3, classes);
    assert_near(cover.mapped_area, 15, 1e-9);
    assert_near(cover.unlabelled_area, 4, 1e-9);
    assert_near(cover.excluded_area, 1, 1e-9);
    assert_int_equal(cover.by_class.count, 5);
    assert_string_equal(cover.by_class.rows[0].name, "sand");
    assert_near(cover.by_class.rows[0].percent, 50, 1e-9);
    assert_true(isnan(cover.by_class.rows[0].low));
    assert_near(row_named(&cover.by_group, "coral alive")->percent, 30, 1e-9);
    const rm_cover_row *hard = row_named(&cover.by_mermaid, "Hard coral");
    assert_near(hard->percent, 40, 1e-9);
    assert_near(hard->by_section[1], 75, 1e-9);
    assert_true(isnan(hard->by_section[2]));
    assert_near(cover.bleached_percent, 25, 1e-9);
    rm_cover_clear(&cover);
}

/* The share of transects whose interval holds the true 30%, when neighbouring sections have this correlation. */
static double share_held(int count, double correlation)
{
    enum { TRIALS = 300 };
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &(reefmap_error){0});
    rm_random random = {1};
    int held = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autofree rm_class_areas *sections = g_new0(rm_class_areas, count);
        double patch = 0;
        for (int k = 0; k < count; k++) {
            patch = correlation * patch + (k ? sqrt(1 - correlation * correlation) : 1) * rm_random_normal(&random);
            sections[k][MASSIVE] = 30 + 6 * patch;
            sections[k][SAND] = 100 - sections[k][MASSIVE];
        }
        rm_cover cover = rm_cover_tabulate(sections, count, classes);
        held += cover.by_class.rows[1].low < 30 && 30 < cover.by_class.rows[1].high;
        rm_cover_clear(&cover);
    }
    return (double)held / TRIALS;
}

static void the_interval_holds_the_truth_nineteen_times_in_twenty(void **state)
{
    (void)state;
    assert_between(share_held(8, 0), 0.91, 0.98);
}

/* Taken as independent, these sections would hold it two times in three. */
static void the_interval_allows_for_patches_longer_than_a_section(void **state)
{
    (void)state;
    assert_between(share_held(25, 0.6), 0.87, 0.98);
}

static const garden_body HEADS[] = {
    {MASSIVE, {1, 0, 0}, {0.3, 0.3, 0.25}, false, 0}, {MEANDERING, {3, 0.7, 0}, {0.2, 0.2, 0.2}, false, 0}, {0}};

static void cover_is_area_from_above_with_the_hidden_sides(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&(garden_plan){HEADS, .length = 4, .slope = 0.1, .one_side = true});
    g_autoptr(rm_ecology) ecology = garden_measure(&g, (rm_ecology_options){0});
    assert_near(ecology->cover.mapped_area, 8, 0.05);
    assert_near(row_named(&ecology->cover.by_class, "massive/meandering alive")->percent, 100 * M_PI * 0.09 / 8, 0.15);
    assert_between(ecology->cover.filled_area, 0.01, 0.1);
    assert_int_equal(ecology->section_count, 2);
    assert_int_equal(ecology->sections[1].colony_count, 1);
    assert_near(ecology->relief.height_range, 0.5, 0.02);
    assert_near(ecology->census.corals.density, 2.0 / 8, 0.01);
}

static void a_belt_limits_every_figure(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&(garden_plan){HEADS, .length = 4});
    g_autoptr(rm_ecology) ecology = garden_measure(&g, (rm_ecology_options){.belt = 0.8});
    assert_near(ecology->cover.mapped_area, 3.2, 0.06);
    assert_int_equal(ecology->cover.by_class.count, 2);
    assert_int_equal(ecology->colony_count, 1);
    assert_int_equal(ecology->outside, 1);
    assert_near(ecology->sections[1].relief.rugosity, 1, 1e-3);
    assert_near(ecology->sections[1].relief.height_range, 0, 1e-3);
}

static void a_belt_follows_the_tape_and_not_the_diver(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&(garden_plan){HEADS, .length = 4});
    for (int i = 0; i < g.surface->count; i++)
        if (fabs(g.surface->position[i].y - 0.2 * g.surface->position[i].x) < 0.01 && g.surface->class_id[i] == SAND)
            g.surface->class_id[i] = TAPE;
    g_autoptr(rm_ecology) ecology = garden_measure(&g, (rm_ecology_options){.belt = 0.3});
    assert_int_equal(ecology->colony_count, 1);
    assert_int_equal(ecology->colonies[0].class_id, MEANDERING);
    assert_near(ecology->colonies[0].along, (3 + 0.7 * 0.2) / hypot(1, 0.2), 0.05);
}

static void a_models_count_allows_for_what_its_labels_miss_until_it_is_reviewed(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &(reefmap_error){0});
    assert_true(rm_label_errors_from_csv(
        classes, "name,cover_error,cover_bias,precision,recall,frames\nliving coral,4,0,75,80,20\n", "errors",
        &(reefmap_error){0}));
    rm_colony colonies[10];
    for (int i = 0; i < 10; i++)
        colonies[i] = (rm_colony){.class_id = MASSIVE, .diameter.value = 0.3, .confirmed = i < 2};
    rm_census census = rm_census_take(colonies, 10, classes, (rm_census_area){.area = 6});
    assert_int_equal(census.corals.count_low, 8);
    assert_int_equal(census.corals.count_high, 20);
    rm_census_clear(&census);
    classes->error_count = 0; /* as for a detector, or for masks */
    for (int by_model = 0; by_model <= 1; by_model++) {
        census = rm_census_take(colonies, 10, classes, (rm_census_area){.area = 6, .by_model = by_model});
        assert_int_equal(census.corals.count_high, by_model ? 20 : 10);
        rm_census_clear(&census);
    }
}

static void the_census_bins_sizes_and_bleaching_and_leaves_sponges_out(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &(reefmap_error){0});
    const rm_colony colonies[] = {
        {.class_id = MASSIVE, .diameter.value = 0.1, .volume.value = 1, .bleached_share = 0.02},
        {.class_id = MASSIVE, .diameter.value = 1, .volume.value = NAN, .bleached_share = 0.3},
        {.class_id = BRANCHING, .diameter.value = 10, .volume.value = 2, .dead_share = 1},
        {.class_id = SPONGE, .diameter.value = 0.07, .bleached_share = NAN}};
    rm_census census = rm_census_take(colonies, 4, classes, (rm_census_area){.area = 6});
    assert_int_equal(census.class_count, 3);
    assert_near(census.by_class[0].median_diameter, 0.55, 1e-6);
    assert_int_equal(census.corals.count, 3);
    assert_near(census.corals.density, 0.5, 1e-9);
    assert_near(census.corals.mean_log_diameter, 0, 1e-9);
    assert_near(census.corals.sd_log_diameter, 1, 1e-9);
    assert_memory_equal(census.corals.sizes, ((int[]){0, 0, 1, 0, 0, 1, 1}), sizeof census.corals.sizes);
    assert_near(census.corals.volume, 3, 1e-9);
    assert_memory_equal(census.bleached, ((int[]){1, 0, 1, 0, 0, 1}), sizeof census.bleached);
    assert_near(census.bleached_percent, 200.0 / 3, 1e-9);
    rm_census_clear(&census);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tape_and_unlabelled_area_stay_out_of_the_percents),
        cmocka_unit_test(the_interval_holds_the_truth_nineteen_times_in_twenty),
        cmocka_unit_test(the_interval_allows_for_patches_longer_than_a_section),
        cmocka_unit_test(cover_is_area_from_above_with_the_hidden_sides),
        cmocka_unit_test(a_belt_limits_every_figure),
        cmocka_unit_test(a_belt_follows_the_tape_and_not_the_diver),
        cmocka_unit_test(a_models_count_allows_for_what_its_labels_miss_until_it_is_reviewed),
        cmocka_unit_test(the_census_bins_sizes_and_bleaching_and_leaves_sponges_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
