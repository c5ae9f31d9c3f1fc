/* From surfaces to fates: registration, tissue maps and growth in volume. */
#include "metrics/change/series.h"
#include "semantics/boxes.h"
#include "support/check.h"
#include "support/garden.h"

static garden_body head(int class_id, int place, double volume)
{
    double r = 0.15 * cbrt(volume);
    return (garden_body){class_id, {0.4 + 0.45 * place, 0.6 * sin(2.2 * place), 0}, {r, r, r}, false, 0};
}

/* Each body but one of rock is listed as a colony. */
static rm_surveyed survey(const garden_body *bodies, double length, uint64_t seed)
{
    g_auto(garden) g =
        garden_new(&(garden_plan){bodies, .length = length, .noise = 0.002, .roughness = 0.02, .seed = seed});
    rm_surveyed s = {g_steal_pointer(&g.surface), g_steal_pointer(&g.classes), g_new0(rm_listed_colony, 10),
                     .scaled = true};
    for (const garden_body *body = bodies; body->class_id; body++) {
        if (body->class_id == ROCK || body->centre.x > length)
            continue;
        s.colonies[s.colony_count] = (rm_listed_colony){.id = s.colony_count + 1, .diameter = 2 * body->radii.x};
        s.colony_count++;
        for (int i = 0; i < s.surface->count; i++)
            if (s.surface->class_id[i] != SAND && fabs(s.surface->position[i].x - body->centre.x) < 0.22)
                s.surface->colony[i] = s.colony_count;
    }
    return s;
}

static rm_series compare(rm_surveyed *first, rm_surveyed *second)
{
    rm_series series = rm_series_new();
    assert_true(rm_series_add(&series, first, &(rm_job){0}, &(reefmap_error){0}));
    assert_true(rm_series_add(&series, second, &(rm_job){0}, &(reefmap_error){0}));
    return series;
}

static void each_fate_is_found_although_the_second_survey_is_turned_and_scaled(void **state)
{
    (void)state;
    const garden_body before[] = {head(MASSIVE, 0, 1), head(MASSIVE, 1, 1), head(MASSIVE, 2, 1), head(MASSIVE, 3, 1),
                                  head(MASSIVE, 4, 1), head(MASSIVE, 5, 1), head(MASSIVE, 9, 1), {0}};
    const garden_body after[] = {head(MASSIVE, 0, 1),
                                 head(MASSIVE, 1, 1.25),
                                 head(MASSIVE, 2, 0.75),
                                 head(MASSIVE_BLEACHED, 3, 1),
                                 head(MASSIVE_DEAD, 4, 1),
                                 head(MASSIVE, 6, 1),
                                 {0}};
    rm_surveyed first = survey(before, 4.8, 1), second = survey(after, 4, 2);
    rm_surface_scale(second.surface, 1.06);
    rm_mat3 turn = {{{-0.8, 0.6, 0}, {-0.6, -0.8, 0}, {0, 0, 1}}};
    for (int i = 0; i < second.surface->count; i++) {
        rm_vec3 p = rm_apply(turn, rm_point_vec(second.surface->position[i]));
        second.surface->position[i] = rm_vec_point(rm_add(p, (rm_vec3){3, 1, 2}));
        second.surface->normal[i] = rm_vec_point(rm_apply(turn, rm_point_vec(second.surface->normal[i])));
    }
    g_auto(rm_series) series = compare(&first, &second);
    const rm_history_survey *later = rm_history_at(series.history, 1);
    const char *fates[] = {"same", "grown", "shrunk", "bleached", "dead", "not seen again", "not compared", "new"};
    assert_int_equal(later->map->colony_count, G_N_ELEMENTS(fates));
    for (int id = 1; id <= later->map->colony_count; id++)
        assert_string_equal(rm_fate_name(later->records[id].verdict.fate), fates[id - 1]);
    const double volumes[] = {1, 1.25, 0.75};
    for (int id = 1; id <= 3; id++) {
        const rm_verdict *v = &later->records[id].verdict;
        assert_near(expm1(later->records[id].volume.log_ratio), volumes[id - 1] - 1, 0.04);
        assert_near(v->area[RM_LATER] / v->area[RM_EARLIER], pow(volumes[id - 1], 2.0 / 3), 0.04);
        assert_near(v->area[RM_EARLIER], G_PI * 0.15 * 0.15, 0.007);
    }
    assert_near(rm_series_at(&series, 1)->scale_ratio, 1 / 1.06, 0.005);
    const rm_difference *d = &later->difference;
    assert_between(d->detectable_rise, 0.003, 0.012);
    assert_near(d->rise.values[rm_raster_index(&d->raster, before[5].centre.x, before[5].centre.y)], -0.15, 0.04);
}

static void an_interpolated_surface_shows_no_growth_in_volume(void **state)
{
    (void)state;
    const garden_body heads[] = {head(MASSIVE, 0, 1), head(MASSIVE, 2, 1), head(MASSIVE, 3, 1), {0}};
    rm_surveyed first = survey(heads, 2.4, 1), second = survey(heads, 2.4, 1);
    for (int i = 0; i < second.surface->count; i++)
        second.surface->coarse[i] = second.surface->colony[i] == 1;
    g_auto(rm_series) series = compare(&first, &second);
    assert_true(isnan(rm_history_record(series.history, 1, 1)->volume.log_ratio));
    assert_near(rm_history_record(series.history, 2, 1)->volume.log_ratio, 0, 0.02);
}

