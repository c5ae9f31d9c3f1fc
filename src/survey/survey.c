/* The pipeline (docs/architecture.md). */

#include "survey/camera.h"
#include "survey/options.h"
#include "survey/summary.h"

static const char *const RESULT_NAMES[] = {"trajectory.tum", "cloud.ply", "colonies.csv", "cover.csv", "report.html",
                                           RM_SUMMARY_NAME,  NULL};
static const char RECIPE_NAME[] = "recipe.json";

static bool run_stages(rm_run *run, reefmap_error *error)
{
    if (!rm_run_path(run, error))
        return false;
    if (run->options.until && !rm_joins_possible(run->map))
        return true;
    if (run->options.until)
        rm_session_skip(&run->session, -RM_WORK_DEPTHS);
    if (!rm_run_depths(run, error) || !rm_run_joins(run, error))
        return false;
    return run->options.until || (rm_run_surface(run, error) && rm_run_labels(run, error));
}

static void clear_run(rm_run *run)
{
    rm_footage_close(run->footage);
    g_clear_pointer(&run->labeller, rm_labeller_free);
    g_clear_pointer(&run->boxes, rm_boxes_free);
    g_clear_pointer(&run->map, rm_map_free);
    g_clear_pointer(&run->depths, rm_depths_free);
    rm_store_free(run->pictures);
    g_free(run->classes);
    rm_stages_clear(&run->stages);
    rm_folder_clear(&run->folder);
    rm_session_close(&run->session);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_run, clear_run)

static bool begin(rm_run *run, const char *folder, const reefmap_control *control, reefmap_error *error)
{
    run->started = g_get_monotonic_time();
    rm_session_open(&run->session, control);
    bool taken = rm_folder_take(&run->folder, folder, RESULT_NAMES, error);
    run->stages = (rm_stages){.session = &run->session, .work = run->folder.work};
    return taken;
}

/* All that can be wrong with the inputs is found before the long work starts. */
static bool open_inputs(rm_run *run, reefmap_error *error)
{
    const reefmap_options *options = &run->options;
    bool fresh = !run->stages.reuse_only;
    if (fresh && options->camera && !rm_camera_read(options->camera, &run->lens, error))
        return false;
    if (options->boxes && !options->until) {
        run->boxes = rm_boxes_read(options->boxes, options->classes, error);
        return run->boxes != NULL;
    }
    run->labelled = !options->until && (options->masks || g_strcmp0(options->model, "none") != 0);
    if (!run->labelled || !fresh)
        return true;
    rm_labeller_options labels = {
        .masks = options->masks, .model = options->masks ? NULL : options->model, .classes = options->classes};
    run->labeller = rm_labeller_open(&labels, &run->session.job, error);
    return run->labeller != NULL;
}

static void plan_work(rm_run *run)
{
    double total = RM_WORK_READING + RM_WORK_PATH;
    if (run->options.until)
        total += RM_WORK_JOINS; /* the depths come on top, if there is anything to join */
    else
        total += RM_WORK_DEPTHS + RM_WORK_JOINS + RM_WORK_SURFACE + RM_WORK_ECOLOGY + RM_WORK_EXPORTS;
    if (run->labelled)
        total += run->labeller && !rm_labeller_about(run->labeller)->cheap ? RM_WORK_LARGE_MODEL : RM_WORK_LABELS;
    rm_session_plan(&run->session, total);
}

static json_t *absolute_path(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return rm_json_text(absolute);
}

/* What reefmap_rescale needs to make the results again from anywhere. `notes` are those made before any stage. */
static bool save_recipe(const rm_run *run, json_t *notes, reefmap_error *error)
{
    json_t *options = rm_options_to_json(&run->options), *footage = json_array();
    for (const char *const *path = run->options.footage.paths; *path; path++)
        json_array_append_new(footage, absolute_path(*path));
    if (run->options.boxes)
        json_object_set_new(options, "boxes", absolute_path(run->options.boxes));
    if (run->options.classes && g_file_test(run->options.classes, G_FILE_TEST_EXISTS))
        json_object_set_new(options, "classes", absolute_path(run->options.classes));
    g_autoptr(json_t) recipe =
        json_pack("{ss,so,so,sO}", "key", run->stages.key, "footage", footage, "options", options, "notes", notes);
    g_autofree char *path = g_build_filename(run->folder.work, RECIPE_NAME, NULL);
    return rm_json_write(path, recipe, error);
}

