/* Finished surveys of one site in, what changed out. */
#include "export/comparison.h"
#include "pipeline/load_survey.h"
#include "pipeline/output_folder.h"
#include "pipeline/session.h"

static const char SUMMARY_NAME[] = "comparison.json";
static const char *const RESULT_NAMES[] = {
    SUMMARY_NAME, "changes.csv", "colony_history.csv", "changes.geojson", "height_change.tif", "report.html", NULL};
enum { FORMAT = 1, MAX_SURVEYS = 200 };
static const double TARGETS_MOVED = 10; /* voxels */
static const double SCALES_DISAGREE = 0.05, LABELS_DISAGREE = 0.1;

reefmap_comparison_options reefmap_default_comparison_options(void)
{
    return (reefmap_comparison_options){0};
}

/* Each folder's own name, or where two are alike, as in 2025/north and 2026/north, the paths as given. */
static GStrv name_surveys(const char *const *folders, int count)
{
    GStrv names = g_new0(char *, count + 1);
    bool alike = false;
    for (int i = 0; i < count; i++) {
        g_autofree char *whole = g_canonicalize_filename(folders[i], NULL), *name = g_filename_display_basename(whole);
        alike |= g_strv_contains((const char *const *)names, name);
        names[i] = g_steal_pointer(&name);
    }
    for (int i = 0; i < count && alike; i++) {
        g_free(names[i]);
        names[i] = g_filename_display_name(folders[i]);
    }
    return names;
}

/* The built-in model and Coralscapes share a table, and differ in what they can give of it. */
static bool same_classes(const rm_classes *a, const rm_classes *b)
{
    for (int id = 0; id < RM_CLASS_IDS; id++)
        if (strcmp(a->by_id[id].name, b->by_id[id].name) != 0 || a->by_id[id].state != b->by_id[id].state ||
            a->by_id[id].undetectable != b->by_id[id].undetectable)
            return false;
    return true;
}

static void note_cautions(const rm_series *series, int survey, GStrv names, const rm_job *job)
{
    const rm_series_survey *first = rm_series_at(series, 0), *later = rm_series_at(series, survey);
    if (first->survey.scaled && later->survey.scaled && fabs(later->scale_ratio - 1) > SCALES_DISAGREE)
        rm_job_note(job, "scales_differ",
                    "In %s and %s the scales differ by %.0f%%. The first one's is used, and the difference is not "
                    "taken for growth.",
                    names[0], names[survey], 100 * fabs(later->scale_ratio - 1));
    if (later->by_targets)
        rm_job_note(job, "aligned_by_targets",
                    "No reef of %s was recognised in the earlier surveys, so it is aligned by its targets alone. That "
                    "is right only if they have stayed where they were.",
                    names[survey]);
    else if (later->shared_targets && later->target_error > TARGETS_MOVED * first->survey.surface->voxel_size)
        rm_job_note(job, "targets_moved",
                    "In %s, most targets are not where the earlier survey has them, once the reef is aligned. If they "
                    "are fixed to the reef, check that both surveys are of one plot.",
                    names[survey]);
    rm_interval_summary summary = rm_series_summarise(series, survey);
    int unconfirmed = summary.reasons[RM_REASON_LABELS_DISAGREE];
    if (unconfirmed > LABELS_DISAGREE * summary.total)
        rm_job_note(job, "labels_disagree",
                    "From %s to %s, the labels of %d of %d colonies changed while their height and colour did not, so "
                    "they are not compared. Look at them in the photos: either the labels are unreliable, or many "
                    "corals changed in a way that the map does not show.",
                    names[survey - 1], names[survey], unconfirmed, summary.total);
    else if (2 * (summary.fates[RM_FATE_NOT_COMPARED] - summary.reasons[RM_REASON_MAY_BE_DEAD]) > summary.total)
        rm_job_note(job, "few_compared",
                    "Only %d of %d colonies were seen well enough in both %s and %s to be compared. Swim the same line "
                    "each time, close to the reef, and map the camera's own files.",
                    summary.total - summary.fates[RM_FATE_NOT_COMPARED], summary.total, names[survey - 1],
                    names[survey]);
    if (!same_classes(rm_series_at(series, survey - 1)->survey.classes, later->survey.classes))
        rm_job_note(job, "classes_differ",
                    "%s and %s were labelled with different classes, so changes may only be differences in labelling. "
                    "Map both with one model.",
                    names[survey - 1], names[survey]);
}

static bool withholds_dead(const rm_series *series, int survey)
{
    return rm_tissue_state_is_withheld(rm_series_at(series, survey)->survey.classes, RM_STATE_DEAD);
}

static bool withholds_bleached(const rm_series *series, int survey)
{
    return rm_tissue_state_is_withheld(rm_series_at(series, survey)->survey.classes, RM_STATE_BLEACHED);
}

static bool has_poor_picture(const rm_series *series, int survey)
{
    return rm_series_at(series, survey)->survey.poor_picture;
}

