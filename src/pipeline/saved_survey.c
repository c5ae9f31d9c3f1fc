#include "pipeline/saved_survey.h"

#include "pipeline/given_scale.h"
#include "pipeline/import_survey.h"
#include "pipeline/manifest.h"
#include "pipeline/options.h"
#include "pipeline/summary.h"

static bool find_archive(rm_saved_survey *survey, const rm_job *job, reefmap_error *error)
{
    if (!rm_manifest_needs_import(survey->manifest)) {
        survey->archive = g_build_filename(survey->folder, RM_ARCHIVE_NAME, NULL);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    survey->archive = g_dir_make_tmp("reefmap-XXXXXX", &cause);
    survey->temporary = survey->archive != NULL;
    return survey->archive ? rm_import_survey(survey->folder, survey->manifest, survey->archive, job, error)
                           : rm_fail(error, REEFMAP_FAILED, "%s. Set TMPDIR to a place with room.", cause->message);
}

/* Another release may judge the same measurement otherwise, and the survey keeps the size that it has. */
static rm_scale_result scale_in_force(const rm_saved_survey *survey)
{
    double factor = rm_json_number_at(survey->manifest, "scale.metres_per_unit");
    const char *source = rm_json_text_at(survey->summary, "scale.source");
    rm_scale_result scale;
    if (!rm_given_scale_find(&survey->reef, &survey->options.scale, survey->distances, &scale, &(rm_job){0},
                             &(reefmap_error){0}) ||
        scale.known != (factor > 0))
        scale = (rm_scale_result){.source = source ? source : "none",
                                  .known = factor > 0,
                                  .factor = 1,
                                  .error = rm_json_number_at(survey->manifest, "scale.error_percent") / 100};
    if (scale.known && fabs(scale.factor / factor - 1) > 1e-12)
        scale.factor = factor;
    return scale;
}

bool rm_saved_survey_open(rm_saved_survey *survey, const char *folder, const rm_job *job, reefmap_error *error)
{
    *survey = (rm_saved_survey){.folder = g_strdup(folder), .summary = rm_summary_read(folder, error)};
    if (!survey->summary || !rm_manifest_read(folder, &survey->manifest, error))
        return false;
    if (rm_json_number_at(survey->summary, "part") > 0)
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s is an unjoined part. Give its survey's folder, two above it.",
                       folder);
    if (!find_archive(survey, job, error))
        return false;
    survey->footage = rm_json_strings(rm_json_at(survey->manifest, "footage.paths"));
    survey->named = json_incref(json_object_get(survey->manifest, "options"));
    survey->options = rm_options_from_json(survey->named);
    survey->options.output = survey->folder;
    survey->options.footage.paths = (const char *const *)survey->footage;
    survey->distances = rm_picked_distances_from_json(json_object_get(survey->manifest, "distances"));
    survey->stages = rm_archive_open(survey->archive, json_object_get(survey->manifest, "stages"));
    if (!rm_options_check(&survey->options, error) ||
        !rm_reconstruction_load(&survey->reef, &survey->stages, job->pool, error))
        return false;
    survey->scale = scale_in_force(survey);
    return true;
}

void rm_saved_survey_clear(rm_saved_survey *survey)
{
    rm_reconstruction_clear(&survey->reef);
    rm_stages_clear(&survey->stages);
    if (survey->temporary)
        rm_remove_tree(survey->archive);
    g_clear_pointer(&survey->distances, g_array_unref);
    g_strfreev(survey->footage);
    json_decref(survey->named);
    json_decref(survey->summary);
    json_decref(survey->manifest);
    g_free(survey->archive);
    g_free(survey->folder);
    *survey = (rm_saved_survey){0};
}
