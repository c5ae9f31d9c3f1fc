#include "base/random.h"
#include "colonies/colony.h"
#include "colonies/segment/segment_picture.h"
#include "image/codec.h"
#include "semantics/instance_masks.h"
#include "support/patch_reef.h"
#include "support/scratch.h"

enum { CRUST = 6, ROCK = 12, BLEACHED = 16, MASSIVE = 17, BRANCHING = 22, TABLE = 28, POCILLOPORA = 31 };

static const rm_colour TAN = {170, 140, 90}, BLUE = {70, 80, 130}, WHITE = {235, 235, 225};

static rm_segmentation *segment_on(rm_segmentation_inputs inputs, int threads)
{
    rm_job job = {.pool = threads > 1 ? rm_pool_new(threads) : NULL};
    reefmap_error error = {0};
    rm_segmentation *found = rm_segment_colonies(&inputs, &job, &error);
    rm_pool_free(job.pool);
    assert_non_null(found);
    return found;
}

static rm_segmentation *segment(const patch_reef *reef)
{
    return segment_on(patch_reef_inputs(reef), 1);
}

/* The instance that holds most of a colony's points. Fails unless the two agree with that intersection over union. */
static const rm_instance *match(const patch_reef *reef, const rm_segmentation *found, int colony, double min_iou)
{
    g_autofree int *shared = g_new0(int, found->count + 1), *sizes = g_new0(int, found->count + 1);
    int own = 0, best = 1;
    for (int i = 0; i < found->point_count; i++) {
        bool on_it = reef->body_of[i] && reef->body_of[i]->colony == colony;
        own += on_it;
        shared[found->id[i]] += on_it;
        sizes[found->id[i]]++;
    }
    assert_true(found->count > 0);
    for (int id = 1; id <= found->count; id++)
        best = shared[id] > shared[best] ? id : best;
    assert_between((double)shared[best] / (own + sizes[best] - shared[best]), min_iou, 1);
    return &found->instances[best - 1];
}

static void outlines_give_planar_area_finer_than_a_voxel(void **state)
{
    (void)state;
    rm_random random = {4};
    patch_body bodies[10] = {0};
    for (int i = 0; i < 9; i++) {
        int row = i / 3;
        rm_vec3 centre = {0.25 * (i % 3 - 1) + 0.01 * rm_random_normal(&random),
                          0.25 * (row - 1) + 0.01 * rm_random_normal(&random), 0};
        bodies[i] = (patch_body){i % 2 ? MASSIVE : CRUST, centre, 0.03 + 0.008 * i, i % 2 ? 0 : 0.007, TAN, i + 1};
    }
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 9);
    double mean_error = 0;
    for (int i = 0; i < 9; i++) {
        const rm_instance *instance = match(&reef, found, i + 1, 0.99);
        assert_int_equal(instance->class_id, bodies[i].class_id);
        double error = rm_polygons_area(&instance->outline) / (M_PI * pow(bodies[i].radius, 2)) - 1;
        assert_near(error, 0, 0.06);
        mean_error += fabs(error) / 9;
        rm_segmentation_risk risk = {instance->p_spurious, instance->p_merge, instance->p_split};
        assert_between(rm_segmentation_confidence(risk), 0.75, 1);
    }
    assert_between(mean_error, 0, 0.02);
}