/* One note for all the surveys that it applies to. */
static void note_missing_figures(const rm_series *series, GStrv names, const rm_job *job)
{
    static const struct {
        bool (*applies)(const rm_series *, int);
        const char *code, *text;
    } notes[] = {
        {withholds_dead, "dead_withheld",
         "the labels find dead coral too poorly to be believed, so death that leaves the skeleton standing cannot be "
         "told. What they call dead is left out of the comparison, live areas may include dead coral that they "
         "missed, and corals have no live_area_m2. Look in the photos at the colonies whose reason is \"may be "
         "dead\"."},
        {withholds_bleached, "bleached_withheld",
         "the labels find bleached coral too poorly to be believed, so bleaching cannot be told: a colony that is "
         "called the same may have bleached. Look at the photos."},
        {has_poor_picture, "picture_too_poor",
         "too much of the colonies' surface did not match from picture to picture, so there is no growth in volume, "
         "and only larger changes of area count."},
        {rm_series_is_outdated, "earlier_release",
         "the colonies were measured by the first release of reefmap, which found volumes another way and often "
         "joined touching colonies, so those volumes are left empty. Map the older dive again, and compare once "
         "more."}};
    for (size_t k = 0; k < G_N_ELEMENTS(notes); k++) {
        g_autoptr(GString) list = g_string_new("");
        for (int survey = 0; names[survey]; survey++)
            if (notes[k].applies(series, survey))
                g_string_append_printf(list, "%s%s", list->len ? ", " : "", names[survey]);
        if (list->len)
            rm_job_note(job, notes[k].code, "In %s, %s", list->str, notes[k].text);
    }
}

/* The last interval's figures are at the top level too. */
static json_t *summarise(const char *const *folders, const rm_comparison *comparison)
{
    json_t *summary = json_pack("{ss,ss,si}", "program", "reefmap", "version", REEFMAP_VERSION, "format", FORMAT);
    json_t *intervals = json_array();
    for (guint survey = 1; survey < comparison->series->surveys->len; survey++) {
        json_t *interval =
            json_pack("{so,so}", "first", rm_json_text(folders[survey - 1]), "second", rm_json_text(folders[survey]));
        json_object_update_new(interval, rm_interval_json(comparison->series, (int)survey));
        json_object_update(summary, interval);
        json_array_append_new(intervals, interval);
    }
    json_object_set_new(summary, "intervals", intervals);

    return summary;
}

static bool add_survey(rm_series *series, const char *folder, const rm_job *job, reefmap_error *error)
{
    g_auto(rm_surveyed) survey = {0};
    if (!rm_load_survey(folder, &survey, error))
        return false;
    int count = (int)series->surveys->len;
    g_autoptr(GArray) links =
        count ? rm_load_links(folder, &survey, &rm_series_at(series, count - 1)->survey, job) : NULL;
    rm_history_mend(series->history, links);
    reefmap_error cause;
    return rm_series_add(series, &survey, job, &cause) || rm_fail(error, cause.status, "%s: %s", folder, cause.message);
}

bool reefmap_compare_series(const char *const *surveys, int count, const char *output, const reefmap_control *control,
                            reefmap_error *error)
{
    RM_OPTIONAL_ERROR(error);
    if (!surveys || count < 2 || count > MAX_SURVEYS || !output || !*output)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "A comparison needs from 2 to %d surveys' folders, and a folder to write to; it was given %d.",
                       MAX_SURVEYS, count);
    for (int i = 0; i < count; i++) {
        if (!surveys[i])
            return rm_fail(error, REEFMAP_BAD_INPUT, "A comparison needs the folder of survey %d.", i + 1);
        reefmap_survey *finished = reefmap_survey_open(surveys[i], error);
        if (!finished)
            return false;
        reefmap_survey_close(finished);
    }
    g_auto(rm_folder) folder = {0};
    if (!rm_folder_take(&folder, output, RESULT_NAMES, error))
        return false;
    g_auto(rm_session) session = {0};
    rm_session_open(&session, control);
    g_auto(rm_series) series = rm_series_new();
    rm_session_plan(&session, count - 1);
    for (int i = 0; i < count; i++) {
        rm_session_step(&session, i > 0);
        if (!add_survey(&series, surveys[i], &session.job, error))
            return false;
    }

    g_auto(GStrv) names = name_surveys(surveys, count);
    if (!rm_series_at(&series, 0)->survey.scaled)
        rm_job_note(&session.job, "no_scale",
                    "The first survey has no scale, so sizes and heights are not in metres. Growth in "
                    "percent holds all the same.");
    for (int survey = 1; survey < count; survey++)
        note_cautions(&series, survey, names, &session.job);
    note_missing_figures(&series, names, &session.job);
    rm_comparison comparison = {&series, (const char *const *)names, session.notes};
    g_autoptr(json_t) summary = summarise(surveys, &comparison);
    rm_session_save_notes(&session, 0, summary);
    return rm_export_comparison(&comparison, folder.staging, error) &&
           rm_json_write(RM_PATH(folder.staging, SUMMARY_NAME), summary, error) &&
           rm_folder_publish(&folder, SUMMARY_NAME, error);
}

bool reefmap_compare(const reefmap_comparison_options *options, reefmap_error *error)
{
    return reefmap_compare_series((const char *[]){options->first, options->second}, 2, options->output,
                                  &options->control, error);
}
