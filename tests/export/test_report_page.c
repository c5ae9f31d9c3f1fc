/* The report in a browser, used as a person would. */
#include "base/json.h"
#include "export/page.h"
#include "semantics/label_errors.h"
#include "support/check.h"
#include "support/showcase.h"
#include "surface/dsm.h"

#define SCENE ".stage canvas:last-of-type"
#define MAP "#maps .plans canvas"

static void open_report(showcase *s)
{
    showcase_export(s, 0);
    showcase_browse(s, "report.html");
}

static void click_scene(browser *b, double x, double y, double z)
{
    g_autofree char *spot = g_strdup_printf("report.scene.camera.project([%g, %g, %g])", x, y, z);
    browser_click_in(b, SCENE, spot);
}

static void click_map(browser *b, double x, double y)
{
    g_autofree char *spot = g_strdup_printf(
        "((v) => [box.width / 2 + (%g - v.x) * v.zoom, box.height / 2 - (%g - v.y) * v.zoom])(report.maps.plan.view)",
        x, y);
    browser_click_in(b, MAP, spot);
}

/* Red minus blue, as WebGL drew the top of the first colony. */
static double dome_redness(browser *b)
{
    browser_text(b, "$('.stage').scrollIntoView({ block: 'nearest' })");
    return browser_number(
        b, "(({ reef, camera }) => { const copy = html('canvas', { width: reef.width, height: reef.height "
           "}).getContext('2d');"
           "copy.drawImage(reef, 0, 0); const [x, y] = camera.project([0.6, 0.4, 0.24]);"
           "const [red, , blue] = copy.getImageData(x, y, 1, 1).data; return red - blue; })(report.scene)");
}

static void check_the_3d_view(browser *b)
{
    browser_click(b, "#scene [data-choice=class]");
    browser_click(b, "#path");
    assert_true(dome_redness(b) > 150); /* massive coral is orange */
    browser_click(b, "#legend input[value='17']");
    assert_true(dome_redness(b) < 100);
    assert_near(browser_number(b, "$('#colony-list tbody').rows.length"), 2, 0);
    browser_click(b, "#legend input[value='17']");

    double heading = browser_number(b, "report.scene.camera.heading"),
           range = browser_number(b, "report.scene.camera.range");
    browser_drag(b, SCENE, -30, 20);
    browser_wheel(b, SCENE, 60);
    assert_true(browser_number(b, "report.scene.camera.heading") > heading);
    assert_true(browser_number(b, "report.scene.camera.range") > range);
}

static void check_the_ruler(browser *b)
{
    browser_click(b, "#scene .ruler");
    click_scene(b, 1, -0.8, 0);
    click_scene(b, 2.5, 0, 0);
    assert_near(browser_number(b, "parseFloat($('#reading').textContent)"), 1.7, 0.03);
    browser_click(b, "#prompt input");
    browser_type(b, "2");
    assert_shows(b, "#prompt code", "reefmap scale DIR --distance 2 --points=");
    browser_press(b, "Escape");
}

static void check_the_links_between_views(browser *b)
{
    click_scene(b, 0.6, 0.4, 0.25);
    assert_shows(b, "#colony", "Colony 1");
    assert_shows(b, "#colony", "litres");
    assert_true(browser_number(b, "$('#colony img').naturalWidth") >= 64);
    assert_true(browser_number(b, "report.scene.shape.lines.length") > 5);
    assert_shows(b, "tr[aria-selected=true]", "massive/meandering alive");

    browser_click(b, "#maps [title]");
    click_map(b, 1.4, -0.4);
    assert_shows(b, "#colony", "branching alive");
    assert_near(browser_number(b, "report.scene.camera.target[0]"), 1.4, 0.03);

    browser_click(b, "#colony-list th:nth-child(4) button");
    assert_string_equal(browser_text(b, "[...$('#colony-list tbody').rows].map((row) => row.cells[0].textContent)"),
                        "1,3,2,4");
    browser_click(b, "#colony-list th:nth-child(4) button");
    browser_click(b, "#colony-list tbody tr");
    assert_shows(b, "#colony", "sponge");
    assert_near(browser_number(b, "report.maps.plan.view.x"), 2.6, 0.03);
}

static void the_report_can_be_explored_saved_and_printed(void **state)
{
    showcase *s = *state;
    open_report(s);
    browser *b = s->browser;
    assert_shows(b, ".headline.good", "Mapped in one piece");
    assert_shows(b, "#verdict", "4% in every length, 8% in areas and densities, and 12% in volumes");
    assert_near(browser_number(b, "document.querySelectorAll('.chart').length"), 7, 0);
    check_the_3d_view(b);
    check_the_ruler(b);
    check_the_links_between_views(b);

    g_autofree char *path = browser_download(b, "#growth-forms + * .quiet"), *submap = NULL;
    assert_true(g_file_get_contents(path, &submap, NULL, NULL));
    assert_true(g_str_has_prefix(submap, "<svg xmlns=") && strstr(submap, ">sand<"));
    assert_between(browser_print(b), 3, 8);
    assert_near(browser_number(b, "document.querySelectorAll('.printed canvas').length"), 3, 0);
    assert_near(browser_number(b, "$('#scene .printed canvas').getContext('2d').getImageData(0, 0, 1, 1).data[3]"), 255,
                0);
}

