/* The app's server, asked directly: what it refuses, and what it never loses. */
#include "base/csv.h"
#include "cli/command.h"
#include "sfm/map_file.h"
#include "support/app.h"

enum { OK = 200, BAD = 400, FORBIDDEN = 403, MISSING = 404, TOO_LARGE = 413, NAP_US = 20000 };

static int map_a_survey(void **state)
{
    int failed = enter_with_dive(state);
    assert_shell(MAP "dive/video.mp4 -o mapped --masks dive/masks --length 3 --quiet; rm -r mapped/reefmap-work");
    return failed;
}

static int start(void **state)
{
    assert_shell("rm -rf surveys; mkdir surveys; cp -r mapped surveys/north");
    app a = app_start("surveys");
    *state = g_memdup2(&a, sizeof a);
    return 0;
}

static int stop(void **state)
{
    app *a = *state;
    if (a->process)
        app_quit(a);
    g_free(a);
    return 0;
}

static int status_of(const app *a, const char *token, const char *host, const char *more)
{
    g_autofree char *request =
        g_strdup_printf("POST /classes?survey=north%s%s HTTP/1.1\r\nHost: %s:%d\r\n%sConnection: close\r\n\r\n",
                        token ? "&token=" : "", token ? token : "", host, a->port, more);
    return app_exchange(a, request, NULL);
}

static void only_its_own_page_with_this_starts_token_is_answered(void **state)
{
    app *a = *state;
    g_autofree char *own = g_strdup_printf("Origin: http://127.0.0.1:%d\r\n", a->port), *old = g_strdup(a->token);
    assert_int_equal(status_of(a, a->token, "127.0.0.1", own), OK);
    assert_int_equal(status_of(a, a->token, "localhost", ""), OK);
    assert_int_equal(status_of(a, NULL, "127.0.0.1", own), FORBIDDEN);
    assert_int_equal(status_of(a, "", "127.0.0.1", own), FORBIDDEN);
    assert_int_equal(status_of(a, a->token + 1, "127.0.0.1", own), FORBIDDEN);
    assert_int_equal(status_of(a, a->token, "reef.example", ""), FORBIDDEN);
    assert_int_equal(status_of(a, a->token, "127.0.0.1", "Origin: http://reef.example\r\n"), FORBIDDEN);
    assert_int_equal(status_of(a, a->token, "127.0.0.1", "Origin: http://127.0.0.1:1\r\n"), FORBIDDEN);
    assert_int_equal(status_of(a, a->token, "127.0.0.1", "Origin: null\r\n"), FORBIDDEN);
    assert_int_equal(status_of(a, a->token, "127.0.0.1", "Content-Length: 5000000\r\n"),
                     TOO_LARGE); /* with no byte sent */
    assert_int_equal(app_ask(a, "/quit", NULL, NULL), MISSING);
    assert_int_equal(app_ask(a, "/edit?survey=north", "[", NULL), BAD);
    assert_shell("grep -q ' 0100007F:%04X 00000000:0000 0A ' /proc/net/tcp", a->port); /* listens on 127.0.0.1 alone */
    app_quit(a);
    *a = app_start("surveys");
    assert_int_equal(status_of(a, old, "127.0.0.1", ""), FORBIDDEN);
}

static void nothing_outside_the_chosen_folders_is_served(void **state)
{
    const app *a = *state;
    assert_shell(
        "echo secret >outside.txt; ln -s ../../outside.txt surveys/north/link.txt; ln -s ../mapped surveys/linked;"
        "ln -s ../.. surveys/north/up");
    static const char *const targets[] = {
        "/file?survey=north&path=../../outside.txt", "/file?survey=north&path=tables/..%2F..%2F..%2Foutside.txt",
        "/file?survey=north&path=/etc/passwd",       "/file?survey=north&path=link.txt",
        "/file?survey=north&path=up/outside.txt",    "/file?survey=..&path=outside.txt",
        "/file?survey=linked&path=cover.csv",        "/state?survey=../mapped"};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        assert_int_equal(app_ask(a, targets[i], NULL, NULL), FORBIDDEN);
    assert_int_equal(app_ask(a, "/file?survey=north&path=cover.csv", NULL, NULL), OK);
    assert_int_equal(app_ask(a, "/frame?recordings=0&share=0&width=64", NULL, NULL), BAD);
    static const char *const jobs[] = {"{'kind':'update','survey':'../mapped'}",
                                       "{'kind':'compare','survey':'north','earlier':['../mapped']}",
                                       "{'kind':'relabel','survey':'north','options':{'model':'../outside.txt'}}",
                                       "{'kind':'scale','survey':'north','options':{'output':'elsewhere'}}",
                                       "{'kind':'map','survey':'new','recordings':'0'}"};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        assert_int_equal(app_ask(a, "/add-job", jobs[i], NULL), BAD);
    g_autofree char *reply = NULL,
                    *request = g_strdup_printf(
                        "GET /file?survey=north&path=report.html&token=%s HTTP/1.0\r\nHost: localhost:%d\r\n\r\n",
                        a->token, a->port);
    app_exchange(a, request, &reply);
    assert_says(reply, "Content-Security-Policy: sandbox ");
}

