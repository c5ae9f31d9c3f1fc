/* Teaching and segmenting through the public interface, without a download. Colour alone tells these classes. */

#include "base/file.h"
#include "image/codec.h"
#include "image/resize.h"
#include "reefmap.h"
#include "semantics/label_errors.h"
#include "semantics/labeller.h"
#include "support/check.h"
#include "support/desk.h"
#include "support/mottle.h"

enum { SIDE = 160, PHOTOS = 6, POINTS = 40 };
#define VERSION_1 TINY_MODELS "/../../semantics/taught_v1/"
static const char *const NAMES[] = {"sand", "sponge"};

/* Photos from 100 on are of one class throughout. */
static int class_at(int photo, int x, int y)
{
    return photo >= 100 ? photo % 2 : mottle((uint64_t)photo, x / 70.0, y / 70.0) > 0;
}

static void write_photo(const char *folder, int photo, bool as_mask)
{
    rm_image image = rm_image_new(SIDE, SIDE, as_mask ? 1 : 3);
    for (int i = 0; i < SIDE * SIDE; i++) {
        int x = i % SIDE, y = i / SIDE, class = class_at(photo, x, y),
            grain = (int)(20 * mottle(9, x / 3.0 + photo * SIDE, y / 3.0));
        uint8_t colour[3] = {(uint8_t)(200 + grain), (uint8_t)((class ? 60 : 190) + grain), (uint8_t)(120 + grain)};
        memcpy(image.pixels + i * image.channels, as_mask ? (uint8_t[]){class ? 29 : 5} : colour,
               (size_t)image.channels);
    }
    reefmap_error error;
    g_autofree char *path = g_strdup_printf("%s/Photo%d.png", folder, photo);
    assert_true(rm_make_folder(folder, &error) && rm_png_write(path, &image, &error));
    rm_image_clear(&image);
}

static int set_up(void **state)
{
    desk_enter(state);
    rm_random random = {1};
    g_autoptr(GString) csv = g_string_new("Name,Date,Row,Column,Label\nlost.jpg,,1,1,sand\nPhoto0.png,,1,1,\n");
    for (int photo = 0; photo < PHOTOS; photo++) {
        write_photo("photos", photo, false);
        write_photo("masks", photo, true);
        for (int i = 0; i < POINTS; i++) {
            int x = rm_random_below(&random, SIDE), y = rm_random_below(&random, SIDE);
            g_string_append_printf(csv, "PHOTO%d.PNG,,%d,%d,%s\n", photo, y, x, NAMES[class_at(photo, x, y)]);
        }
    }
    scratch_write("points.csv", csv->str);
    write_photo("fresh", PHOTOS, false);
    return 0;
}

static reefmap_accuracy *teach(const char *pictures, reefmap_teach_options options)
{
    reefmap_error error = {0};
    reefmap_accuracy *accuracy = g_new0(reefmap_accuracy, 1);
    options.pictures = (const char *[]){pictures, NULL};
    reefmap_teach(&options, accuracy, &error);
    assert_string_equal(error.message, "");
    return accuracy;
}

/* Segments an unseen photo, and reads the mask back as a survey would. */
static void check_on_fresh_photo(const char *model)
{
    reefmap_error error;
    reefmap_segment_options options = reefmap_default_segment_options();
    options.footage.paths = (const char *[]){"fresh", NULL};
    options.output = "segmented";
    options.model = model;
    assert_true(reefmap_segment(&options, &error));
    assert_true(g_file_test("segmented/overlays/000000.jpg", G_FILE_TEST_EXISTS));
    g_autoptr(rm_labeller) masks = rm_labeller_open(&(rm_labeller_options){.masks = "segmented"}, &(rm_job){0}, &error);
    g_auto(rm_labels) labels = {0};
    assert_true(rm_labeller_run(masks, 0, NULL, &labels, &error));
    assert_int_equal(labels.ids.width, SIDE);
    int right = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        right += g_str_equal(rm_labeller_about(masks)->classes->by_id[labels.ids.pixels[i]].name,
                             NAMES[class_at(PHOTOS, i % SIDE, i / SIDE)]);
    assert_between((double)right / (SIDE * SIDE), 0.9, 1);
}

