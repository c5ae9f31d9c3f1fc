#include "app/workspace.h"

#include <glib/gstdio.h>

#include "app/edits_file.h"
#include "base/compare.h"
#include "colonies/edits/edit_files.h"
#include "pipeline/output_folder.h"
#include "pipeline/summary.h"
#include "system/files.h"
#include "system/names.h"

enum { MAX_DEPTH = 3, MAX_FOLDERS = 5000 };

char *rm_path_within(const char *root, const char *relative, reefmap_error *error)
{
    const char *objection = rm_path_objection(relative);
    if (objection)
        return rm_fail_null(error, REEFMAP_BAD_INPUT, "'%.200s' cannot be a name here. %s", relative, objection);
    g_autofree char *path = g_strdup(root);
    g_auto(GStrv) names = g_strsplit(relative, "/", -1);
    bool inside = names[0] != NULL;
    for (char **name = names; inside && *name && !g_str_equal(relative, "."); name++) {
        g_autofree char *above = path;
        path = g_build_filename(above, *name, NULL);
        inside = **name && **name != '.' && !strpbrk(*name, G_DIR_SEPARATOR == '/' ? "" : "\\:") && !rm_is_link(path);
    }
    return inside ? g_steal_pointer(&path)
                  : rm_fail_null(error, REEFMAP_BAD_INPUT, "'%.200s' is outside the folder of surveys.", relative);
}

char *rm_workspace_survey(const char *root, const char *name, reefmap_error *error)
{
    g_autofree char *folder = rm_path_within(root, name, error);
    if (folder && !g_file_test(RM_PATH(folder, RM_SUMMARY_NAME), G_FILE_TEST_IS_REGULAR))
        return rm_fail_null(error, REEFMAP_BAD_INPUT, "'%.200s' is no finished survey. Map it first.", name);
    return g_steal_pointer(&folder);
}

static bool holds(const char *folder, const char *file)
{
    return g_file_test(RM_PATH(folder, file), G_FILE_TEST_EXISTS);
}

/* Breadth first, and not into surveys. */
GPtrArray *rm_workspace_find(const char *root, const char *file)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup("."));
    for (guint i = 0, depth = 0, level_end = 1; i < MIN(names->len, MAX_FOLDERS); i++) {
        if (i == level_end) {
            depth++;
            level_end = names->len;
        }
        const char *name = names->pdata[i], *folder = RM_PATH(root, name);
        rm_folder_recover(folder);
        if (holds(folder, file))
            g_ptr_array_add(found, g_strdup(name));
        bool ends = depth == MAX_DEPTH || (i > 0 && (holds(folder, RM_SUMMARY_NAME) || holds(folder, RM_WORK_NAME)));
        g_autoptr(GDir) entries = ends ? NULL : g_dir_open(folder, 0, NULL);
        for (const char *entry = NULL; entries && (entry = g_dir_read_name(entries));) {
            const char *path = RM_PATH(folder, entry);
            bool of_survey = i == 0 && (g_str_equal(entry, "unjoined") || g_str_equal(entry, "path-only"));
            if (*entry != '.' && !of_survey && g_utf8_validate(entry, -1, NULL) &&
                g_file_test(path, G_FILE_TEST_IS_DIR) && !rm_is_link(path))
                g_ptr_array_add(names, i ? g_strconcat(name, "/", entry, NULL) : g_strdup(entry));
        }
    }
    g_ptr_array_sort(found, rm_compare_strings);
    return found;
}

/* In seconds; 0 if there is no such file. */
static json_int_t written_at(const char *path)
{
    GStatBuf facts;
    return g_stat(path, &facts) == 0 ? facts.st_mtime : 0;
}

static json_t *describe_survey(const char *folder, const char *name)
{
    reefmap_error ignored;
    g_autoptr(json_t) summary = rm_json_read(RM_PATH(folder, RM_SUMMARY_NAME), &ignored);
    if (g_strcmp0(rm_json_text_at(summary, "program"), "reefmap") != 0 || !rm_json_at(summary, "surface"))
        return NULL;
    g_autofree char *text = NULL, *own_name = g_filename_display_basename(folder);
    rm_edits_file_read(folder, &text, &ignored);
    g_autofree char *checksum = rm_edits_checksum(text);
    return json_pack(
        "{ss,ss,ss?,sb,sI,sO?,sO?,sO?,sO?,sb,sO?,sO?}", "name", name, "title", g_str_equal(name, ".") ? own_name : name,
        "edits", checksum, "outdated", g_strcmp0(checksum, rm_json_text_at(summary, "edits.checksum")) != 0, "written",
        written_at(RM_PATH(folder, RM_SUMMARY_NAME)), "colonies", rm_json_at(summary, "colonies.listed"), "area",
        rm_json_at(summary, "surface.mapped_area_m2"), "length", rm_json_at(summary, "swim.length_m"), "posed",
        rm_json_at(summary, "frames.posed_percent"), "taught", holds(folder, RM_TAUGHT_FILE), "notes",
        rm_json_at(summary, "notes"), "codes", rm_json_at(summary, "note_codes"));
}

/* Each is described like a survey. Its edits are written by its survey's `update`. */
static void add_parts(json_t *survey, const char *root, const char *name)
{
    json_t *parts = json_array();
    g_autoptr(json_t) summary = rm_json_read(RM_PATH(root, name, RM_SUMMARY_NAME), &(reefmap_error){0});
    for (size_t i = 1; i <= json_array_size(json_object_get(summary, "unjoined")); i++) {
        g_autofree char *part_name = g_strdup_printf("%s/unjoined/%zu", name, i);
        const char *within = part_name + (g_str_equal(name, ".") ? strlen("./") : 0);
        g_autofree char *folder = rm_path_within(root, within, &(reefmap_error){0});
        json_t *part = folder ? describe_survey(folder, within) : NULL;
        if (json_is_true(json_object_get(part, "outdated")))
            json_object_set_new(survey, "outdated", json_true());
        json_array_append_new(parts, part);
    }
    json_object_set_new(survey, "parts", parts);
}

json_t *rm_workspace_describe(const char *root)
{
    json_t *surveys = json_array();
    g_autoptr(GPtrArray) names = rm_workspace_find(root, RM_SUMMARY_NAME);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *folder = rm_path_within(root, names->pdata[i], &(reefmap_error){0});
        json_t *survey = folder ? describe_survey(folder, names->pdata[i]) : NULL;
        if (!survey)
            continue;
        add_parts(survey, root, names->pdata[i]);
        json_array_append_new(surveys, survey);
    }
    return surveys;
}

json_t *rm_workspace_details(const char *folder, reefmap_error *error)
{
    json_t *summary = rm_summary_read(folder, error);
    if (!summary)
        return NULL;
    json_t *files = json_object();
    g_autoptr(GPtrArray) names = rm_list_tree(folder);
    for (guint i = 0; i < names->len; i++) {
        GStatBuf facts;
        const char *name = names->pdata[i];
        if (*name != '.' && !g_str_has_prefix(name, RM_WORK_NAME) && g_stat(RM_PATH(folder, name), &facts) == 0)
            json_object_set_new(
                files, name,
                json_pack("{sI,sI}", "bytes", (json_int_t)facts.st_size, "written", (json_int_t)facts.st_mtime));
    }
    return json_pack("{so,so,so}", "folder", rm_json_text(folder), "summary", summary, "files", files);
}