static json_t *await_job(const app *a, const char *state, const char *field)
{
    for (;; g_usleep(NAP_US)) {
        g_autoptr(json_t) status = app_get(a, "/status");
        json_t *job = rm_json_at(status, "jobs.0");
        if (g_str_equal(rm_json_text_at(job, "state"), state) && json_object_get(job, field))
            return json_incref(job);
        if (g_str_equal(rm_json_text_at(job, "state"), "failed") || g_str_equal(rm_json_text_at(job, "state"), "done"))
            fail_msg("The job ended as %s", json_dumps(job, 0));
    }
}

static void edits_show_at_once_as_the_command_gives_them_and_keep_the_users_file(void **state)
{
    const app *a = *state;
    g_autoptr(json_t) about = app_get(a, "/open?survey=north"), before = app_get(a, "/state?survey=north");
    const char *first = rm_json_text_at(before, "colonies.0.anchor"),
               *second = rm_json_text_at(before, "colonies.1.anchor");
    assert_int_equal(json_array_size(json_object_get(before, "colonies")), summary_number("mapped", "colonies.listed"));
    g_autofree char *own = g_strdup_printf("Edits of May\nWho;Action;Colony\n\"Ana; boat 2\";delete;%s\n", first);
    scratch_write("surveys/north/edits.csv", own);
    g_autoptr(json_t) after =
        app_post(a, "/edit?survey=north",
                 "{'add':[{'action':'define','class':'=Favia <b>','other':'massive/meandering alive'},"
                 "{'action':'relabel','colony':'%s','class':'=Favia <b>'},{'action':'note','colony':'%s','note':'@tag, "
                 "\\'12\\''},"
                 "{'action':'paint','class':'sponge','outline':'POLYGON((1 -1,2 -1,2 1,1 1,1 -1))','reference':'%s'}]}",
                 second, second, rm_json_text_at(about, "reference"));
    assert_string_equal(rm_json_text_at(after, "edits.0.Who"), "Ana; boat 2");
    assert_string_equal(rm_json_text_at(after, "edits.3.note"), "@tag, \"12\"");
    assert_shell("cd surveys/north; grep -q 'Edits of May' edits-original.csv; grep -q \",'=Favia\" edits.csv; cp "
                 "edits.csv saved");

    g_autofree char *again = g_strdup_printf("{'add':[{'action':'delete','colony':'%s'}]}", first);
    assert_int_equal(app_ask(a, "/edit?survey=north", again, NULL), BAD);
    assert_int_equal(app_ask(a, "/edit?survey=north", "{'add':[{'action':'add','class':'kelp'}]}", NULL), BAD);
    assert_int_equal(app_ask(a, "/edit?survey=north", "{'remove':['0123']}", NULL), BAD);
    assert_shell("cmp surveys/north/edits.csv surveys/north/saved");

    json_decref(app_post(a, "/add-job", "{'kind':'update','survey':'north'}"));
    json_decref(await_job(a, "done", "id"));
    g_autoptr(json_t) status = app_get(a, "/status");
    assert_true(json_is_false(rm_json_at(status, "surveys.0.outdated")));
    assert_int_equal(json_array_size(json_object_get(after, "colonies")),
                     summary_number("surveys/north", "colonies.listed"));
    reefmap_error error;
    g_autoptr(rm_csv) cover = rm_csv_read("surveys/north/cover.csv", "class,percent", &error);
    assert_int_equal(rm_csv_rows(cover), json_array_size(json_object_get(after, "cover")));
    for (int row = 0; row < rm_csv_rows(cover); row++)
        assert_near(g_ascii_strtod(rm_csv_optional(cover, row, "percent"), NULL),
                    rm_json_number_at(json_array_get(json_object_get(after, "cover"), row), "percent"), 0.002);
    assert_run(0, "received 3 corrections", "reefmap methods surveys/north");
}

typedef struct {
    app server; /* with a token of its own, which outlasts the server */
    const char *anchor, *name;
    int wanted;
    _Atomic int saved;
} tab;