static uint32_t colony_at(const showcase *s, double x, double y)
{
    g_autoptr(rm_dsm) view = rm_dsm_new(s->reef.surface, NULL);
    return s->reef.surface->colony[view->point[rm_dsm_index(view, x, y)]];
}

static void corrections_reach_the_next_run(void **state)
{
    showcase *s = *state;
    g_autofree char *earlier = g_strdup_printf("Colony;Action\n%s;delete\n", s->ecology->colonies[3].anchor);
    g_autofree char *elsewhere = garden_file(earlier);
    s->results.edits_path = elsewhere;
    open_report(s);
    garden_forget(g_steal_pointer(&elsewhere));
    browser *b = s->browser;
    click_map(b, 0.6, 0.4);
    browser_click(b, "#split");
    click_map(b, 0.6, 0.55);
    click_map(b, 0.6, 0.25);
    click_map(b, 1.4, -0.4);
    browser_text(b,
                 "Object.assign($('#colony select'), { value: 'acropora alive' }).dispatchEvent(new Event('change'))");
    browser_click(b, "#merge");
    click_map(b, 1.9, 0.3);
    browser_click(b, "#delete");
    browser_click(b, "#edits li:last-child button");
    showcase_browse(s, "report.html");
    assert_shows(b, "#edits", "3 corrections");

    g_autofree char *saved = browser_download(b, "#save-edits");
    assert_string_equal(saved, s->edits_path);
    showcase_measure(s, true);
    assert_memory_equal(&s->ecology->edits, (&(rm_edit_counts){.applied = {1, 1, 1, 1}}), sizeof(rm_edit_counts));
    assert_int_equal(colony_at(s, 0.5, 0.5), colony_at(s, 0.7, 0.5));
    assert_int_not_equal(colony_at(s, 0.6, 0.5), colony_at(s, 0.6, 0.3));
    s->results.edits_path = s->edits_path;
    open_report(s);
    assert_string_equal(browser_text(b, "$('#edits').hidden"), "true");
    assert_shows(b, "#verdict", "made 4 corrections");
}

static void draw_square(browser *b, double x, double y, double side)
{
    browser_click(b, "#maps [title]");
    for (int corner = 0; corner < 4; corner++)
        click_map(b, x + side * (corner == 1 || corner == 2), y + side * (corner >= 2));
}

static void outlines_drawn_on_the_map_reach_the_next_run(void **state)
{
    showcase *s = *state;
    s->ecology->colonies[2].risk.fused = 0.5;
    open_report(s);
    browser *b = s->browser;
    assert_shows(b, "#checks", "1 of 1");
    browser_click(b, "#checks .check");
    assert_shows(b, "#colony", "several colonies");
    browser_click(b, "#redraw");
    draw_square(b, 1.85, 0.15, 0.3);
    browser_click(b, "#finish-redraw");
    static const char *const ends[] = {"#finish-add", "#finish-paint"};
    for (int i = 0; i < 2; i++) {
        browser_click(b, "#draw");
        draw_square(b, 0.2 + 0.6 * i, 0.75, 0.2);
        browser_text(b, "Object.assign($('#drawn-class'), { value: %d }).dispatchEvent(new Event('change'))",
                     i ? ROCK : SPONGE);
        browser_click(b, ends[i]);
    }
    g_free(browser_download(b, "#save-edits"));
    showcase_measure(s, true);
    rm_edit_counts expected = {{[RM_EDIT_ADD] = 1, [RM_EDIT_REDRAW] = 1, [RM_EDIT_PAINT] = 1}, 0};
    assert_memory_equal(&s->ecology->edits, &expected, sizeof expected);
    assert_near(garden_colony_at(s->ecology, 0.3, 0.85)->planar_area.value, 0.04, 0.003);
    assert_near(garden_colony_at(s->ecology, 2, 0.3)->planar_area.value, 0.09, 0.005);
    open_report(s);
    assert_string_equal(browser_text(b, "$('#edits').hidden && $('#checks').hidden"), "true");
}

