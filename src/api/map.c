/* One dive in, one survey out (docs/methods/architecture.md). */
#include <glib/gstdio.h>

#include "base/file.h"
#include "pipeline/detail.h"
#include "pipeline/fingerprint.h"
#include "pipeline/given_scale.h"
#include "pipeline/keyframes.h"
#include "pipeline/live.h"
#include "pipeline/manifest.h"
#include "pipeline/mosaic_stage.h"
#include "pipeline/options.h"
#include "pipeline/results.h"
#include "pipeline/same_footage.h"
#include "pipeline/stages.h"
#include "system/files.h"

static const char PATH_ONLY[] = "path-only";

/* The scale, the mosaic and the colonies, and the facts that results will need. */
static bool find_colonies(rm_run *run, const rm_recall *recall, json_t *manifest, rm_scale_result *scale,
                          reefmap_error *error)
{
    g_auto(rm_reconstruction) reef = {0};
    if (!rm_reconstruction_load(&reef, &run->stages, run->session.job.pool, error) ||
        !rm_check_same_swim(recall, &reef, error))
        return false;
    rm_recall_carry_scale(recall, run, &reef);
    if (!rm_given_scale_find(&reef, &run->options.scale, run->distances, scale, &run->session.job, error) ||
        (!run->options.until && !(rm_mosaic_stage(run, &reef, error) &&
                                  rm_colonies_stage(run, &reef, scale, rm_recall_colonies(recall, run), error))))
        return false;
    json_object_set_new(rm_stage_facts(&run->stages, RM_STAGE_COLONIES), "blind_deletes",
                        rm_recall_blind_deletes(recall, &reef));
    if (!rm_detail_stage(run, &reef, scale, error))
        return false;
    json_object_set_new(manifest, "stages", rm_archive_facts(&run->stages));
    json_object_set(manifest, "map_scale", recall->map_scale);
    for (const char *const *key = (const char *const[]){"notes", "note_codes", NULL}; *key; key++)
        json_array_extend(json_object_get(manifest, *key),
                          json_object_get(run->stages.records[RM_STAGE_COLONIES], *key));
    return rm_check_own_edits(recall, run, &reef, scale, error);
}

/* The results are made from the archive, as they are by every later command. */
static reefmap_survey *publish(rm_run *run, json_t *manifest, const rm_scale_result *scale, reefmap_error *error)
{
    const char *archive = RM_PATH(run->folder.staging, RM_ARCHIVE_NAME);
    g_auto(rm_stages) stages = rm_archive_open(archive, json_object_get(manifest, "stages"));
    g_auto(rm_reconstruction) reef = {0};
    if (!rm_archive_write(&run->stages, archive, error) || !rm_manifest_write(run, manifest, scale, error) ||
        !rm_reconstruction_load(&reef, &stages, run->session.job.pool, error) ||
        !rm_write_results(run, &reef, manifest, scale, error) ||
        !rm_folder_publish(&run->folder, RM_SUMMARY_NAME, error))
        return NULL;
    return reefmap_survey_open(run->folder.path, error);
}

/* A path alone does not replace a whole survey. */
static reefmap_survey *publish_beside(rm_run *run, json_t *manifest, const rm_scale_result *scale, reefmap_error *error)
{
    rm_folder whole = run->folder;
    const char *path = RM_PATH(whole.path, PATH_ONLY);
    rm_job_note(&run->session.job, "survey_kept", "%s holds a whole survey, which stays as it is. This path is in %s.",
                whole.path, path);
    reefmap_survey *survey = rm_run_take_folder(run, path, error) ? publish(run, manifest, scale, error) : NULL;
    rm_folder_clear(&run->folder);
    run->folder = whole;
    return survey;
}

static reefmap_survey *survey(rm_run *run, const rm_recall *recall, const rm_inputs *inputs, json_t *digests,
                              reefmap_error *error)
{
    if ((run->options.redo && !rm_stage_find(run->options.redo, &run->stages.redo, error)) ||
        !rm_reconstruct(run, inputs, error))
        return NULL;
    g_autoptr(json_t) manifest = rm_manifest_new(run, digests);
    rm_scale_result scale;
    if (!find_colonies(run, recall, manifest, &scale, error))
        return NULL;
    if (run->options.until && rm_manifest_has_surface(recall->earlier))
        return publish_beside(run, manifest, &scale, error);
    reefmap_survey *finished = publish(run, manifest, &scale, error);
    if (finished)
        rm_stages_settle(&run->stages);
    if (finished && !run->options.until)
        rm_run_keyframes_discard(run);
    return finished;
}

