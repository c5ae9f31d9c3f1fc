#include "colonies/segment/outlines.h"
#include "colonies/segment/segment_steep.h"
#include "support/garden.h"
#include "support/scratch.h"
#include "surface/resample.h"

static const garden_body BODIES[] = {{MASSIVE, {0.6, 0.3, 0}, .radii = {0.25, 0.2, 0.2}},
                                     {MASSIVE, {1.3, -0.7, 0}, .radii = {0.15, 0.15, 0.12}},
                                     {MASSIVE, {2.05, -0.2, 0}, .radii = {0.3, 0.3, 0.25}},
                                     {MASSIVE, {3.2, 0.1, 0}, .radii = {0.2, 0.25, 0.15}},
                                     {0}};
static const garden_plan PLAN = {BODIES, .length = 4, .roughness = 0.02};

/* The garden, rolled about the line of the swim. */
static rm_ecology *measure_tilted(double degrees, rm_ecology_options options)
{
    g_auto(garden) g = garden_new(&PLAN);
    g_autoptr(rm_segmentation) segmentation = garden_segment(&g);
    g_autofree int *all = g_new(int, g.surface->count), *source = NULL;
    for (int i = 0; i < g.surface->count; i++)
        g.surface->colony[all[i] = i] = segmentation->id[i];
    rm_mat3 rotation = rm_so3_exp((rm_vec3){degrees * M_PI / 180, 0, 0});
    g_autoptr(rm_surface) surface = rm_surface_resample(g.surface, (rm_list){all, g.surface->count}, rotation, &source);
    rm_map_move_part(g.map, 0, &(rm_similarity){1, .rotation = rotation});
    g_free(segmentation->id);
    g_free(segmentation->class_id);
    segmentation->point_count = surface->count;
    segmentation->id = g_memdup2(surface->colony, surface->count * sizeof *surface->colony);
    segmentation->class_id = g_memdup2(surface->class_id, surface->count);
    for (int i = 0; i < segmentation->count; i++)
        rm_polygons_clear(&segmentation->instances[i].outline);
    rm_trace_point_outlines(segmentation, surface, g.classes, NULL);
    options.scaled = true;
    return rm_ecology_measure(surface, segmentation, g.map, g.classes, &options, &(rm_job){0}, &(reefmap_error){0});
}

static void assert_as_level(double degrees, double belt, const rm_ecology *level)
{
    rm_sample_point list[400];
    rm_sample_points spots = {.wanted = 400, .list = list};
    g_autoptr(rm_ecology) steep = measure_tilted(degrees, (rm_ecology_options){.belt = belt, .spots = &spots});
    assert_near(steep->face_area, steep->cover.mapped_area, 1e-9);
    assert_true(steep->section_count == 2 && steep->sections[1].on_face);
    assert_near(steep->sections[0].slope * 180 / M_PI, degrees, 3);
    assert_near(steep->cover.mapped_area / level->cover.mapped_area, 1, 0.03);
    assert_near(steep->cover.living_coral.percent / level->cover.living_coral.percent, 1, 0.04);
    assert_near(steep->census.corals.density / level->census.corals.density, 1, 0.03);
    assert_near(steep->relief.rugosity, level->relief.rugosity, 0.02);
    assert_near(steep->relief.height_range, level->relief.height_range, 0.04);
    assert_int_equal(steep->colony_count, level->colony_count);
    for (int i = 0; i < level->colony_count; i++) {
        const rm_colony *own = &steep->colonies[i], *flat = &level->colonies[i];
        assert_true(own->on_face && !flat->on_face);
        assert_near(own->planar_area.value / flat->planar_area.value, 1, 0.08);
        assert_near(own->volume.value / flat->volume.value, 1, 0.12);
        rm_vec3 centre = rm_apply(rm_so3_exp((rm_vec3){degrees * M_PI / 180, 0, 0}), flat->centre);
        assert_between(rm_distance(own->centre, centre), 0, 0.03);
    }
    int on_coral = 0;
    for (int i = 0; i < spots.count; i++) {
        assert_int_equal(steep->surface->class_id[list[i].point], list[i].class_id);
        on_coral += list[i].class_id == MASSIVE;
    }
    assert_near(on_coral / 4.0, level->cover.living_coral.percent, 5);
}

static void slopes_and_walls_measure_as_when_level(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&PLAN);
    g_autoptr(rm_ecology) level = garden_measure(&g, (rm_ecology_options){0});
    g_autoptr(rm_ecology) belt = garden_measure(&g, (rm_ecology_options){.belt = 1});
    assert_true(level->face_area == 0 && level->colony_count == 4 && belt->colony_count == 3);
    assert_as_level(60, 0, level);
    assert_as_level(90, 1, belt);
}

static void a_wall_is_segmented_on_its_face(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&PLAN);
    g_autofree int *all = g_new(int, g.surface->count), *source = NULL;
    for (int i = 0; i < g.surface->count; i++)
        all[i] = i;
    rm_mat3 rotation = rm_so3_exp((rm_vec3){1.5, 0, 0});
    g_autoptr(rm_surface) wall = rm_surface_resample(g.surface, (rm_list){all, g.surface->count}, rotation, &source);
    rm_map_move_part(g.map, 0, &(rm_similarity){1, .rotation = rotation});
    g_autoptr(rm_segmentation) found = rm_segment_any_slope(
        &(rm_segmentation_inputs){wall, g.map, g.classes, .metres_per_unit = 1}, &(rm_job){0}, &(reefmap_error){0});
    assert_true(found->count == 4 && found->point_count == wall->count && found->instances[3].outline.count > 0);
    int wrong = 0;
    for (int i = 0; i < wall->count; i++)
        wrong += (found->id[i] != 0) != (wall->class_id[i] == MASSIVE);
    assert_between(wrong, 0, 0.005 * wall->count);
}

