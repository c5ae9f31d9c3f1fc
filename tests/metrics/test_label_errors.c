#include <math.h>

#include "metrics/cover.h"
#include "semantics/label_errors.h"
#include "support/cover_rows.h"
#include "support/scratch.h"

enum { OTHER = 6, SAND = 5, BLEACHED = 16, MASSIVE = 17, BRANCHING = 22, DEAD = 23, POCILLOPORA = 31 };

static const char ERRORS[] = "name,cover_error,cover_bias,precision,recall,frames\n"
                             "sand,3,0.2,95,95,18\n"
                             "other animal,0.1,0,,0,2\n"
                             "other coral alive,0.5,0,90,90,9\n"
                             "other coral bleached,0.25,0,,,0\n"
                             "branching alive,1,-0.5,50,40,12\n"
                             "background,2,0,99,99,20\n"
                             "other animal,0.7,0,30,20,8\n"
                             "coral bleached,2,-0.4,60,30,3\n"
                             "coral dead,4,-1,75,70,17\n"
                             "living coral,4,-0.5,90,90,24\n";

static rm_classes *measured_classes(void)
{
    reefmap_error error;
    rm_classes *classes = rm_classes_open("coralscapes", &error);
    assert_true(rm_label_errors_from_csv(classes, ERRORS, "errors", &error));
    return classes;
}

static rm_cover cover_of(const rm_classes *classes, int count, double patchiness)
{
    g_autofree rm_class_areas *sections = g_new0(rm_class_areas, count);
    for (int k = 0; k < count; k++) {
        double swing = k % 2 ? patchiness : -patchiness;
        memcpy(
            sections[k],
            (rm_class_areas){
                [SAND] = 60 - swing, [MASSIVE] = 12 + swing, [BRANCHING] = 20, [OTHER] = 2, [BLEACHED] = 2, [DEAD] = 4},
            sizeof(rm_class_areas));
    }
    return rm_cover_tabulate(sections, count, classes);
}

static void the_error_does_not_shrink_with_the_length_of_the_dive(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = measured_classes();
    for (int count = 1; count <= 100; count *= 10) {
        rm_cover cover = cover_of(classes, count, 0);
        assert_near(cover.living_coral.percent, 36, 1e-9);
        assert_near(cover.living_coral.label_error, 4, 0);
        assert_near(cover.living_coral.low, 36 - 1.96 * 4, 1e-4);
        assert_near(cover.living_coral.high, 36 + 1.96 * 4, 1e-4);
        rm_cover_clear(&cover);
    }
}

static void the_interval_adds_the_error_to_the_patchiness(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = measured_classes();
    rm_cover with = cover_of(classes, 6, 10);
    classes->error_count = 0;
    rm_cover without = cover_of(classes, 6, 10);
    assert_true(isnan(without.living_coral.label_error));
    assert_between(without.living_coral.high, 40, 46.1);
    assert_near(with.living_coral.high - 36, hypot(without.living_coral.high - 36, 1.96 * 4), 1e-6);
    assert_near(without.bleached_percent, 100.0 * 2 / 36, 1e-9);
    rm_cover_clear(&with);
    rm_cover_clear(&without);
}

static void common_classes_and_unmeasured_sums_get_wider_margins(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = measured_classes();
    rm_cover cover = cover_of(classes, 1, 0);
    const rm_cover_row *branching = row_named(&cover.by_class, "branching alive");
    assert_near(branching->low, 20 * 0.5, 1e-9);
    assert_near(branching->high, 20 / 0.4, 1e-9);
    assert_int_equal(cover.by_growth_form.count, 3);
    assert_near(row_named(&cover.by_growth_form, "living massive coral")->percent, 12 + 2, 1e-9);
    /* Living coral, less the two classes that may be soft. */
    assert_near(row_named(&cover.by_mermaid, "Hard coral")->label_error, 4 + 0.5 + 0.25, 1e-9);
    const rm_cover_row *unmeasured = row_named(&cover.by_class, "massive/meandering alive");
    assert_true(isnan(unmeasured->label_error) && isnan(unmeasured->low) && isnan(unmeasured->high));
    rm_cover_clear(&cover);
}