/* Footage on standard input is kept among the working files, because later stages read frames again. It takes its
 * place there only once it is known to be the survey's own. */
static json_t *keep_stream(rm_run *run, const rm_recall *recall, reefmap_error *error)
{
    char *received = RM_PATH(run->folder.staging, "stream"), *kept = RM_PATH(run->folder.work, "stream");
    rm_run_read_from(run, g_strdupv((char *[]){received, NULL}));
    g_auto(rm_output) copy = {0};
    if (!rm_output_open(&copy, received, error))
        return NULL;
    char bytes[1 << 16];
    for (size_t size = 0; (size = fread(bytes, 1, sizeof bytes, stdin));) {
        (void)fwrite(bytes, 1, size, copy.stream);
        if (!rm_output_check(&copy, error) || !rm_job_progress(&run->session.job, "receiving", 0, error))
            return NULL;
    }
    g_autoptr(json_t) digests =
        rm_output_commit(&copy, error) ? rm_footage_digests(run->options.footage.paths, NULL, error) : NULL;
    if (!digests || !rm_check_same_footage(recall, run, digests, error))
        return NULL;
    (void)rm_rename(received, kept); /* a failure shows when it is opened */
    rm_run_read_from(run, g_strdupv((char *[]){kept, NULL}));
    return g_steal_pointer(&digests);
}

static bool take_options(rm_recall *recall, const reefmap_options *options, reefmap_error *error)
{
    if (!isnan(options->scale.distance) || options->scale.distance_count)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "Points can be picked only in a finished survey. Map first, then use `reefmap scale`.");
    return rm_recall_open(recall, options, error) && rm_options_check(&recall->options, error) &&
           (!options->redo || rm_stage_find(options->redo, &(rm_stage){0}, error));
}

static bool open_field_data(const rm_recall *recall, const reefmap_options *given, rm_inputs *inputs,
                            reefmap_error *error)
{
    const char *copies = RM_PATH(given->output, RM_ARCHIVE_NAME, rm_stage_name(RM_STAGE_CONTROL));
    return rm_field_open(&inputs->field, &recall->options, given, copies, error);
}

reefmap_survey *reefmap_map(const reefmap_options *options, reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    g_auto(rm_recall) recall = {0};
    if (!take_options(&recall, options, error))
        return NULL;
    bool stream = g_strv_equal(options->footage.paths, (const char *const[]){"-", NULL});
    g_autoptr(json_t) digests = stream ? NULL : rm_footage_digests(options->footage.paths, NULL, error);
    g_auto(rm_run) run = {0};
    g_auto(rm_inputs) inputs = {0};
    if (!(stream || digests) || !open_field_data(&recall, options, &inputs, error) ||
        !rm_run_begin(&run, &recall.options, error) ||
        (!stream && !rm_check_same_footage(&recall, &run, digests, error)) ||
        !rm_inputs_open(&inputs, &run.options, &run.session.job, error) ||
        (stream && !(digests = keep_stream(&run, &recall, error))))
        return NULL;
    return survey(&run, &recall, &inputs, digests, error);
}

reefmap_survey *reefmap_map_live(const reefmap_options *options, reefmap_watcher *watch, reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    g_auto(rm_recall) recall = {0};
    if (!take_options(&recall, options, error))
        return NULL;
    if (options->footage.paths[1])
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "--live takes one source: -, a named pipe, a URL or a video file.");
    g_auto(rm_run) run = {0};
    g_auto(rm_inputs) inputs = {0};
    if (!open_field_data(&recall, options, &inputs, error) || !rm_run_begin(&run, &recall.options, error) ||
        !rm_check_same_footage(&recall, &run, NULL, error))
        return NULL;
    g_autofree char *recording = rm_run_live(&run, &inputs, watch, error);
    if (!recording)
        return NULL;
    rm_run_read_from(&run, g_strdupv((char *[]){recording, NULL}));
    run.started = g_get_monotonic_time();
    g_autoptr(json_t) digests = rm_footage_digests(run.options.footage.paths, NULL, error);
    return digests ? survey(&run, &recall, &inputs, digests, error) : NULL;
}