static GArray *corners_of(const rm_vec3 *positions, int count)
{
    GArray *landmarks = RM_ARRAY_OF(rm_landmark);
    for (int i = 0; i < count; i++)
        RM_APPEND(landmarks, rm_landmark, {(char)('a' + i)}, positions[i]);
    return landmarks;
}

static void targets_align_a_reef_that_is_not_recognised(void **state)
{
    (void)state;
    const garden_body heads[] = {head(MASSIVE, 0, 1), {0}};
    rm_surveyed first = survey(heads, 0.6, 1), second = survey(heads, 0.6, 2);
    rm_vec3 before[] = {{0, -1, 0}, {2, -1, 0.1}, {2, 1, 0}, {0, 1, 0}, {1, 0, 0}}, after[G_N_ELEMENTS(before)];
    for (size_t i = 0; i < G_N_ELEMENTS(before); i++)
        after[i] = rm_scale(before[i], 1.1);
    after[4].x += 0.5; /* knocked loose */
    rm_surface_scale(second.surface, 1.1);
    g_autofree uint8_t *keep = g_new(uint8_t, second.surface->count);
    for (int i = 0; i < second.surface->count; i++)
        keep[i] = i < 3000;
    rm_surface_keep(second.surface, keep);
    first.landmarks = corners_of(before, G_N_ELEMENTS(before));
    second.landmarks = corners_of(after, G_N_ELEMENTS(after));
    g_auto(rm_series) series = compare(&first, &second);
    assert_true(rm_series_at(&series, 1)->by_targets);
    assert_near(rm_series_at(&series, 1)->scale_ratio, 1 / 1.1, 1e-6);
    assert_near(rm_series_at(&series, 1)->target_error, 0, 1e-6);
}

static void keep_between(rm_surface *surface, double left, double right)
{
    g_autofree uint8_t *keep = g_new(uint8_t, surface->count);
    for (int i = 0; i < surface->count; i++)
        keep[i] = surface->position[i].x > left && surface->position[i].x < right;
    rm_surface_keep(surface, keep);
}

static void a_survey_that_shares_nothing_with_the_last_is_compared_with_the_first(void **state)
{
    (void)state;
    const garden_body heads[] = {
        head(MASSIVE, 1, 1), head(MASSIVE, 2, 1), head(MASSIVE, 7, 1), head(MASSIVE, 8, 1), {0}};
    rm_surveyed whole = survey(heads, 4.8, 1), west = survey(heads, 4.8, 2), east = survey(heads, 4.8, 3);
    keep_between(west.surface, 0, 2.2);
    keep_between(east.surface, 2.6, 4.8);
    g_auto(rm_series) series = compare(&whole, &west);
    assert_true(rm_series_add(&series, &east, &(rm_job){0}, &(reefmap_error){0}));
    assert_int_equal(rm_history_at(series.history, 2)->map->colony_count, 4);
    for (int id = 1; id <= 4; id++)
        for (int later = 1; later <= 2; later++) {
            const rm_colony_record *record = rm_history_record(series.history, id, later);
            bool seen = (id <= 2) == (later == 1);
            assert_int_equal(record->verdict.fate, seen ? RM_FATE_SAME : RM_FATE_NOT_COMPARED);
            assert_true(!seen || record->since == 0);
        }
}

typedef enum { AS_ROCK, AS_UNDETECTED, WITHOUT_CORAL, WITHOUT_STATES } relabelling;

/* What becomes of the first of three heads, which all stand unchanged, when the second survey labels it otherwise. */
static rm_verdict first_head(relabelling how)
{
    const garden_body before[] = {head(MASSIVE, 0, 1), head(MASSIVE, 2, 1), head(MASSIVE, 3, 1), {0}};
    const garden_body after[] = {head(how == WITHOUT_STATES ? MASSIVE : ROCK, 0, 1), before[1], before[2], {0}};
    rm_surveyed first = survey(before, 2.4, 1), second = survey(after, 2.4, 1);
    if (how == AS_UNDETECTED)
        rm_classes_add(second.classes, ROCK, RM_OUTSIDE_BOXES);
    for (int id = 0; id < RM_CLASS_IDS; id++) {
        rm_class *kind = &second.classes->by_id[id];
        kind->coral &= how != WITHOUT_CORAL;
        kind->state = how == WITHOUT_STATES ? MIN(kind->state, RM_STATE_ALIVE) : kind->state;
    }
    g_auto(rm_series) series = compare(&first, &second);
    return rm_history_record(series.history, 1, 1)->verdict;
}

static void labels_that_cannot_tell_call_nothing_dead_or_unbleached(void **state)
{
    (void)state;
    assert_int_equal(first_head(AS_ROCK).fate, RM_FATE_DEAD);
    assert_int_equal(first_head(AS_UNDETECTED).fate, RM_FATE_NOT_COMPARED);
    assert_int_equal(first_head(WITHOUT_CORAL).fate, RM_FATE_NOT_COMPARED);
    rm_verdict same = first_head(WITHOUT_STATES);
    assert_int_equal(same.fate, RM_FATE_SAME);
    assert_near(same.bleached_share[RM_EARLIER], 0, 0);
    assert_true(isnan(same.bleached_share[RM_LATER]) && isnan(same.dead_share[RM_LATER]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interpolated_surface_shows_no_growth_in_volume),
        cmocka_unit_test(each_fate_is_found_although_the_second_survey_is_turned_and_scaled),
        cmocka_unit_test(targets_align_a_reef_that_is_not_recognised),
        cmocka_unit_test(a_survey_that_shares_nothing_with_the_last_is_compared_with_the_first),
        cmocka_unit_test(labels_that_cannot_tell_call_nothing_dead_or_unbleached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