static void colonies_without_detail_are_a_poor_picture(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&PLAN);
    g_autoptr(GString) notes = g_string_new(NULL);
    for (int coarse_class = SAND; coarse_class <= MASSIVE; coarse_class += MASSIVE - SAND) {
        assert_string_equal(notes->str, "");
        for (int i = 0; i < g.surface->count; i++)
            g.surface->coarse[i] = g.surface->class_id[i] == coarse_class && i % 2;
        rm_ecology_free(garden_try(&g, &(rm_ecology_options){0}, &(rm_job){.note = collect_note, .context = notes},
                                   &(reefmap_error){0}));
    }
    assert_says(notes->str, "counts and other sizes are rough: 50%");
    g_autoptr(rm_ecology) poor = garden_measure(&g, (rm_ecology_options){0});
    assert_true(isnan(poor->colonies->volume.value) && isnan(poor->colonies->volume.high));
    assert_true(isnan(poor->colonies->ellipsoid.radii.x));
    assert_true(isnan(poor->relief.rugosity) && isnan(poor->sections->relief.fractal_dimension));
    assert_between(poor->colonies->diameter.high / poor->colonies->diameter.value, 1 + 1.9 * 0.25, 2);
    g.map->stills = true;
    g_string_truncate(notes, 0);
    rm_ecology_free(garden_try(&g, &(rm_ecology_options){0}, &(rm_job){.note = collect_note, .context = notes},
                               &(reefmap_error){0}));
    assert_says(notes->str, "Too little overlap");
    assert_null(strstr(notes->str, "The picture is too poor"));
}

static void a_gentle_slope_is_measured_from_above(void **state)
{
    (void)state;
    g_autoptr(rm_ecology) gentle = measure_tilted(24, (rm_ecology_options){0});
    assert_true(gentle->face_area == 0);
    assert_near(gentle->sections[0].slope * 180 / M_PI, 24, 3);
    assert_near(gentle->cover.mapped_area, 8 * cos(24 * M_PI / 180), 0.2);
}

static void heights_are_given_only_as_well_as_up_is_known(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&PLAN);
    g_autoptr(rm_ecology) sure = garden_measure(&g, (rm_ecology_options){.up_error = 0.01});
    g_autoptr(rm_ecology) rough = garden_measure(&g, (rm_ecology_options){.up_error = 0.09});
    g_autoptr(rm_ecology) guessed = garden_measure(&g, (rm_ecology_options){.up_error = 0.3});
    assert_near(sure->relief.height_error, 0.04, 1e-9);
    assert_true(isnan(rough->relief.height_range));
    assert_near(rough->sections[0].relief.height_error, 0.18, 1e-9);
    assert_true(isnan(guessed->sections[0].relief.height_range) && isnan(guessed->sections[0].slope));
    assert_near(guessed->relief.rugosity, sure->relief.rugosity, 1e-9);
}

static void sections_and_colonies_take_the_error_where_they_are(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&PLAN);
    g_autoptr(rm_ecology) ecology = garden_measure(
        &g, (rm_ecology_options){.scale_error = 0.2, .local_errors = {2, {{1, 0, 0}, {3, 0, 0}}, {0.01, 0.2}}});
    assert_true(ecology->sections[0].scale_error == 0.01 && ecology->sections[1].scale_error == 0.2);
    const rm_colony *good = garden_colony_at(ecology, 0.6, 0.3), *poor = garden_colony_at(ecology, 3.2, 0.1);
    assert_true(good->scale_error == 0.01 && poor->scale_error == 0.2);
    assert_between(good->diameter.high / good->diameter.value, 1, 1.2);
    assert_between(poor->diameter.high / poor->diameter.value, 1.39, 1.5);
}

static void a_belt_follows_the_tape_ahead_of_a_short_swim(void **state)
{
    (void)state;
    g_auto(garden) g = garden_new(&(garden_plan){.length = 4});
    for (int i = 0; i < g.surface->count; i++)
        if (fabs(g.surface->position[i].y - 0.1 * g.surface->position[i].x) < 0.01)
            g.surface->class_id[i] = TAPE;
    g_array_set_size(g.map->frames, 5);
    rm_map_move_part(g.map, 0, &(rm_similarity){1, rm_mat3_identity(), {-1.5, 0, 0}});
    g_autoptr(rm_ecology) ecology = garden_measure(&g, (rm_ecology_options){.belt = 1});
    assert_near(ecology->cover.mapped_area, 4, 0.15);
    assert_near(ecology->line[ecology->line_count - 1].y, 0.39, 0.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slopes_and_walls_measure_as_when_level),
        cmocka_unit_test(a_wall_is_segmented_on_its_face),
        cmocka_unit_test(colonies_without_detail_are_a_poor_picture),
        cmocka_unit_test(a_gentle_slope_is_measured_from_above),
        cmocka_unit_test(heights_are_given_only_as_well_as_up_is_known),
        cmocka_unit_test(sections_and_colonies_take_the_error_where_they_are),
        cmocka_unit_test(a_belt_follows_the_tape_ahead_of_a_short_swim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