static void points_teach_the_same_model_on_any_threads(void **state)
{
    (void)state;
    g_autoptr(GString) notes = g_string_new("");
    g_autofree reefmap_accuracy *accuracy = teach(
        "photos", (reefmap_teach_options){
                      .points = "points.csv", .output = "one.model", .control = {1, NULL, collect_public_note, notes}});
    assert_says(notes->str, "such as lost");
    assert_string_equal(accuracy->held_out, "pictures");
    assert_int_equal(accuracy->classes[0].samples + accuracy->classes[1].samples, PHOTOS * POINTS);
    assert_between(accuracy->right_percent, 88, 100);
    check_on_fresh_photo("one.model");

    g_free(teach("photos",
                 (reefmap_teach_options){.points = "points.csv", .output = "three.model", .control.threads = 3}));
    reefmap_error error;
    g_autofree char *one = rm_read_text("one.model", G_MAXINT, &error),
                    *three = rm_read_text("three.model", G_MAXINT, &error);
    assert_true(g_str_equal(one, three));

    g_autoptr(rm_labeller) labeller =
        rm_labeller_open(&(rm_labeller_options){.model = "one.model", .classes = "coralscapes"}, &(rm_job){0}, &error);
    const rm_classes *classes = rm_labeller_about(labeller)->classes;
    assert_int_equal(classes->by_id[rm_classes_find(classes, "sponge")].growth, RM_GROWTH_FORM_BARREL);
    assert_false(rm_classes_have_coral(classes) || rm_classes_have_state(classes, RM_STATE_BLEACHED));
    const rm_label_error *sponge = rm_label_errors_find(classes, (bool[RM_CLASS_IDS]){[29] = true});
    assert_near(sponge->recall, accuracy->classes[!g_str_equal(accuracy->classes[0].name, "sponge")].recall_percent,
                0.01);
    assert_between(sponge->cover_error, 0, 10);
    g_autoptr(rm_labeller) masks = rm_labeller_open(&(rm_labeller_options){.masks = "segmented"}, &(rm_job){0}, &error);
    assert_int_equal(rm_labeller_about(masks)->classes->error_count, classes->error_count);
}

/* The photos as a camera stores them that tags them with an orientation, and the points in those pixels. */
static void points_are_in_stored_pixels_whatever_the_exif_tag(void **state)
{
    (void)state;
    const uint8_t turns[][3] = {{3, 2, 0}, {6, 3, 0}, {8, 1, 0}, {2, 0, 1}, {5, 3, 1}, {7, 1, 1}}; /* tag, to stored */
    g_autoptr(GString) csv = g_string_new("Name,Row,Column,Label\n");
    reefmap_error error;
    rm_random random = {1};
    assert_true(rm_make_folder("tagged", &error));
    for (int photo = 0; photo < PHOTOS; photo++) {
        g_autofree char *from = g_strdup_printf("photos/Photo%d.png", photo),
                        *to = g_strdup_printf("tagged/%d.jpg", photo);
        g_auto(rm_image) upright = {0};
        assert_true(rm_png_read(from, 3, &upright, &error));
        upright.height = 3 * SIDE / 4;
        g_auto(rm_image) stored = rm_image_turn(&upright, turns[photo][1], turns[photo][2]);
        g_autoptr(GBytes) jpeg = rm_jpeg_encode(&stored, 95);
        const uint8_t exif[] = {0xff, 0xd8, 0xff, 0xe1, 0, 34, 'E',  'x',  'i', 'f', 0, 0, 'M', 'M', 0, 42,
                                0,    0,    0,    8,    0, 1,  0x01, 0x12, 0,   3,   0, 0, 0,   1,   0, turns[photo][0],
                                0,    0,    0,    0,    0, 0};
        g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), exif, sizeof exif);
        g_byte_array_append(file, (const guint8 *)g_bytes_get_data(jpeg, NULL) + 2, (guint)g_bytes_get_size(jpeg) - 2);
        assert_true(rm_write_file(to, file->data, file->len, &error));
        for (int i = 0; i < POINTS; i++) {
            int x = rm_random_below(&random, stored.width), y = rm_random_below(&random, stored.height);
            g_string_append_printf(csv, "%d.jpg,%d,%d,%s\n", photo, y, x,
                                   NAMES[stored.pixels[3 * (y * stored.width + x) + 1] < 125]);
        }
    }
    scratch_write("tagged.csv", csv->str);
    g_autofree reefmap_accuracy *accuracy =
        teach("tagged", (reefmap_teach_options){.points = "tagged.csv", .output = "tagged.model"});
    assert_between(accuracy->right_percent, 88, 100);
    check_on_fresh_photo("tagged.model");
}

