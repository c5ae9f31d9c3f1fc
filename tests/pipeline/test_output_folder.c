#include "pipeline/archive.h"
#include "pipeline/output_folder.h"
#include "pipeline/stage_cache.h"
#include "support/scratch.h"

static const char *const EXPECTED[] = {"last", NULL};

static bool publish(const char *const *names, reefmap_error *error)
{
    g_auto(rm_folder) folder = {0};
    if (!rm_folder_take(&folder, "out", EXPECTED, error))
        return false;
    for (; *names; names++) {
        g_autofree char *path = g_build_filename(folder.staging, *names, NULL);
        scratch_write(path, "ours");
    }
    return rm_folder_publish(&folder, "last", error);
}

static void only_our_own_files_are_replaced_or_removed(void **state)
{
    (void)state;
    reefmap_error error;
    assert_true(publish((const char *const[]){"last", "a/old", "b/c/old", NULL}, &error));
    scratch_write("out/a/theirs", "theirs");
    assert_true(publish((const char *const[]){"last", "new", NULL}, &error));
    assert_shell(
        "test \"$(echo $(find out | LC_ALL=C sort))\" = 'out out/.reefmap.json out/a out/a/theirs out/last out/new'");

    assert_false(publish((const char *const[]){"last", "a/theirs", NULL}, &error));
    assert_says(error.message, "reefmap did not write it");
    assert_shell("grep -q theirs out/a/theirs; test -e out/new");
}

static void one_command_does_not_remove_the_results_of_another(void **state)
{
    (void)state;
    reefmap_error error;
    const char *const others[] = {"mark", "shared", NULL};
    assert_true(publish((const char *const[]){"last", "shared", NULL}, &error));
    rm_folder folder;
    assert_false(rm_folder_take(&folder, "out", others, &error));
    rm_folder_clear(&folder);
    assert_says(error.message, "another command's results");

    assert_shell("rm out/last out/shared");
    assert_true(rm_folder_take(&folder, "out", others, &error));
    rm_folder_clear(&folder);
}

static void a_run_that_broke_off_after_writing_in_place_can_be_repeated(void **state)
{
    (void)state;
    reefmap_error error;
    rm_folder folder;
    assert_true(rm_folder_take(&folder, "out", EXPECTED, &error));
    assert_true(rm_folder_claim(&folder, (const char *const[]){"preview", NULL}, &error));
    scratch_write("out/preview", "ours");
    rm_folder_clear(&folder);
    assert_true(publish(EXPECTED, &error));
    assert_shell("test ! -e out/preview");
}

/* A file where a folder must go stops it half way, and leaves what a kill would. */
static void publishing_that_broke_off_is_finished_by_the_next_command(void **state)
{
    (void)state;
    reefmap_error error;
    for (int by_taking = 0; by_taking <= 1; by_taking++) {
        assert_true(publish((const char *const[]){"last", "a", "c", "stale", NULL}, &error));
        assert_shell("echo old | tee out/a out/c out/last out/b");
        assert_false(publish((const char *const[]){"last", "a", "b/new", "c", "d/new", NULL}, &error));
        rm_folder_recover("out");
        assert_shell("cd out; grep ours a; grep old b; grep old c; test ! -e last; rm b");
        rm_folder folder = {0};
        if (by_taking)
            assert_true(rm_folder_take(&folder, "out", EXPECTED, &error));
        else
            rm_folder_recover("out");
        rm_folder_clear(&folder);
        assert_shell(
            "cd out; test $(cat last a b/new c d/new) = oursoursoursoursours -a ! -e stale -a ! -e reefmap-work");
        assert_true(publish(EXPECTED, &error));
        assert_shell("test $(ls out) = last");
    }
}

static void a_foreign_list_reaches_nothing_outside(void **state)
{
    (void)state;
    reefmap_error error;
    scratch_write("precious", "");
    scratch_write("elsewhere/precious", "");
    scratch_write("out/.reefmap.json",
                  "{\"program\": \"reefmap\", \"format\": 1, \"files\": [\"../precious\", \"link/precious\"]}");
    assert_shell("ln -s ../elsewhere out/link");
    assert_true(publish(EXPECTED, &error));
    assert_true(scratch_exists("precious") && scratch_exists("elsewhere/precious"));
}

static void a_foreign_journal_moves_nothing_in_or_out(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"ln -s ../../../elsewhere reefmap-work/staging/link", "link/precious"},
        {"rm -r reefmap-work/staging; ln -s ../../elsewhere reefmap-work/staging", "precious"},
        {"mkdir -p reefmap-work/staging/link/new; touch reefmap-work/staging/link/new/x;"
         "ln -s ../elsewhere link",
         "link/new/x"},
        {"true", "../../../elsewhere/precious"}};
    scratch_write("elsewhere/precious", "");
    scratch_write("elsewhere/last", "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *journal =
            g_strdup_printf("{\"last\": \"last\", \"files\": {\"last\": true, \"%s\": true}}", cases[i][1]);
        scratch_write("out/.reefmap.json", "{\"program\": \"reefmap\", \"format\": 1, \"files\": [\"last\"]}");
        scratch_write("out/reefmap-work/publishing.json", journal);
        scratch_write("out/reefmap-work/staging/last", "");
        assert_shell("cd out; %s", cases[i][0]);
        rm_folder_recover("out");
        assert_shell("test \"$(ls elsewhere | xargs)\" = 'last precious' -a ! -e out/last; rm -r out");
    }
}