static void an_unjoined_part_is_reviewed_as_its_own_files_have_it(void **state)
{
    const app *a = *state;
    assert_shell(
        MAP
        "\"$FIXTURES/cut/video.mp4\" --masks \"$FIXTURES/cut/masks\" --from 6 --to 13 --altitude 1.3 -o surveys/cut");
    double whole = summary_number("surveys/cut", "colonies.listed"),
           listed = summary_number("surveys/cut/unjoined/1", "colonies.listed");
    g_autoptr(json_t) about = app_get(a, "/open?survey=cut/unjoined/1"),
                      before = app_get(a, "/state?survey=cut/unjoined/1");
    assert_int_equal(json_array_size(json_object_get(before, "colonies")), listed);
    g_autoptr(json_t) summary = rm_json_read("surveys/cut/unjoined/1/summary.json", &(reefmap_error){0});
    assert_string_equal(rm_json_text_at(about, "reference"), rm_json_text_at(summary, "edits.reference"));
    json_decref(app_post(a, "/edit?survey=cut/unjoined/1", "{'add':[{'action':'delete','colony':'%s'}]}",
                         rm_json_text_at(before, "colonies.0.anchor")));
    g_autoptr(json_t) status = app_get(a, "/status");
    assert_string_equal(rm_json_text_at(status, "surveys.0.parts.0.name"), "cut/unjoined/1");
    assert_true(json_is_true(rm_json_at(status, "surveys.0.outdated")));
    assert_shell("reefmap update surveys/cut");
    assert_int_equal(summary_number("surveys/cut/unjoined/1", "colonies.listed"), listed - 1);
    assert_int_equal(summary_number("surveys/cut", "colonies.listed"), whole);
}

static void *write_notes(void *context)
{
    for (tab *t = context; t->saved < t->wanted; t->saved++) {
        g_autofree char *body =
            g_strdup_printf("{'add':[{'action':'note','colony':'%s','note':'%s%d'}]}", t->anchor, t->name, t->saved);
        if (app_ask(&t->server, "/edit?survey=north", body, NULL) != OK)
            break;
    }
    return NULL;
}

/* The tabs never stop editing, so the server dies in the middle of an edit. */
static void two_tabs_and_a_kill_lose_no_saved_edit(void **state)
{
    enum { TABS = 2, BEFORE_KILL = 4 };
    app *a = *state;
    g_autoptr(json_t) before = app_get(a, "/state?survey=north");
    g_autofree char *token = g_strdup(a->token);
    const char *anchor = rm_json_text_at(before, "colonies.0.anchor");
    tab tabs[TABS] = {{{.token = token, .port = a->port}, anchor, "left", G_MAXINT, 0},
                      {{.token = token, .port = a->port}, anchor, "right", G_MAXINT, 0}};
    GThread *threads[TABS] = {g_thread_new("left", write_notes, tabs), g_thread_new("right", write_notes, tabs + 1)};
    while (MIN(tabs[0].saved, tabs[1].saved) < BEFORE_KILL)
        g_usleep(NAP_US);
    app_kill(a);
    for (int i = 0; i < TABS; i++) {
        g_thread_join(threads[i]);
        assert_shell("for n in $(seq 0 %d); do grep -c \",%s$n$\" surveys/north/edits.csv | grep -qx 1; done",
                     tabs[i].saved - 1, tabs[i].name);
    }
    *a = app_start("surveys");
    g_autoptr(json_t) after = app_get(a, "/state?survey=north");
    size_t count = json_array_size(json_object_get(after, "edits"));
    assert_between((double)count, tabs[0].saved + tabs[1].saved, tabs[0].saved + tabs[1].saved + TABS);
    g_autoptr(json_t) undone =
        app_post(a, "/edit?survey=north", "{'remove':['%s']}", rm_json_text_at(after, "edits.1.id"));
    assert_string_equal(rm_json_text_at(undone, "edits.1.id"), rm_json_text_at(after, "edits.2.id"));
    assert_string_equal(rm_json_text_at(undone, "colonies.0.note"), rm_json_text_at(after, "colonies.0.note"));
}