reefmap_survey *reefmap_map(const reefmap_options *options, reefmap_error *error)
{
    rm_stage redo = RM_STAGES;
    if (!rm_options_check(options, error) || (options->redo && !rm_stage_find(options->redo, &redo, error)))
        return NULL;
    if (!isnan(options->scale.distance)) {
        rm_fail(error, REEFMAP_BAD_INPUT,
                "Points can be picked only in a finished survey. Map first, then use `reefmap scale`.");
        return NULL;
    }
    g_autoptr(json_t) footage =
        rm_footage_fingerprint(options->footage.paths, error); /* before a folder is made for it */
    g_auto(rm_run) run = {.options = *options};
    if (!footage || !begin(&run, options->output, &options->control, error) || !open_inputs(&run, error))
        return NULL;
    g_autoptr(json_t) input_notes = json_copy(run.session.notes);
    rm_stage_forget(&run.stages, redo);
    plan_work(&run);
    if (!run_stages(&run, error) || !save_recipe(&run, input_notes, error) || !rm_run_results(&run, error))
        return NULL;
    return reefmap_survey_open(options->output, error);
}

/* Picked points are in the survey's present units, unless they are the very points that gave it those units. */
static double unit_of_points(const reefmap_scale *scale, const reefmap_survey *survey)
{
    double picked_in = reefmap_survey_number(survey, "scale.metres_per_unit");
    bool repeated = true;
    for (int i = 0; i < (int)G_N_ELEMENTS(scale->points); i++) {
        g_autofree char *path = g_strdup_printf("options.points.%d", i);
        repeated &= reefmap_survey_number(survey, path) == scale->points[i];
    }
    if (repeated)
        picked_in = reefmap_survey_number(survey, "scale.points_metres_per_unit");
    return isnan(picked_in) ? 1 : picked_in;
}

static bool follow_recipe(rm_run *run, const json_t *recipe, GPtrArray *paths, const reefmap_scale *scale,
                          reefmap_error *error)
{
    const json_t *footage = json_object_get(recipe, "footage"), *notes = json_object_get(recipe, "notes");
    for (size_t i = 0; i <= json_array_size(footage); i++)
        g_ptr_array_add(paths, (char *)json_string_value(json_array_get(footage, i)));
    for (size_t i = 0; i < json_array_size(notes); i++)
        rm_job_note(&run->session.job, "%s", json_string_value(json_array_get(notes, i)));
    run->options = rm_options_from_json(json_object_get(recipe, "options"));
    run->options.footage.paths = (const char *const *)paths->pdata;
    run->options.output = run->folder.path;
    run->options.scale = *scale;
    run->stages.reuse_only = true;
    if (!rm_options_check(&run->options, error) || !open_inputs(run, error))
        return false;
    plan_work(run);
    return run_stages(run, error) &&
           (!g_strcmp0(run->stages.key, json_string_value(json_object_get(recipe, "key"))) ||
            rm_fail(error, REEFMAP_BAD_INPUT, "A later run in %s was not finished. Run `reefmap map` again.",
                    run->folder.path));
}

reefmap_survey *reefmap_rescale(const char *folder, const reefmap_scale *scale, const reefmap_control *control,
                                reefmap_error *error)
{
    if (isnan(scale->length) && isnan(scale->altitude) && isnan(scale->distance)) {
        rm_fail(error, REEFMAP_BAD_INPUT, "Give the new scale: --length, --altitude, or --distance with --points.");
        return NULL;
    }
    reefmap_survey *before = rm_scale_check(scale, error) ? reefmap_survey_open(folder, error) : NULL;
    if (!before)
        return NULL;
    g_autoptr(json_t) recipe = NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_auto(rm_run) run = {.points_unit = unit_of_points(scale, before)};
    reefmap_survey_close(before);
    if (!begin(&run, folder, control, error))
        return NULL;
    g_autofree char *path = g_build_filename(run.folder.work, RECIPE_NAME, NULL);
    recipe = rm_json_read(path, error);
    if (!recipe) {
        rm_fail(error, REEFMAP_BAD_INPUT,
                "The working files in %s are gone. Run `reefmap map` again, with the new scale.", run.folder.work);
        return NULL;
    }
    return follow_recipe(&run, recipe, paths, scale, error) && rm_run_results(&run, error)
               ? reefmap_survey_open(folder, error)
               : NULL;
}

bool rm_run_revisit(const char *folder, const reefmap_control *control, rm_run_visitor *visit, const void *context,
                    reefmap_error *error)
{
    reefmap_survey *survey = reefmap_survey_open(folder, error);
    if (!survey)
        return false;
    double factor = reefmap_survey_number(survey, "scale.metres_per_unit");
    reefmap_survey_close(survey);
    g_autoptr(json_t) recipe = NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_auto(rm_run) run = {.scale = {"", !isnan(factor), isnan(factor) ? 1 : factor, NAN}};
    if (!begin(&run, folder, control, error))
        return false;
    g_autofree char *path = g_build_filename(run.folder.work, RECIPE_NAME, NULL);
    recipe = rm_json_read(path, error);
    if (!recipe)
        return rm_fail(error, REEFMAP_BAD_INPUT, "The working files in %s are gone. Run `reefmap map` again.",
                       run.folder.work);
    reefmap_scale none = reefmap_default_options().scale;
    return follow_recipe(&run, recipe, paths, &none, error) && visit(&run, context, error);
}
