#include "pipeline/manifest.h"

#include "pipeline/fingerprint.h"
#include "pipeline/given_scale.h"
#include "pipeline/options.h"
#include "pipeline/summary.h"

enum { FORMAT = 2 }; /* 1 had each surface in one piece */

json_t *rm_manifest_new(const rm_run *run, json_t *digests)
{
    json_t *paths = json_array();
    for (const char *const *path = run->options.footage.paths; *path; path++) {
        g_autofree char *absolute = g_canonicalize_filename(*path, NULL);
        json_array_append_new(paths, rm_json_text(absolute));
    }
    json_t *manifest = json_pack("{si,ss,s{so,sO}}", "format", FORMAT, "version", REEFMAP_VERSION, "footage", "paths",
                                 paths, "digests", digests);
    rm_session_save_notes(&run->session, 0, manifest);
    return manifest;
}

bool rm_manifest_write(const rm_run *run, json_t *manifest, const rm_scale_result *scale, reefmap_error *error)
{
    json_object_set_new(manifest, "options", rm_options_to_json(&run->options));
    json_object_set_new(manifest, "distances", rm_picked_distances_to_json(run->distances));
    json_object_set_new(manifest, "scale",
                        json_pack("{so,so}", "metres_per_unit", rm_json_number(scale->known ? scale->factor : NAN),
                                  "error_percent", rm_json_number(100 * scale->error)));
    return rm_json_write(RM_PATH(run->folder.staging, RM_ARCHIVE_NAME, RM_MANIFEST_NAME), manifest, error);
}

/* A summary has the one distance as it was typed. The scale that it gave tells in which units. */
static json_t *distances_of(const json_t *summary)
{
    reefmap_scale given = rm_options_from_json(json_object_get(summary, "options")).scale;
    const double *p = given.points;
    double nominal = given.distance / rm_json_number_at(summary, "scale.metres_per_unit");
    double unit = rm_distance((rm_vec3){p[0], p[1], p[2]}, (rm_vec3){p[3], p[4], p[5]}) / nominal;
    g_autoptr(GArray) none = RM_ARRAY_OF(rm_picked_distance);
    g_autoptr(GArray) distances = unit > 0 ? rm_picked_distances_new(&given, unit, none) : g_array_ref(none);
    return rm_picked_distances_to_json(distances);
}

static json_t *manifest_of(const json_t *summary)
{
    json_t *stages = json_pack("{s{sO?},s{sO?}}", "path", "footage", json_object_get(summary, "footage"), "joins",
                               "joins", json_object_get(summary, "joins"));
    if (json_object_get(summary, "surface"))
        json_object_update_new(stages, json_pack("{s{},s{}}", "surface", "colonies"));
    if (json_object_get(summary, "surface") && rm_summary_has_labels(summary))
        json_object_set_new(stages, "labels", json_pack("{sO?}", "labels", json_object_get(summary, "labels")));
    return json_pack("{si,sO?,s{sO?},sO?,so,sO?,so}", "format", FORMAT, "version", json_object_get(summary, "version"),
                     "footage", "paths", json_object_get(summary, "inputs"), "options",
                     json_object_get(summary, "options"), "distances", distances_of(summary), "scale",
                     json_object_get(summary, "scale"), "stages", stages);
}

bool rm_manifest_read(const char *folder, json_t **manifest, reefmap_error *error)
{
    rm_folder_recover(folder);
    const char *path = RM_PATH(folder, RM_ARCHIVE_NAME, RM_MANIFEST_NAME);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autoptr(json_t) summary = rm_summary_read(folder, &(reefmap_error){0});
        *manifest = summary ? manifest_of(summary) : NULL;
        return true;
    }
    *manifest = rm_json_read(path, &(reefmap_error){0});
    if (rm_json_number_at(*manifest, "format") > FORMAT)
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s was written by a later reefmap. Update reefmap.", path);
    return (json_is_object(rm_json_at(*manifest, "stages.path")) && json_is_object(rm_json_at(*manifest, "options")) &&
            rm_json_text_at(*manifest, "footage.paths.0") && !rm_manifest_needs_import(*manifest)) ||
           rm_fail(error, REEFMAP_BAD_INPUT,
                   "%s is damaged. Put back a copy of it; or delete its folder, and the survey is read from its other "
                   "results.",
                   path);
}

bool rm_manifest_needs_import(const json_t *manifest)
{
    return !json_object_get(manifest, "notes");
}

rm_footage *rm_run_own_footage(rm_run *run, const json_t *manifest, reefmap_error *error)
{
    const json_t *known = rm_json_at(manifest, "footage.digests");
    g_autoptr(json_t) digests = rm_footage_digests(run->options.footage.paths, NULL, error);
    rm_footage *footage = digests ? rm_run_footage(run, error) : NULL;
    bool own = !footage || (known ? json_equal(known, digests)
                                  : rm_footage_about(footage)->frame_count ==
                                        rm_json_number_at(manifest, "stages.path.footage.frames"));
    return own ? footage
               : rm_fail_null(error, REEFMAP_BAD_INPUT, "%s is no longer the footage that was mapped.",
                              run->options.footage.paths[0]);
}

bool rm_manifest_has_surface(const json_t *manifest)
{
    return rm_json_at(manifest, "stages.colonies") != NULL;
}

char **rm_json_strings(const json_t *list)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        g_strv_builder_add(strings, json_string_value(json_array_get(list, i)));
    return g_strv_builder_end(strings);
}