/* The ends are two points 0.8 units apart, projected into a photo and its partner. */
static void picked_distances_set_the_scale_and_come_back_as_they_were_given(void **state)
{
    const app *a = *state;
    g_autoptr(rm_map) map = rm_map_load("mapped/reconstruction/control/map.bin", NULL, &(reefmap_error){0});
    g_autoptr(json_t) before = app_get(a, "/picking?survey=north");
    const json_t *photos = json_object_get(before, "photos"), *pair[2] = {json_array_get(photos, 0)};
    pair[1] = json_array_get(photos, (size_t)rm_json_number_at(pair[0], "partner"));
    const rm_map_frame *last = rm_map_frame_at(map, (int)rm_json_number_at(pair[1], "frame"));
    const rm_vec3 ends[2] = {rm_pose_apply_inverse(&last->cam_from_world, (rm_vec3){-0.4, 0, 2}),
                             rm_pose_apply_inverse(&last->cam_from_world, (rm_vec3){0.4, 0, 2})};
    g_autoptr(GString) marks = g_string_new("name,frame,column,row");
    for (int i = 0; i < 4; i++) {
        const json_t *photo = pair[i % 2];
        int frame = (int)rm_json_number_at(photo, "frame");
        rm_vec2 pixel;
        assert_true(rm_map_project(map, rm_map_frame_at(map, frame), ends[i / 2], &pixel));
        g_string_append_printf(marks, "\\n%c,%d,%f,%f", 'a' + i / 2, frame,
                               ((pixel.x + 0.5) / map->lens.width - rm_json_number_at(photo, "shares.2")) /
                                   rm_json_number_at(photo, "shares.0"),
                               ((pixel.y + 0.5) / map->lens.height - rm_json_number_at(photo, "shares.5")) /
                                   rm_json_number_at(photo, "shares.4"));
    }
    json_decref(
        app_post(a, "/add-job", "{'kind':'scale','survey':'north','marks':'%s','bars':'a,b,1,0.01'}", marks->str));
    json_decref(await_job(a, "done", "id"));
    assert_near(summary_number("surveys/north", "scale.metres_per_unit"), 1 / 0.8, 0.005);
    g_autoptr(json_t) after = app_get(a, "/picking?survey=north");
    assert_int_equal(json_array_size(json_object_get(after, "marks")), 4);
    assert_near(rm_json_number_at(after, "bars.0.distance"), 1, 0);
    assert_string_equal(rm_json_text_at(after, "results.0.status"), "used");
}

static void a_dive_resumes_after_a_crash_and_can_be_cancelled(void **state)
{
    app *a = *state;
    assert_shell("mkdir -p card/DCIM/100GOPRO; cd card/DCIM/100GOPRO; echo no video >GX010007.MP4;"
                 "ln -s ../../../dive/video.mp4 GX010042.MP4; cp GX010042.MP4 GX020042.MP4");
    g_autofree char *card = g_canonicalize_filename("card", NULL);
    g_autoptr(json_t) found = app_post(a, "/choose", "{'path':'%s'}", card);
    assert_int_equal(json_array_size(json_object_get(found, "recordings")), 2);
    assert_near(rm_json_number_at(found, "recordings.1.files"), 2, 0);
    assert_int_equal(app_ask(a, "/frame?recordings=1&share=1&width=64", NULL, NULL), OK);
    assert_int_equal(app_ask(a, "/add-job", "{'kind':'map','survey':'north','recordings':'1'}", NULL), BAD);

    json_decref(app_post(a, "/add-job", "{'kind':'map','survey':'south','recordings':'0','options':{'model':'none'}}"));
    g_autoptr(json_t) failed = await_job(a, "failed", "failure");
    assert_says(rm_json_text_at(failed, "failure"), "GX010007.MP4");
    json_decref(app_post(a, "/add-job", "{'kind':'map','survey':'south','recordings':'1','options':{'model':'none'}}"));
    json_decref(await_job(a, "running", "percent"));
    app_kill(a);
    assert_shell("flock surveys/south/reefmap-work/lock true"); /* the command ends with the app */
    *a = app_start("surveys");
    g_autoptr(json_t) resumed = await_job(a, "running", "percent");
    assert_says(rm_json_text_at(resumed, "command"), "GX020042.MP4 --output=");
    json_decref(app_post(a, "/job", "{'id':1,'action':'cancel'}"));
    json_decref(await_job(a, "cancelled", "id"));
    json_decref(app_post(a, "/job", "{'id':1,'action':'forget'}"));
    assert_false(scratch_exists("surveys/south"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_its_own_page_with_this_starts_token_is_answered, start, stop),
        cmocka_unit_test_setup_teardown(nothing_outside_the_chosen_folders_is_served, start, stop),
        cmocka_unit_test_setup_teardown(edits_show_at_once_as_the_command_gives_them_and_keep_the_users_file, start,
                                        stop),
        cmocka_unit_test_setup_teardown(an_unjoined_part_is_reviewed_as_its_own_files_have_it, start, stop),
        cmocka_unit_test_setup_teardown(two_tabs_and_a_kill_lose_no_saved_edit, start, stop),
        cmocka_unit_test_setup_teardown(picked_distances_set_the_scale_and_come_back_as_they_were_given, start, stop),
        cmocka_unit_test_setup_teardown(a_dive_resumes_after_a_crash_and_can_be_cancelled, start, stop),
    };
    return cmocka_run_group_tests(tests, map_a_survey, scratch_leave);
}
