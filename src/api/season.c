/* Many dives under one folder. Each has a record of how it ended, so that any process can map any of them. */
#include "export/season.h"

#include "base/csv.h"
#include "base/date.h"
#include "base/embedded.h"
#include "base/file.h"
#include "colonies/edits/edit_files.h"
#include "colonies/edits/taglab_project.h"
#include "export/table.h"
#include "export/taglab.h"
#include "pipeline/check_file.h"
#include "pipeline/dive_folders.h"
#include "pipeline/fingerprint.h"
#include "pipeline/options.h"
#include "pipeline/output_folder.h"
#include "pipeline/part.h"
#include "pipeline/summary.h"
#include "semantics/labeller.h"
#include "system/files.h"

static const char *const SEASON_FILES[] = {RM_SEASON_FILES, NULL};
RM_EMBEDDED(build_id);

struct reefmap_season {
    rm_dive_list list;
    char *folder, *title;
    char *model; /* NULL if no dive needs a model */
};

static rm_dive *dive_at(const reefmap_season *season, int dive)
{
    return &g_array_index(season->list.dives, rm_dive, dive);
}

/* Whether the default model can be had may change from hour to hour, so it is settled once for all dives. */
static bool resolve_model(reefmap_season *season, const reefmap_options *common, reefmap_error *error)
{
    for (int i = 0; i < reefmap_season_dives(season); i++) {
        reefmap_options *options = &dive_at(season, i)->options;
        if (!rm_options_need_model(options))
            continue;
        if (!season->model) {
            g_auto(rm_session) session = {0};
            rm_session_open(&session, &common->control);
            rm_labeller_options labels = {.model = common->model, .classes = common->classes};
            g_autoptr(rm_labeller) labeller = rm_labeller_open(&labels, &session.job, error);
            if (!labeller)
                return false;
            season->model = g_strdup(rm_labeller_about(labeller)->name);
        }
        options->model = season->model;
    }
    return true;
}

reefmap_season *reefmap_season_open(const char *list, const reefmap_options *common, reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    if (!common->output || !*common->output)
        return rm_fail_null(error, REEFMAP_BAD_INPUT, "Name a folder for the season with -o.");
    reefmap_season *season = g_new0(reefmap_season, 1);
    season->folder = g_strdup(common->output);
    season->title = common->title ? g_utf8_make_valid(common->title, -1) : g_filename_display_basename(list);
    if (!rm_dive_list_read(&season->list, list, common, error) || !resolve_model(season, common, error))
        g_clear_pointer(&season, reefmap_season_close);
    else
        rm_dive_folders_assign(&season->list, season->folder);
    return season;
}

void reefmap_season_close(reefmap_season *season)
{
    if (!season)
        return;
    rm_dive_list_clear(&season->list);
    g_free(season->folder);
    g_free(season->title);
    g_free(season->model);
    g_free(season);
}

int reefmap_season_dives(const reefmap_season *season)
{
    return (int)season->list.dives->len;
}

const char *reefmap_season_name(const reefmap_season *season, int dive)
{
    return dive_at(season, dive)->folder;
}

const char *reefmap_season_model(const reefmap_season *season)
{
    return season->model;
}

static char *record_path(const reefmap_season *season, const rm_dive *dive)
{
    return g_strdup_printf("%s/%s/dives/%s.json", season->folder, RM_WORK_NAME, dive->folder);
}

static json_t *read_record(const reefmap_season *season, const rm_dive *dive)
{
    g_autofree char *path = record_path(season, dive);
    return rm_json_read(path, &(reefmap_error){0});
}

/* Options without the title, which holds the date, and without the folders of files, which move with the season. */
static json_t *essence_of(const json_t *options)
{
    json_t *essence = json_object(), *value = NULL;
    const char *name = NULL;
    json_object_foreach ((json_t *)options, name, value) {
        g_autofree char *text = json_is_string(value) ? g_path_get_basename(json_string_value(value)) : NULL;
        g_autofree char *digits =
            text ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(RM_JSON_DIGITS));
        if (!g_str_equal(name, "title"))
            json_object_set_new(essence, name, json_string(text ? text : digits));
    }
    return essence;
}

/* Those that the options name. */
static json_t *input_files(const reefmap_options *options)
{
    const char *files[] = {options->camera, options->classes,    options->masks,          options->boxes,
                           options->model,  options->scale.bars, options->control_points, options->depth_log};
    g_autoptr(json_t) fingerprints = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        json_array_append_new(fingerprints, rm_path_fingerprint(files[i]));
    rm_append_tracker_fingerprints(fingerprints, options);
    if (options->scale.marks || options->gpx) /* only then, so that the records of other dives stay valid */
        json_array_append_new(fingerprints, json_pack("[oo]", rm_path_fingerprint(options->scale.marks),
                                                      rm_path_fingerprint(options->gpx)));
    return rm_json_checksum(fingerprints);
}

