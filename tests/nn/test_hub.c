/* Downloads, from a mock of the hub. */
#include <math.h>

#include "metrics/cover.h"
#include "nn/catalogue.h"
#include "nn/hub.h"
#include "pipeline/output_folder.h"
#include "reefmap.h"
#include "semantics/labeller.h"
#include "support/check.h"
#include "support/desk.h"
#include "support/mock_hub.h"

#define SERVED TINY_MODELS "/segformer-older"
#define REPOSITORY "reef/model"
static const rm_job QUIET = {0};

static int empty_cache(void **state)
{
    (void)state;
    rm_remove_tree("cache");
    g_unsetenv("HF_TOKEN");
    return 0;
}

static bool downloads(reefmap_error *error)
{
    g_autofree char *folder = rm_hub_download(REPOSITORY, false, NULL, &QUIET, error),
                    *cached = rm_hub_cached(REPOSITORY);
    assert_int_equal(g_strcmp0(folder, cached), 0);
    return folder != NULL;
}

static void the_default_model_is_fetched_once_and_labels_frames(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED};
    mock_hub_start(&mock);
    g_autoptr(GString) notes = g_string_new("");
    rm_job job = {.note = collect_note, .context = notes};
    reefmap_error error;
    g_autoptr(rm_labeller) labeller = rm_labeller_open(&(rm_labeller_options){0}, &job, &error);
    assert_false(rm_labeller_about(labeller)->fell_back);
    assert_true(rm_classes_have_coral(rm_labeller_about(labeller)->classes));
    rm_cover cover =
        rm_cover_tabulate(&(rm_class_areas){[5] = 7, [17] = 2, [16] = 1}, 1, rm_labeller_about(labeller)->classes);
    assert_near(cover.living_coral.high, 30 + 1.96 * 6.71, 1e-6); /* by the built-in model's error */
    assert_true(isnan(cover.bleached_percent) && isnan(cover.dead_percent));
    rm_cover_clear(&cover);
    assert_says(notes->str, "licence");
    assert_true(g_file_test(
        "cache/huggingface/hub/models--EPFL-ECEO--segformer-b2-finetuned-coralscapes-1024-1024/snapshots/" MOCK_COMMIT
        "/model.safetensors",
        G_DIR_SEPARATOR == '/' ? G_FILE_TEST_IS_SYMLINK : G_FILE_TEST_IS_REGULAR));

    g_auto(rm_image) frame = rm_image_new(96, 64, 3);
    g_auto(rm_labels) labels = {0};
    assert_true(rm_labeller_run(labeller, 0, &frame, &labels, &error));
    assert_int_equal(labels.ids.width, 96);

    int requests = mock.requests;
    assert_true(reefmap_model_get(NULL, NULL, &error));
    assert_int_equal(mock.requests, requests);
    reefmap_model model;
    assert_true(reefmap_model_at(1, &model) && model.on_disk);
    assert_true(reefmap_model_at(2, &model) && !model.on_disk);
    assert_true(reefmap_model_at(4, &model) && !reefmap_model_at(5, &model));
}

static void a_dropped_connection_is_resumed(void **state)
{
    for (int ignores_ranges = 0; ignores_ranges <= 1; ignores_ranges++) {
        empty_cache(state);
        g_auto(mock_hub) mock = {.folder = SERVED, .cut_at = 50000, .ignores_ranges = ignores_ranges};
        mock_hub_start(&mock);
        reefmap_error error;
        assert_true(downloads(&error));
        assert_int_equal(mock.resumed_at, ignores_ranges ? 0 : 50000);
    }
}

static bool stop_part_way(void *context, const char *stage, double done)
{
    (void)context, (void)stage;
    return done < 0.2;
}

static void a_stopped_download_is_resumed_by_the_next_run(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_null(rm_hub_download(REPOSITORY, false, NULL, &(rm_job){.progress = stop_part_way}, &error));
    assert_true(downloads(&error));
    assert_between(mock.resumed_at, 1, INFINITY);
}

static void a_busy_hub_is_asked_five_more_times(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .busy = 11};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_false(downloads(&error));
    assert_says(error.message, "HTTP 503");
    assert_int_equal(mock.requests, 6);
    assert_true(downloads(&error));
}

static void an_expired_login_does_not_block_a_public_model(void **state)
{
    (void)state;
    scratch_write("cache/huggingface/token", "expired\n");
    g_auto(mock_hub) mock = {.folder = SERVED};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_true(downloads(&error));
}

static void a_redirect_without_the_size_is_followed_for_it(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .no_linked_size = true, .token = "Bearer made-up"};
    mock_hub_start(&mock);
    g_setenv("HF_TOKEN", "made-up", TRUE);
    reefmap_error error;
    assert_true(downloads(&error));
    assert_false(mock.storage_saw_token);
}

static void a_snapshot_gets_the_file_that_other_clients_need(void **state)
{
    g_auto(mock_hub) mock = {.folder = SERVED, .no_preprocessor = true};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_true(reefmap_model_get(NULL, NULL, &error));
    mock.no_preprocessor = false;
    for (int from_nothing = 0; from_nothing <= 1; from_nothing++) {
        assert_true(reefmap_model_get(NULL, NULL, &error));
        assert_shell("grep -q 1024 cache/huggingface/hub/*/snapshots/" MOCK_COMMIT "/preprocessor_config.json");
        empty_cache(state);
    }
}