static void a_poor_survey_says_so_and_shows_no_sizes(void **state)
{
    showcase *s = *state;
    const char *markup = "</script><!--<img src=x onerror=\"document.title='run'\">";
    for (int i = 12; i < rm_map_frame_count(s->reef.map); i++)
        rm_map_frame_at(s->reef.map, i)->part = i < 18 ? RM_UNPOSED : 1;
    for (int id = 0; id < RM_CLASS_IDS; id++)
        s->reef.classes->by_id[id].coral = false;
    g_strlcpy(s->reef.classes->by_id[SAND].name, markup, RM_CLASS_TEXT);
    json_object_set_new(s->summary, "notes", json_pack("[s]", "Chapter 2 is missing."));
    json_object_set_new(s->summary, "labels", json_pack("{s:s, s:b}", "name", "builtin", "fell_back", true));
    s->results.title = markup;
    showcase_measure(s, false);
    open_report(s);
    browser *b = s->browser;
    assert_shows(b, ".headline.bad",
                 "Only 38% of the footage is in this map, some footage could not be joined, there is no "
                 "scale and there are no coral classes.");
    assert_shows(b, "#verdict", "Chapter 2 is missing.");
    assert_shows(b, "#verdict", "--model builtin");
    assert_shows(b, ".advice", "Keep reef in the picture");
    assert_shows(b, "h1", markup);
    assert_shows(b, "#legend", markup);
    assert_true(g_str_has_prefix(browser_text(b, "document.title"), markup));
    click_map(b, 0.6, 0.4);
    assert_shows(b, "#colony", "no scale");
    assert_string_equal(browser_text(b, "/\\d\\s(c?m|litres)\\b/.exec(document.body.innerText)"), "null");
}

static void a_survey_without_labels_still_shows_its_reef(void **state)
{
    showcase *s = *state;
    memset(s->reef.classes, 0, sizeof *s->reef.classes);
    memset(s->reef.surface->class_id, 0, (size_t)s->reef.surface->count);
    s->results.summary = NULL;
    showcase_measure(s, true);
    open_report(s);
    assert_shows(s->browser, ".headline", "Nothing was labelled");
    browser_click(s->browser, "#path");
    assert_true(dome_redness(s->browser) > 50); /* brown */
}

static void a_models_errors_stand_beside_its_cover(void **state)
{
    showcase *s = *state;
    s->reef.classes->by_id[1].undetectable = true;
    assert_true(rm_label_errors_from_csv(s->reef.classes,
                                         "name,cover_error,cover_bias,precision,recall,frames\nsand,3,0,95,95,9\n"
                                         "coral bleached,2,0,60,30,3\nliving coral,4,0,90,90,20\n",
                                         "errors", &(reefmap_error){0}));
    json_object_set_new(s->summary, "labels", json_pack("{s:s}", "name", "builtin"));
    json_object_update_new(json_object_get(s->summary, "labels"), rm_label_errors_describe(s->reef.classes));
    showcase_measure(s, true);
    open_report(s);
    assert_shows(s->browser, "#verdict", "typically 4.0 points off");
    assert_shows(s->browser, ".figures", "unverified: 0.0 to");
    assert_shows(s->browser, ".figures", "Bleached–the labels cannot tell");
    assert_shows(s->browser, "#cover", "% (error 3.0)");
    assert_shows(s->browser, "#cover", "% (untested)");
    assert_shows(s->browser, "#label-errors", "cannot show seagrass");
    assert_shows(s->browser, "#withheld", "found 30% of the bleached coral");
}

static void verified_cover_leads_the_page(void **state)
{
    showcase *s = *state;
    json_object_set_new(s->summary, "labels", json_pack("{s:s}", "name", "coralscapes"));
    open_report(s);
    assert_shows(s->browser, ".headline", "uncorrected");
    for (int percent = 20; percent <= 30; percent += 10) { /* the second replaces the first */
        const char *row = "{ss,ss,si,si,si}";
        g_autoptr(json_t) verified = json_pack("{si,s[oo]}", "points", 300, "rows",
                                               json_pack(row, "class", "</script>", "level", "class", "percent",
                                                         percent, "low_percent", 15, "high_percent", 35),
                                               json_pack(row, "class", "living coral", "level", "total", "percent",
                                                         percent + 1, "low_percent", 16, "high_percent", 36));
        assert_true(rm_page_amend(showcase_path(s, "report.html"), verified, &(reefmap_error){0}));
    }
    showcase_browse(s, "report.html");
    assert_shows(s->browser, ".headline", "Mapped in one piece");
    assert_shows(s->browser, ".figures", "31.0%verified: 16.0 to 36.0%");
    assert_shows(s->browser, "#verified", "</script>: 30.0%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        showcase_test(the_report_can_be_explored_saved_and_printed),
        showcase_test(corrections_reach_the_next_run),
        showcase_test(outlines_drawn_on_the_map_reach_the_next_run),
        showcase_test(a_models_errors_stand_beside_its_cover),
        showcase_test(verified_cover_leads_the_page),
        showcase_test(a_poor_survey_says_so_and_shows_no_sizes),
        showcase_test(a_survey_without_labels_still_shows_its_reef),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