static void a_state_that_the_model_misses_is_withheld_with_the_reason(void **state)
{
    (void)state;
    g_autofree rm_classes *classes = measured_classes();
    rm_cover cover = cover_of(classes, 1, 0);
    assert_true(isnan(cover.bleached_percent));
    assert_near(cover.dead_percent, 10, 1e-9);
    rm_cover_clear(&cover);
    bool known[RM_STATE_DEAD + 1];
    rm_labels_states_of_colony(classes, MASSIVE, known);
    assert_true(known[RM_STATE_DEAD] && !known[RM_STATE_BLEACHED] && !known[RM_STATE_ALIVE]);
    g_autoptr(json_t) description = rm_label_errors_describe(classes);
    assert_says(json_string_value(rm_json_at(description, "withheld.bleached")), "found 30% of the bleached coral");
    assert_null(rm_json_at(description, "withheld.dead"));
}

static void what_the_model_cannot_give_is_unknown_and_not_zero(void **state)
{
    (void)state;
    reefmap_error error;
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &error);
    rm_classes_set_detectable(classes, (bool[RM_CLASS_IDS]){[SAND] = true, [POCILLOPORA] = true, [BLEACHED] = true});
    bool known[RM_STATE_DEAD + 1];
    rm_labels_states_of_colony(classes, POCILLOPORA, known);
    assert_false(known[RM_STATE_ALIVE] || known[RM_STATE_BLEACHED] || known[RM_STATE_DEAD]);
    rm_cover cover = rm_cover_tabulate(&(rm_class_areas){[SAND] = 9, [POCILLOPORA] = 1}, 1, classes);
    assert_true(isnan(cover.dead_percent));
    rm_cover_clear(&cover);
    rm_classes_set_detectable(classes, (bool[RM_CLASS_IDS]){[SAND] = true});
    cover = rm_cover_tabulate(&(rm_class_areas){[SAND] = 9}, 1, classes);
    assert_true(isnan(cover.living_coral.percent));
    rm_cover_clear(&cover);
}

static void a_model_that_was_never_measured_gives_no_interval_and_no_shares(void **state)
{
    (void)state;
    reefmap_error error;
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", &error);
    rm_label_errors_mark_unmeasured(classes);
    assert_true(rm_classes_save(classes, ".", &error) && rm_label_errors_load(classes, ".", &error));
    rm_cover cover = cover_of(classes, 6, 10);
    assert_near(cover.living_coral.percent, 36, 1e-9);
    assert_true(isnan(cover.living_coral.low) && isnan(row_named(&cover.by_class, "sand")->high));
    assert_true(isnan(cover.bleached_percent) && isnan(cover.dead_percent));
    rm_cover_clear(&cover);
    g_autoptr(json_t) description = rm_label_errors_describe(classes);
    assert_int_equal(json_array_size(json_object_get(description, "errors")), 0);
    assert_true(json_is_true(json_object_get(description, "errors_unknown")));
    assert_says(rm_json_text_at(description, "withheld.dead"), "has not been measured");
}

static void errors_survive_being_saved_and_renamed(void **state)
{
    (void)state;
    reefmap_error error;
    g_autofree rm_classes *classes = measured_classes();
    classes->by_id[1].undetectable = true;
    g_strlcpy(classes->by_id[SAND].name, "sable", RM_CLASS_TEXT);
    assert_true(rm_classes_save(classes, ".", &error));
    g_autofree rm_classes *again = rm_classes_open(RM_CLASSES_FILE, &error);
    assert_true(rm_label_errors_load(again, ".", &error));
    assert_true(again->by_id[1].undetectable && !again->by_id[SAND].undetectable);
    assert_near(rm_label_errors_find(again, (bool[RM_CLASS_IDS]){[SAND] = true})->cover_error, 3, 0);
    bool group[RM_CLASS_IDS];
    rm_classes_of_figure(again, RM_BY_GROUP, "other animal", group);
    assert_near(rm_label_errors_find(again, group)->cover_error, 0.7, 0);
    assert_true(isnan(rm_label_errors_find(again, (bool[RM_CLASS_IDS]){[11] = true})->precision));

    assert_false(rm_label_errors_from_csv(
        again, "name,cover_error,cover_bias,precision,recall,frames\nsable,-1,0,1,1,1\n", "my.onnx", &error));
    assert_says(error.message, "my.onnx, line 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_error_does_not_shrink_with_the_length_of_the_dive),
                                       cmocka_unit_test(the_interval_adds_the_error_to_the_patchiness),
                                       cmocka_unit_test(common_classes_and_unmeasured_sums_get_wider_margins),
                                       cmocka_unit_test(a_state_that_the_model_misses_is_withheld_with_the_reason),
                                       cmocka_unit_test(what_the_model_cannot_give_is_unknown_and_not_zero),
                                       scratch_test(a_model_that_was_never_measured_gives_no_interval_and_no_shares),
                                       scratch_test(errors_survive_being_saved_and_renamed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