static void a_folder_serves_one_run_at_a_time(void **state)
{
    (void)state;
    reefmap_error error;
    rm_folder first;
    assert_true(rm_folder_take(&first, "out", EXPECTED, &error));
    assert_false(publish(EXPECTED, &error));
    assert_says(error.message, "Another reefmap");
    assert_true(scratch_exists(first.staging));
    rm_folder_clear(&first);
    assert_false(scratch_exists("out"));
}

static void assert_makes_unfinished(int first_input, int second_input, const char *expected)
{
    g_auto(rm_session) session = {0};
    g_autoptr(GString) made = g_string_new(NULL);
    rm_session_open(&session, &(reefmap_control){.threads = 1});
    g_auto(rm_stages) stages = rm_stages_new(&session, "work");
    for (rm_stage stage = 0; stage < 3; stage++) {
        if (!rm_stage_due(&stages, stage, stage == 2 ? NULL : json_integer(stage ? second_input : first_input), 0))
            continue;
        scratch_write(rm_stage_file(&stages, stage, "data"), "data");
        rm_job_note(&session.job, "trial", "Note %d.", stage);
        g_string_append_printf(made, "%d", stage);
        assert_true(rm_stage_finish(&stages, stage, true, &(reefmap_error){0}));
    }
    assert_string_equal(made->str, expected);
    assert_int_equal(json_array_size(session.notes), 3);
    assert_string_equal(json_string_value(json_array_get(session.note_codes, 2)), "trial");
}

static void assert_makes(int first_input, int second_input, const char *expected)
{
    assert_makes_unfinished(first_input, second_input, expected);
    rm_stages_settle(&(rm_stages){.work = "work"});
}

static void a_stage_runs_again_only_if_it_must(void **state)
{
    (void)state;
    assert_makes(1, 1, "012");
    assert_makes(1, 1, "");
    assert_makes(1, 2, "12");
    assert_makes(2, 2, "012");
    assert_shell("truncate -s 1 work/depths/data");
    assert_makes(2, 2, "12");
    assert_shell("echo { >work/joins/stage.json");
    assert_makes(2, 2, "2");
    assert_shell("sed -i 's/\"build\": \"/&another/' work/depths/stage.json");
    assert_makes(2, 2, "12");
}

static void fail_first_stage(reefmap_status status)
{
    g_auto(rm_session) session = {0};
    rm_session_open(&session, &(reefmap_control){.threads = 1});
    g_auto(rm_stages) stages = rm_stages_new(&session, "work");
    assert_true(rm_stage_due(&stages, 0, json_integer(9), 0));
    assert_false(rm_stage_finish(&stages, 0, false, &(reefmap_error){.status = status}));
}

static void a_run_that_does_not_finish_costs_no_saved_stage(void **state)
{
    (void)state;
    assert_makes(1, 1, "012");
    fail_first_stage(REEFMAP_BAD_INPUT);
    assert_makes(1, 1, "");
    fail_first_stage(REEFMAP_CANCELLED);
    assert_makes(1, 1, "");
    fail_first_stage(REEFMAP_FAILED);
    assert_makes(1, 1, "");
    assert_makes_unfinished(2, 2, "012");
    assert_makes_unfinished(2, 2, "");
    assert_makes_unfinished(3, 3, "012");
    assert_makes(1, 1, "");
    assert_shell("test \"$(echo $(ls work))\" = 'depths joins path'");
}

static void a_file_that_cannot_be_linked_is_copied(void **state)
{
    (void)state;
    assert_shell("seq 100000 >long; echo old >taken"); /* no link replaces a file */
    assert_true(rm_archive_file("long", "taken", &(reefmap_error){0}));
    assert_shell("cmp long taken");
    assert_false(rm_archive_file("absent", "taken", &(reefmap_error){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_our_own_files_are_replaced_or_removed),
        scratch_test(one_command_does_not_remove_the_results_of_another),
        scratch_test(a_run_that_broke_off_after_writing_in_place_can_be_repeated),
        scratch_test(a_foreign_journal_moves_nothing_in_or_out),
        scratch_test(publishing_that_broke_off_is_finished_by_the_next_command),
        scratch_test(a_foreign_list_reaches_nothing_outside),
        scratch_test(a_folder_serves_one_run_at_a_time),
        scratch_test(a_stage_runs_again_only_if_it_must),
        scratch_test(a_run_that_does_not_finish_costs_no_saved_stage),
        scratch_test(a_file_that_cannot_be_linked_is_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