static void dead_ground_within_a_colony_is_a_hole_and_an_unmapped_patch_is_not(void **state)
{
    (void)state;
    const patch_body bodies[] = {
        {CRUST, {0, 0, 0}, 0.2, 0.007, TAN, 1}, {ROCK, {0.08, 0, 0}, 0.05, 0.009, WHITE, 0}, {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autofree uint8_t *keep = g_new(uint8_t, reef.surface->count);
    for (int i = 0; i < reef.surface->count; i++)
        keep[i] = hypot(reef.surface->position[i].x + 0.08, reef.surface->position[i].y) > 0.04;
    rm_surface_keep(reef.surface, keep);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 1);
    const rm_polygons *outline = &found->instances[0].outline;
    assert_int_equal(outline->count, 2);
    assert_false(rm_polygons_contain(outline, (rm_vec2){0.08, 0}));
    assert_near(rm_polygons_area(outline) / (M_PI * (0.2 * 0.2 - 0.05 * 0.05)), 1, 0.01);
}

static void touching_colonies_are_parted_by_colour_by_shape_or_by_growth_form(void **state)
{
    (void)state;
    const patch_body bodies[] = {{CRUST, {-0.2, 0.28, 0}, 0.1, 0.007, TAN, 1},
                                 {CRUST, {-0.07, 0.28, 0}, 0.08, 0.008, BLUE, 2},
                                 {MASSIVE, {-0.2, -0.15, 0}, 0.13, 0, TAN, 3},
                                 {MASSIVE, {0.01, -0.15, 0}, 0.1, 0, TAN, 4},
                                 {CRUST, {0.25, 0.2, 0}, 0.09, 0.007, TAN, 5},
                                 {MASSIVE, {0.25, 0.1, 0}, 0.09, 0.008, TAN, 6},
                                 {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 6);
    for (int colony = 1; colony <= 6; colony++)
        match(&reef, found, colony, 0.9);
    const rm_instance *first = match(&reef, found, 1, 0), *second = match(&reef, found, 2, 0);
    assert_ptr_equal(&found->instances[first->neighbour - 1], second);
    assert_between(first->p_merge, 1e-6, 0.5);
    g_auto(rm_polygons) overlap = rm_polygons_overlay(&first->outline, &second->outline, RM_INTERSECTION);
    assert_near(rm_polygons_area(&overlap), 0, 1e-4);
}

static void a_colony_spans_ground_only_between_branches(void **state)
{
    (void)state;
    patch_body bodies[24] = {{CRUST, {0.2, -0.25, 0}, 0.08, 0.007, TAN, 2},
                             {CRUST, {0.02, -0.25, 0}, 0.08, 0.007, TAN, 3},
                             {POCILLOPORA, {-0.3, -0.25, 0}, 0.04, 0, TAN, 4},
                             {POCILLOPORA, {-0.3, -0.145, 0}, 0.04, 0, TAN, 5}};
    for (int k = 0; k < 19; k++) {
        double out = k == 0 ? 0 : k < 7 ? 0.05 : 0.1, angle = 2 * M_PI * k / (k < 7 ? 6 : 12);
        bodies[4 + k] =
            (patch_body){BRANCHING, {out * cos(angle), 0.15 + out * sin(angle), 0}, 0.016, 0.1 - out / 2, TAN, 1};
    }
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 5);
    for (int colony = 1; colony <= 5; colony++)
        match(&reef, found, colony, 0.95);
}

static void a_bleached_part_and_a_tables_stalk_stay_with_their_colonies(void **state)
{
    (void)state;
    const patch_body bodies[] = {{MASSIVE, {-0.22, 0, 0}, 0.15, 0, TAN, 1},
                                 {BLEACHED, {-0.21, 0, 0}, 0.145, 0, WHITE, 1},
                                 {TABLE, {0.2, 0, 0.2}, 0.17, 0.012, TAN, 2},
                                 {TABLE, {0.2, 0, 0}, 0.04, 0.08, TAN, 2},
                                 {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 2);
    assert_int_equal(match(&reef, found, 1, 0.99)->class_id, MASSIVE);
    assert_near(rm_polygons_area(&match(&reef, found, 2, 0.99)->outline) / (M_PI * 0.17 * 0.17), 1, 0.03);
    assert_memory_equal(found->class_id, reef.surface->class_id, found->point_count);
}

static void a_patch_that_no_view_labels_apart_takes_its_colonys_class(void **state)
{
    (void)state;
    const patch_body bodies[] = {{MASSIVE, {0, 0, 0}, 0.2, 0, TAN, 1}, {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autofree uint8_t *truth = g_memdup2(reef.surface->class_id, reef.surface->count);
    for (int i = 0; i < reef.surface->count; i++)
        if (hypotf(reef.surface->position[i].x, reef.surface->position[i].y) < 0.04) {
            reef.surface->class_id[i] = TABLE;
            reef.surface->confidence[i] = 130;
        }
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 1);
    assert_memory_equal(found->class_id, truth, found->point_count);
}

static void instance_masks_part_what_looks_alike_and_join_what_does_not(void **state)
{
    (void)state;
    const patch_body bodies[] = {{CRUST, {-0.05, 0.2, 0}, 0.12, 0.007, TAN, 1},
                                 {CRUST, {0.05, 0.2, 0}, 0.12, 0.008, TAN, 2},
                                 {CRUST, {-0.07, -0.2, 0}, 0.1, 0.007, TAN, 3},
                                 {CRUST, {0.07, -0.2, 0}, 0.1, 0.008, BLUE, 3},
                                 {0}};
    g_auto(patch_reef) plain = patch_reef_new(bodies, false), masked = patch_reef_new(bodies, true);
    g_autoptr(rm_segmentation) without = segment(&plain), with = segment(&masked);
    assert_ptr_equal(match(&plain, without, 1, 0), match(&plain, without, 2, 0));
    assert_int_equal(with->count, 3);
    for (int colony = 1; colony <= 3; colony++)
        match(&masked, with, colony, 0.85);
}

static void a_models_patches_of_class_on_one_smooth_head_are_one_colony(void **state)
{
    (void)state;
    const patch_body bodies[] = {{MASSIVE, {0, 0, 0}, 0.2, 0, TAN, 1}, {CRUST, {0.004, 0, 0}, 0.199, 0, TAN, 1}, {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    g_autoptr(rm_segmentation) trusted = segment(&reef);
    assert_int_equal(trusted->count, 2);
    reef.classes->error_count = 1;
    g_autoptr(rm_segmentation) doubted = segment(&reef);
    assert_int_equal(doubted->count, 1);
    for (int i = 0; i < doubted->point_count; i++)
        assert_true(!doubted->id[i] || doubted->class_id[i] == MASSIVE);
    reef.classes->by_id[CRUST].growth = RM_GROWTH_FORM_TABLE; /* the model now names two growth forms */
    g_autoptr(rm_segmentation) named = segment(&reef);
    assert_int_equal(named->count, 2);
}

static void a_coarse_surface_makes_a_colony_only_of_what_may_sway(void **state)
{
    (void)state;
    g_auto(patch_reef) reef = patch_reef_new((const patch_body[]){{MASSIVE, {0, 0, 0}, 0.2, 0, TAN, 1}, {0}}, false);
    memset(reef.surface->coarse, 1, reef.surface->count);
    g_autoptr(rm_segmentation) rigid = segment(&reef);
    assert_int_equal(rigid->count, 0);
    reef.classes->by_id[MASSIVE].growth = RM_GROWTH_FORM_OTHER;
    g_autoptr(rm_segmentation) soft = segment(&reef);
    assert_int_equal(soft->count, 1);
}

static const patch_body TWO_CRUSTS[] = {
    {CRUST, {-0.07, 0, 0}, 0.12, 0.007, {150, 110, 60}, 1}, {CRUST, {0.07, 0, 0}, 0.1, 0.008, {70, 80, 130}, 2}, {0}};

static void the_pictures_part_what_the_surface_does_not(void **state)
{
    (void)state;
    g_auto(patch_reef) reef = patch_reef_new(TWO_CRUSTS, false);
    for (int i = 0; i < reef.surface->count; i++)
        reef.surface->colour[i] = TAN;
    reefmap_error error;
    g_autoptr(rm_keyframe_store) store = rm_keyframe_store_create("pictures.bin", &error);
    for (int index = 0; index < rm_map_frame_count(reef.map); index++) {
        g_auto(rm_image) rgb = patch_reef_picture(&reef, index);
        g_auto(rm_frame) frame = rm_frame_from_rgb(&rgb, rgb.width, rgb.height);
        frame.index = index;
        assert_true(rm_keyframe_store_put(store, &frame, &error));
    }
    assert_true(rm_keyframe_store_commit(store, &error));
    g_autoptr(rm_keyframe_store) pictures = rm_keyframe_store_open("pictures.bin", &error);
    rm_segmentation_inputs inputs = patch_reef_inputs(&reef);
    inputs.pictures = pictures;
    g_autoptr(rm_segmentation) without = segment(&reef), with = segment_on(inputs, 1), threaded = segment_on(inputs, 3);
    assert_int_equal(without->count, 1);
    assert_int_equal(with->count, 2);
    match(&reef, with, 1, 0.9);
    match(&reef, with, 2, 0.9);
    assert_memory_equal(with->id, threaded->id, with->point_count * sizeof *with->id);
}

static void a_single_picture_gives_an_instance_mask(void **state)
{
    (void)state;
    g_auto(patch_reef) reef = patch_reef_new(TWO_CRUSTS, true);
    g_auto(rm_image) rgb = patch_reef_picture(&reef, 0), ids = rm_label_cache_ids(reef.labels, 0),
                     truth = rm_label_cache_instances(reef.labels, 0), written = {0}, read = {0};
    reefmap_error error;
    g_autoptr(rm_network) network = rm_boundary_network(&error);
    assert_true(rm_segment_picture(network, &rgb, &ids, reef.classes, &written, &error));
    assert_true(rm_png_write("mask.png", &written, &error) && rm_instance_mask_read("mask.png", &read, &error));
    int wrong = 0, on_colonies = 0;
    for (size_t i = 0; i < rm_image_bytes(&truth); i++) {
        on_colonies += truth.pixels[i] > 0;
        wrong += truth.pixels[i] != read.pixels[i];
    }
    assert_between(wrong, 0, 0.03 * on_colonies);
}

static void instance_masks_are_read_at_any_depth(void **state)
{
    (void)state;
    for (int channels = 1; channels <= 3; channels++) {
        /* Values that differ only in their first byte, or only in their last. */
        g_auto(rm_image) stored = rm_image_new(5, 1, channels), mask = {0};
        stored.pixels[channels] = stored.pixels[(ptrdiff_t)4 * channels] = 200;
        stored.pixels[3 * channels - 1] = 1;
        stored.pixels[4 * channels - 1] = 2;
        reefmap_error error;
        assert_true(rm_png_write("mask.png", &stored, &error) && rm_instance_mask_read("mask.png", &mask, &error));
        assert_memory_equal(mask.pixels, ((uint8_t[]){0, 1, 2, 3, 1}), 5);
    }
}

static void boxes_give_each_colony_once_however_often_their_rows_repeat(void **state)
{
    (void)state;
    const patch_body bodies[] = {{MASSIVE, {-0.1, 0, 0}, 0.18, 0, TAN, 1},
                                 {POCILLOPORA, {0.08, 0.15, 0}, 0.08, 0, TAN, 2},
                                 {CRUST, {0.25, -0.2, 0}, 0.1, 0.007, BLUE, 3},
                                 {0}};
    g_auto(patch_reef) reef = patch_reef_new(bodies, false);
    memset(reef.surface->class_id, 0, reef.surface->count);
    for (int copies = 1; copies <= 3; copies += 2) {
        g_autofree char *text = patch_reef_boxes(&reef, copies);
        scratch_write("boxes.csv", text);
        g_autoptr(rm_boxes) boxes = rm_boxes_read("boxes.csv", NULL, &(reefmap_error){0});
        rm_segmentation_inputs inputs = patch_reef_inputs(&reef);
        inputs.boxes = boxes;
        inputs.classes = boxes->classes;
        g_autoptr(rm_segmentation) found = segment_on(inputs, copies);
        assert_int_equal(found->count, 3);
        for (int i = 0; i < 3; i++) {
            const rm_instance *instance = match(&reef, found, i + 1, 0.85);
            assert_int_equal(instance->class_id, bodies[i].class_id);
            assert_near(rm_polygons_area(&instance->outline) / (M_PI * pow(bodies[i].radius, 2)), 1, 0.15);
            assert_in_range(instance->tangent_count, 12, 20);
        }
        assert_int_equal(found->class_id[0], boxes->outside_id);
    }
}

static void threads_and_the_working_file_change_nothing(void **state)
{
    (void)state;
    rm_random random = {9};
    patch_body bodies[13] = {0};
    for (int i = 0; i < 12; i++)
        bodies[i] = (patch_body){MASSIVE,
                                 {0.15 * rm_random_normal(&random), 0.15 * rm_random_normal(&random), 0},
                                 0.04 + 0.004 * i,
                                 0,
                                 i % 2 ? TAN : BLUE,
                                 i + 1};
    g_auto(patch_reef) reef = patch_reef_new(bodies, true);
    g_autoptr(rm_segmentation) one = segment(&reef), three = segment_on(patch_reef_inputs(&reef), 3);
    reefmap_error error;
    assert_true(rm_segmentation_save(one, "one.bin", &error));
    assert_null(rm_segmentation_load("one.bin", one->point_count + 1, &error));
    g_autoptr(rm_segmentation) loaded = rm_segmentation_load("one.bin", one->point_count, &error);
    assert_true(rm_segmentation_save(three, "three.bin", &error) && rm_segmentation_save(loaded, "again.bin", &error));
    assert_shell("cmp one.bin three.bin && cmp one.bin again.bin");
    assert_in_range(one->count, 6, 12);
    rm_segmentation_scale(loaded, 2);
    assert_near(rm_polygons_area(&loaded->instances[0].outline) / rm_polygons_area(&one->instances[0].outline), 4,
                1e-9);
}

static void bare_sand_has_no_colonies(void **state)
{
    (void)state;
    g_auto(patch_reef) reef = patch_reef_new((const patch_body[]){{0}}, false);
    g_autoptr(rm_segmentation) found = segment(&reef);
    assert_int_equal(found->count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outlines_give_planar_area_finer_than_a_voxel),
        cmocka_unit_test(dead_ground_within_a_colony_is_a_hole_and_an_unmapped_patch_is_not),
        cmocka_unit_test(touching_colonies_are_parted_by_colour_by_shape_or_by_growth_form),
        cmocka_unit_test(a_colony_spans_ground_only_between_branches),
        cmocka_unit_test(a_bleached_part_and_a_tables_stalk_stay_with_their_colonies),
        cmocka_unit_test(a_patch_that_no_view_labels_apart_takes_its_colonys_class),
        cmocka_unit_test(instance_masks_part_what_looks_alike_and_join_what_does_not),
        cmocka_unit_test(a_coarse_surface_makes_a_colony_only_of_what_may_sway),
        cmocka_unit_test(a_models_patches_of_class_on_one_smooth_head_are_one_colony),
        scratch_test(the_pictures_part_what_the_surface_does_not),
        scratch_test(a_single_picture_gives_an_instance_mask),
        scratch_test(instance_masks_are_read_at_any_depth),
        scratch_test(boxes_give_each_colony_once_however_often_their_rows_repeat),
        scratch_test(threads_and_the_working_file_change_nothing),
        cmocka_unit_test(bare_sand_has_no_colonies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