/* Records of release 0.2 go by the files' names and sizes, and surveys without a record by the name of the first. */
static bool same_footage(const rm_dive *dive, const json_t *record, const json_t *summary, const json_t *files)
{
    const json_t *then = json_object_get(record, "footage"), *id = json_object_get(summary, "footage_id");
    if (json_equal(files, then))
        return true;
    if (id) {
        g_autoptr(json_t) digests = rm_footage_digests(dive->options.footage.paths, NULL, &(reefmap_error){0});
        const json_t *all = json_object_get(record, "digests");
        return all ? json_equal(digests, all) : json_equal(id, json_array_get(digests, 0));
    }
    bool same = !then || json_array_size(then) == json_array_size(files);
    for (size_t i = 0; same && i < json_array_size(then); i++)
        same = json_equal(json_array_get(json_array_get(then, i), 1), json_array_get(json_array_get(files, i), 1));
    return same && rm_dive_names_footage(dive, summary);
}

/* Whether the survey was mapped from the dive's present row and files. The build does not count: an update of reefmap
 * must not cost a season. Nor does a card that has been taken out. */
static bool is_mapped(const rm_dive *dive, const json_t *record, const json_t *summary)
{
    const json_t *asked = json_object_get(record, "options");
    g_autoptr(json_t) options = rm_options_to_json(&dive->options), now = essence_of(options),
                      then = essence_of(asked ? asked : json_object_get(summary, "options")),
                      files = rm_footage_fingerprint(dive->options.footage.paths, &(reefmap_error){0}),
                      inputs = files && asked ? input_files(&dive->options) : NULL;
    if (!summary || !json_equal(now, then))
        return false;
    if (!files)
        return rm_dive_names_footage(dive, summary);
    return (!inputs || json_equal(inputs, json_object_get(record, "inputs"))) &&
           same_footage(dive, record, summary, files);
}

static bool is_newer(const char *path, const char *than)
{
    gint64 then = rm_modified_ns(than);
    return then && rm_modified_ns(path) > then;
}

/* Whether a part has corrections that its results do not show. An untouched TagLab project is a result itself. */
static bool awaits_update(const char *folder, const json_t *summary)
{
    const char *edits = RM_PATH(folder, RM_EDITS_NAME), *taglab = RM_PATH(folder, RM_TAGLAB_FOLDER),
               *results = RM_PATH(folder, RM_SUMMARY_NAME);
    const json_t *applied = rm_json_at(summary, "edits.checksum");
    g_autofree char *text = rm_read_text(edits, RM_CSV_MAX_BYTES, &(reefmap_error){0}),
                    *checksum = rm_edits_checksum(text);
    return (applied ? g_strcmp0(checksum, json_string_value(applied)) != 0 : is_newer(edits, results)) ||
           (is_newer(RM_PATH(taglab, RM_TAGLAB_PROJECT), results) && rm_taglab_holds_work(taglab));
}

typedef enum { UNMAPPED, CORRECTED, FINISHED } dive_state;

static dive_state state_of(const reefmap_season *season, const rm_dive *dive, const json_t *record)
{
    const char *folder = RM_PATH(season->folder, dive->folder);
    g_autoptr(json_t) summary = rm_summary_read(folder, &(reefmap_error){0});
    if (!is_mapped(dive, record, summary))
        return UNMAPPED;
    for (int part = 0; part <= (int)json_array_size(json_object_get(summary, "unjoined")); part++) {
        g_autofree char *own = rm_part_path(folder, part, NULL);
        g_autoptr(json_t) about = part ? rm_summary_read(own, &(reefmap_error){0}) : json_incref(summary);
        if (json_object_get(about, "edits") && awaits_update(own, about))
            return CORRECTED;
    }
    return FINISHED;
}

/* NULL if the dive has a survey that is up to date. Otherwise why not, borrowed. */
static const char *why_unfinished(const reefmap_season *season, const rm_dive *dive, const json_t *record)
{
    dive_state state = state_of(season, dive, record);
    if (state == FINISHED || rm_json_text_at(record, "failure"))
        return state == FINISHED ? NULL : rm_json_text_at(record, "failure");
    if (state == CORRECTED)
        return "Its corrections have changed since its results were written.";
    return g_file_test(RM_PATH(season->folder, dive->folder, RM_SUMMARY_NAME), G_FILE_TEST_EXISTS)
               ? "Its options or files have changed since it was mapped."
               : "It has not been mapped, or its run was cut short.";
}