static void labels_of_coralnets_classifier_are_left_out(void **state)
{
    (void)state;
    g_autoptr(GString) csv = g_string_new("Name,Row,Column,Label code,Annotator\n"), notes = g_string_new("");
    const char *const annotators[] = {"kim", "robot", "Imported", "Alleviate"};
    for (int i = 0; i < SIDE; i++)
        g_string_append_printf(csv, "Photo1.png,%d,%d,%s,%s\n", i, i, i % 2 ? "guess" : NAMES[i / 2 % 2],
                               annotators[i % 4]);
    scratch_write("export.csv", csv->str);
    g_autofree reefmap_accuracy *accuracy =
        teach("photos", (reefmap_teach_options){.points = "export.csv",
                                                .output = "export.model",
                                                .control = {1, NULL, collect_public_note, notes}});
    assert_int_equal(accuracy->class_count, 2);
    assert_int_equal(accuracy->classes[0].samples + accuracy->classes[1].samples, SIDE / 2);
    assert_says(notes->str, "80 of the labels");
}

/* The first release wrote the model and the mask, with the tests' tiny DINOv2. */
static void a_model_of_version_1_labels_as_it_did(void **state)
{
    (void)state;
    reefmap_error error;
    reefmap_segment_options options = reefmap_default_segment_options();
    options.footage.paths = (const char *[]){VERSION_1 "photo.png", NULL};
    options.output = "old";
    options.model = VERSION_1 "sponge.model";
    assert_false(reefmap_segment(&options, &error));
    assert_says(error.message, "facebook/dinov2-small");
    desk_cache_model("dino", "facebook/dinov2-small");
    assert_true(reefmap_segment(&options, &error));
    g_auto(rm_image) then = {0}, now = {0};
    assert_true(rm_png_read(VERSION_1 "mask.png", 1, &then, &error) && rm_png_read("old/000000.png", 1, &now, &error));
    assert_int_equal(rm_image_bytes(&now), rm_image_bytes(&then));
    int differing = 0;
    for (size_t i = 0; i < rm_image_bytes(&now); i++)
        differing += now.pixels[i] != then.pixels[i];
    assert_between(differing, 0, 5);
}

static void a_few_scribbles_on_one_photo_teach(void **state)
{
    (void)state;
    reefmap_error error;
    g_auto(rm_image) mask = {0};
    assert_true(rm_png_read("masks/Photo1.png", 1, &mask, &error));
    for (int i = 0; i < SIDE * SIDE; i++)
        mask.pixels[i] = i % 97 ? RM_UNLABELLED : mask.pixels[i];
    assert_true(rm_png_write("scribbles.png", &mask, &error));
    g_autofree reefmap_accuracy *accuracy =
        teach("photos/Photo1.png", (reefmap_teach_options){.masks = "scribbles.png", .output = "mask.model"});
    assert_says(accuracy->held_out, "strips");
    assert_int_equal(accuracy->classes[0].samples + accuracy->classes[1].samples, SIDE * SIDE / 97 + 1);
    assert_string_equal(accuracy->classes[1].name, "sponge");
    check_on_fresh_photo("mask.model");
    assert_int_equal(accuracy->class_count, 2);
    /* Scribbles measure no error. */
    g_autoptr(rm_labeller) labeller =
        rm_labeller_open(&(rm_labeller_options){.model = "mask.model"}, &(rm_job){0}, &error);
    const rm_classes *classes = rm_labeller_about(labeller)->classes;
    bool sponge[RM_CLASS_IDS];
    assert_true(rm_classes_of_figure(classes, RM_BY_CLASS, "sponge", sponge));
    assert_true(isnan(rm_label_errors_margin(classes, sponge, (double[RM_CLASS_IDS]){0}).above));
    assert_true(rm_classes_have_state(classes, RM_STATE_BLEACHED) && !rm_labels_tell_state(classes, RM_STATE_BLEACHED));
    assert_true(classes->by_id[rm_classes_find(classes, "dead clam")].undetectable);
}