static void the_python_clients_variables_hold(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .token = "Bearer made-up"};
    mock_hub_start(&mock);
    scratch_write("login", "made-up\n");
    g_setenv("HF_TOKEN_PATH", "login", TRUE);
    g_setenv("HUGGINGFACE_HUB_CACHE", "cache/elsewhere", TRUE);
    g_setenv("TRANSFORMERS_OFFLINE", "1", TRUE);
    reefmap_error error;
    assert_false(downloads(&error));
    assert_says(error.message, "TRANSFORMERS_OFFLINE");
    assert_int_equal(mock.requests, 0);
    g_unsetenv("TRANSFORMERS_OFFLINE");
    g_setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", TRUE);
    assert_false(downloads(&error));
    g_unsetenv("HF_HUB_DISABLE_IMPLICIT_TOKEN");
    assert_true(downloads(&error));
    assert_true(scratch_exists("cache/elsewhere/models--reef--model/refs/main"));
    g_unsetenv("HF_TOKEN_PATH");
    g_unsetenv("HUGGINGFACE_HUB_CACHE");
}

static void a_wrong_checksum_is_thrown_away(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .corrupt = true};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_false(downloads(&error));
    assert_says(error.message, "wrong checksum");
    mock.corrupt = false;
    assert_true(downloads(&error));
}

static void the_token_goes_to_the_hub_alone(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .token = "Bearer made-up"};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_false(downloads(&error));
    assert_says(error.message, "HF_TOKEN");
    g_setenv("HF_TOKEN", "made-up", TRUE);
    assert_true(downloads(&error));
    assert_false(mock.storage_saw_token);
}

static void a_revision_that_is_no_checksum_names_no_folder(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .commit = "../../elsewhere"};
    mock_hub_start(&mock);
    reefmap_error error;
    assert_false(downloads(&error));
    assert_false(g_file_test("cache", G_FILE_TEST_EXISTS));
}

static void check_falls_back(void)
{
    g_autoptr(GString) notes = g_string_new("");
    rm_job job = {.note = collect_note, .context = notes};
    reefmap_error error;
    g_autoptr(rm_labeller) labeller = rm_labeller_open(&(rm_labeller_options){0}, &job, &error);
    assert_true(rm_labeller_about(labeller)->fell_back);
    assert_string_equal(rm_labeller_about(labeller)->name, "builtin");
    assert_true(rm_classes_have_coral(rm_labeller_about(labeller)->classes));
    assert_says(notes->str, "reefmap model get");
}

static void a_silent_network_is_tried_once(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .silent = true};
    mock_hub_start(&mock);
    check_falls_back();
    check_falls_back();
    assert_int_equal(mock.requests, 1);
    mock.silent = false;
    reefmap_error error;
    assert_true(reefmap_model_get("coralscapes", NULL, &error));
}

static void a_busy_hub_does_not_cost_a_day(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED, .busy = 4};
    mock_hub_start(&mock);
    check_falls_back();
    reefmap_error error;
    g_autofree char *folder = rm_catalogue_try(rm_catalogue_find(RM_DEFAULT_MODEL), &QUIET, &error);
    assert_non_null(folder);
}

static void a_named_model_is_never_replaced(void **state)
{
    (void)state;
    g_auto(mock_hub) mock = {.folder = SERVED};
    mock_hub_start(&mock);
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    check_falls_back();
    reefmap_error error;
    assert_null(rm_labeller_open(&(rm_labeller_options){.model = RM_DEFAULT_MODEL}, &QUIET, &error));
    assert_says(error.message, "HF_HUB_OFFLINE");
    assert_int_equal(mock.requests, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_default_model_is_fetched_once_and_labels_frames, empty_cache),
        cmocka_unit_test_setup(a_dropped_connection_is_resumed, empty_cache),
        cmocka_unit_test_setup(a_stopped_download_is_resumed_by_the_next_run, empty_cache),
        cmocka_unit_test_setup(a_busy_hub_is_asked_five_more_times, empty_cache),
        cmocka_unit_test_setup(a_busy_hub_does_not_cost_a_day, empty_cache),
        cmocka_unit_test_setup(an_expired_login_does_not_block_a_public_model, empty_cache),
        cmocka_unit_test_setup(a_redirect_without_the_size_is_followed_for_it, empty_cache),
        cmocka_unit_test_setup(a_snapshot_gets_the_file_that_other_clients_need, empty_cache),
        cmocka_unit_test_setup(the_python_clients_variables_hold, empty_cache),
        cmocka_unit_test_setup(a_wrong_checksum_is_thrown_away, empty_cache),
        cmocka_unit_test_setup(the_token_goes_to_the_hub_alone, empty_cache),
        cmocka_unit_test_setup(a_revision_that_is_no_checksum_names_no_folder, empty_cache),
        cmocka_unit_test_setup(a_silent_network_is_tried_once, empty_cache),
        cmocka_unit_test_setup(a_named_model_is_never_replaced, empty_cache)};
    return cmocka_run_group_tests(tests, desk_enter, scratch_leave);
}