bool reefmap_season_finished(const reefmap_season *season, int dive)
{
    g_autoptr(json_t) record = read_record(season, dive_at(season, dive));
    return state_of(season, dive_at(season, dive), record) == FINISHED;
}

/* The record says what the survey was made from, so a run that fails adds only its reason. */
bool reefmap_season_map(const reefmap_season *season, int number, reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    const rm_dive *dive = dive_at(season, number);
    g_autofree char *path = record_path(season, dive), *records = g_path_get_dirname(path);
    reefmap_options options = dive->options;
    options.output = RM_PATH(season->folder, dive->folder);
    if (!rm_make_folder(records, error))
        return false;
    reefmap_error ignored;
    g_autoptr(json_t) earlier = read_record(season, dive);
    g_autoptr(json_t) record = json_is_object(earlier) ? json_incref(earlier) : json_object();
    g_autoptr(json_t) sources =
        json_pack("{ss,so,so,so?,so?}", "build", rm_embedded_build_id, "options", rm_options_to_json(&options),
                  "inputs", input_files(&options), "footage", rm_footage_fingerprint(options.footage.paths, &ignored),
                  "digests", rm_footage_digests(options.footage.paths, NULL, &ignored));
    bool update = !options.redo && state_of(season, dive, record) == CORRECTED;
    reefmap_survey *survey =
        update ? reefmap_update(options.output, &options.control, error) : reefmap_map(&options, error);
    bool mapped = survey != NULL;
    reefmap_survey_close(survey);
    if (mapped && !update)
        json_object_update(record, sources);
    json_object_set_new(record, "failure", rm_json_text(mapped ? NULL : error->message));
    return rm_json_write(path, record, mapped ? error : &ignored) && mapped;
}

/* What measured a dive's survey: a build if that is known, and otherwise a release. NULL without a survey. */
static char *maker_of(const reefmap_season *season, const rm_dive *dive, const json_t *record)
{
    g_autoptr(json_t) summary = rm_summary_read(RM_PATH(season->folder, dive->folder), &(reefmap_error){0});
    const char *build = rm_json_text_at(record, "build"), *release = rm_json_text_at(summary, "measured_by");
    return summary ? g_strdup(build ? build : release ? release : rm_json_text_at(summary, "version")) : NULL;
}

static json_t *verified_cover(const reefmap_season *season, const rm_dive *dive)
{
    const char *folder = RM_PATH(season->folder, dive->folder);
    reefmap_error ignored; /* the dive is then listed as failed */
    g_autoptr(json_t) summary = rm_json_read(RM_PATH(folder, RM_SUMMARY_NAME), &ignored);
    return summary ? rm_check_verified(folder, summary, &(rm_job){0}) : NULL;
}

bool reefmap_season_gather(const reefmap_season *season, reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    g_auto(rm_folder) folder = {0};
    if (!rm_folder_take(&folder, season->folder, SEASON_FILES, error) || !rm_folder_claim(&folder, SEASON_FILES, error))
        return false;
    int count = reefmap_season_dives(season);
    g_autofree rm_season_dive *rows = g_new(rm_season_dive, (size_t)count);
    g_autoptr(json_t) kept = json_array(), makers = json_object(); /* the first owns what the rows point to */
    for (int i = 0; i < count; i++) {
        const rm_dive *dive = dive_at(season, i);
        json_t *record = read_record(season, dive), *verified = verified_cover(season, dive);
        json_array_append_new(kept, json_pack("[o?o?]", record, verified));
        g_autofree char *maker = maker_of(season, dive, record);
        json_object_set_new(makers, maker, json_true());
        rows[i] = (rm_season_dive){dive->site,    dive->date,
                                   dive->folder,  why_unfinished(season, dive, record),
                                   verified,      g_strcmp0(maker, rm_embedded_build_id) != 0,
                                   dive->columns, dive->unit};
        GDate date;
        if (rm_date_read(dive->date, dive->folder, &date)) {
            rows[i].unit.year = g_date_get_year(&date);
            rows[i].unit.month = (int)g_date_get_month(&date);
            rows[i].unit.day = g_date_get_day(&date);
        }
    }
    for (int i = 0; i < count; i++)
        rows[i].other_version &= json_object_size(makers) > 1;
    return rm_export_season(season->title, rows, count, season->folder, error);
}