static void close_ups_of_one_subfolder_are_held_out_together(void **state)
{
    (void)state;
    for (int photo = 100; photo < 110; photo++)
        write_photo(photo % 2 ? "patches/SPO/one photo" : "patches/sand", photo, false);
    g_autofree reefmap_accuracy *accuracy =
        teach("patches", (reefmap_teach_options){.classes = "caribbean", .output = "patch.model"});
    assert_string_equal(accuracy->unit, "close-ups");
    assert_string_equal(accuracy->classes[0].name, "sponge");
    assert_int_equal(accuracy->classes[0].samples, 5);
    assert_near(accuracy->classes[0].recall_percent, 0, 0); /* no sponge was left to learn from */
    assert_near(accuracy->classes[1].recall_percent, 100, 0);
}

static void wrong_labels_are_refused_with_the_remedy(void **state)
{
    (void)state;
    scratch_write("outside.csv", "Name,Row,Column,Label code\nPhoto0.png,5,900,sand\n");
    scratch_write("alone.csv", "Name,Row,Column,Label code\nPhoto0.png,5,9,sand\n");
    scratch_write("strange.csv", "Name,Row,Column,Label code\nother.png,5,9,sand\n");
    const struct {
        reefmap_teach_options options;
        const char *reason;
    } cases[] = {{{.points = "outside.csv", .output = "x"}, "row 5, column 900"},
                 {{.points = "alone.csv", .output = "x"}, "two or more"},
                 {{.points = "strange.csv", .output = "x"}, "Name column"},
                 {{.points = "points.csv", .output = "points.csv"}, "is not a taught model"},
                 {{.points = "points.csv", .output = "x", .side = 3}, "--size is 3"},
                 {{.masks = "fresh", .output = "x"}, "has a mask"},
                 {{.output = "x"}, "--points or --masks"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reefmap_teach_options options = cases[i].options;
        options.pictures = (const char *[]){"photos", NULL};
        reefmap_error error;
        g_autofree reefmap_accuracy *accuracy = g_new0(reefmap_accuracy, 1);
        assert_false(reefmap_teach(&options, accuracy, &error));
        assert_int_equal(error.status, REEFMAP_BAD_INPUT);
        assert_says(error.message, cases[i].reason);
        assert_false(g_file_test("x", G_FILE_TEST_EXISTS));
    }
    reefmap_error error;
    reefmap_teach_options two = {.pictures = (const char *[]){"photos", "fresh", NULL}, .output = "x"};
    assert_false(reefmap_teach(&two, NULL, &error));
    assert_says(error.message, "fresh would be left out");
}

static void damaged_and_later_models_are_refused(void **state)
{
    (void)state;
    g_free(teach("photos", (reefmap_teach_options){.points = "points.csv", .output = "good.model"}));
    const char *cases[][3] = {{"\"version\": 2", "\"version\": 3", "Update reefmap"},
                              {"\"backbone\": \"", "\"backbone\": \"0", "another release"},
                              {"cover_error", "cover", "damaged"},
                              {"\"rows\": 2,", "\"rows\": 3,", "damaged"},
                              {"\"side\": 160", "\"side\": 99999", "damaged"},
                              {"\"sand\"", "\"mud\"", "damaged"},
                              {"\n}", "", "damaged"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reefmap_error error;
        g_autofree char *text = rm_read_text("good.model", G_MAXINT, &error);
        g_autoptr(GString) changed = g_string_new(text);
        assert_int_equal(g_string_replace(changed, cases[i][0], cases[i][1], 1), 1);
        scratch_write("bad.model", changed->str);
        assert_null(rm_labeller_open(&(rm_labeller_options){.model = "bad.model"}, &(rm_job){0}, &error));
        assert_says(error.message, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(points_teach_the_same_model_on_any_threads),
                                       cmocka_unit_test(a_few_scribbles_on_one_photo_teach),
                                       cmocka_unit_test(close_ups_of_one_subfolder_are_held_out_together),
                                       cmocka_unit_test(wrong_labels_are_refused_with_the_remedy),
                                       cmocka_unit_test(points_are_in_stored_pixels_whatever_the_exif_tag),
                                       cmocka_unit_test(labels_of_coralnets_classifier_are_left_out),
                                       cmocka_unit_test(damaged_and_later_models_are_refused),
                                       cmocka_unit_test(a_model_of_version_1_labels_as_it_did)};
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
