#include "pipeline/output_folder.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/compare.h"
#include "base/file.h"
#include "system/files.h"
#include "system/names.h"

static const char LIST_NAME[] = ".reefmap.json", STAGING_NAME[] = "staging";
/* A redo log among the working files. While it is there, the staged results are whole and must all go into place. */
static const char JOURNAL_NAME[] = "publishing.json";
enum { LIST_VERSION = 1 };

void rm_remove_tree(const char *path)
{
    GDir *entries = rm_is_link(path) ? NULL : g_dir_open(path, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        rm_remove_tree(inner);
    }
    g_clear_pointer(&entries, g_dir_close);
    rm_remove(path);
}

static bool exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) || rm_is_link(path);
}

/* Whether the folder of a file is really `root`, which is a real path, or one within it. */
static bool lies_under(const char *root, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path), *real_parent = rm_real_path(parent);
    if (!root || !real_parent)
        return false;
    g_autofree char *inside = g_build_filename(root, G_DIR_SEPARATOR_S, NULL),
                    *within = g_build_filename(real_parent, G_DIR_SEPARATOR_S, NULL);
    return g_str_has_prefix(rm_path_with_slashes(within), rm_path_with_slashes(inside));
}

/* A list that came with a folder from elsewhere must not reach outside it. */
static bool stays_inside(const rm_folder *folder, const char *name)
{
    g_autofree char *root = rm_real_path(folder->path);
    return lies_under(root, RM_PATH(folder->path, name));
}

static bool read_list(rm_folder *folder, reefmap_error *error)
{
    const char *path = RM_PATH(folder->path, LIST_NAME);
    reefmap_error ignored;
    /* Copying a survey can lose its hidden list; the summary has another. */
    g_autoptr(json_t) list =
        exists(path) ? rm_json_read(path, error) : rm_json_read(RM_PATH(folder->path, "summary.json"), &ignored);
    if (!list && exists(path))
        return false;
    if (g_strcmp0(rm_json_text_at(list, "program"), "reefmap") != 0)
        return true;
    if (rm_json_number_at(list, "format") > LIST_VERSION)
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s was written by a later reefmap. Update, or choose another folder.",
                       folder->path);
    const json_t *files = json_object_get(list, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = json_string_value(json_array_get(files, i));
        if (name && stays_inside(folder, name))
            json_object_set_new(folder->files, name, json_true());
    }
    return true;
}

static bool write_list(const rm_folder *folder, reefmap_error *error)
{
    json_t *files = json_array(), *unused = NULL;
    const char *name = NULL;
    json_object_foreach (folder->files, name, unused)
        json_array_append_new(files, json_string(name));
    g_autoptr(json_t) list = json_pack("{ss,si,so}", "program", "reefmap", "format", LIST_VERSION, "files", files);
    return rm_json_write(RM_PATH(folder->path, LIST_NAME), list, error);
}

static bool check_free(const rm_folder *folder, const char *name, reefmap_error *error)
{
    const char *path = RM_PATH(folder->path, name);
    return !exists(path) || json_object_get(folder->files, name) ||
           rm_fail(error, REEFMAP_BAD_INPUT,
                   "%s is in the way, and reefmap did not write it. Move it, or choose another folder.", path);
}

/* Publishing removes all earlier results, so they must be of the same kind. */
static bool check_kind(const rm_folder *folder, const char *mark, reefmap_error *error)
{
    if (json_object_get(folder->files, mark))
        return true;
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach (folder->files, name, unused) {
        if (exists(RM_PATH(folder->path, name)))
            return rm_fail(
                error, REEFMAP_BAD_INPUT,
                "%s holds another command's results, such as %s, which this one would remove. Choose another folder.",
                folder->path, name);
    }
    return true;
}

static bool lock_folder(rm_folder *folder, reefmap_error *error)
{
    folder->lock = rm_open(RM_PATH(folder->work, "lock"), RM_TO_APPEND);
    if (folder->lock < 0)
        return rm_fail(error, REEFMAP_FAILED, "Cannot write in %s: %s. Choose a place where you can write.",
                       folder->path, g_strerror(errno));
    folder->locked = rm_lock(folder->lock);
    if (!folder->locked)
        close(folder->lock);
    return folder->locked ||
           rm_fail(error, REEFMAP_FAILED, "Another reefmap is working in %s. Wait for it, or choose another folder.",
                   folder->path);
}

static bool finish_publishing(rm_folder *folder, reefmap_error *error);

static bool open_folder(rm_folder *folder, const char *path, reefmap_error *error)
{
    *folder = (rm_folder){.path = g_strdup(path), .files = json_object(), .created = !exists(path)};
    folder->work = g_build_filename(path, RM_WORK_NAME, NULL);
    folder->staging = g_build_filename(folder->work, STAGING_NAME, NULL);
    folder->scratch = g_build_filename(folder->work, "scratch", NULL);
    if (!folder->created && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s is a file. Name a folder for the results.", path);
    return rm_make_folder(folder->work, error) && lock_folder(folder, error) && read_list(folder, error) &&
           (!exists(RM_PATH(folder->work, JOURNAL_NAME)) || finish_publishing(folder, error));
}

void rm_folder_recover(const char *path)
{
    g_auto(rm_folder) folder = {0};
    if (exists(RM_PATH(path, RM_WORK_NAME, JOURNAL_NAME)) && !rm_is_link(RM_PATH(path, RM_WORK_NAME)))
        (void)open_folder(&folder, path, &(reefmap_error){0});
}

bool rm_folder_take(rm_folder *folder, const char *path, const char *const *expected, reefmap_error *error)
{
    if (!open_folder(folder, path, error) || !check_kind(folder, *expected, error))
        return false;
    folder->mark = *expected;
    for (; *expected; expected++)
        if (!check_free(folder, *expected, error))
            return false;
    rm_remove_tree(folder->staging);
    rm_remove_tree(folder->scratch);
    return rm_make_folder(folder->staging, error) && rm_make_folder(folder->scratch, error);
}

bool rm_folder_claim(rm_folder *folder, const char *const *names, reefmap_error *error)
{
    for (; *names; names++) {
        if (!check_free(folder, *names, error))
            return false;
        json_object_set_new(folder->files, *names, json_true());
    }
    json_object_set_new(folder->files, folder->mark, json_true()); /* so that a run that broke off can be repeated */
    return write_list(folder, error);
}

GPtrArray *rm_list_tree(const char *root)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(""));
    for (guint i = 0; i < folders->len; i++) {
        const char *path = RM_PATH(root, folders->pdata[i]);
        g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
        for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
            g_ptr_array_add(g_file_test(RM_PATH(path, name), G_FILE_TEST_IS_DIR) ? folders : files,
                            g_build_path("/", folders->pdata[i], name, NULL));
        }
    }
    g_ptr_array_sort(files, rm_compare_strings);
    return files;
}

/* Folders that this leaves empty go too. */
static void withdraw(const rm_folder *folder, const char *name)
{
    const char *path = RM_PATH(folder->path, name);
    if (rm_is_link(path) || !g_file_test(path, G_FILE_TEST_IS_DIR))
        rm_remove(path);
    g_autofree char *above = g_strdup(name);
    for (char *slash = NULL; (slash = strrchr(above, '/')) && slash > above;) {
        *slash = '\0';
        g_rmdir(RM_PATH(folder->path, above));
    }
}

static bool move_into_place(const rm_folder *folder, const char *name, reefmap_error *error)
{
    const char *to = RM_PATH(folder->path, name);
    g_autofree char *parent = g_path_get_dirname(to);
    return rm_make_folder(parent, error) &&
           (rm_rename(RM_PATH(folder->staging, name), to) || rm_cannot_write(to, errno, error));
}

/* Every step can be repeated, wherever an earlier try stopped. */
static bool move_all(rm_folder *folder, json_t *fresh, const char *last, reefmap_error *error)
{
    const char *name = NULL;
    json_t *unused = NULL;
    withdraw(folder, last);
    json_object_foreach (folder->files, name, unused)
        if (!json_object_get(fresh, name)) /* the others are replaced in one step, so that no crash loses both */
            withdraw(folder, name);
    json_object_foreach (fresh, name, unused)
        if (!g_str_equal(name, last) && exists(RM_PATH(folder->staging, name)) &&
            !(check_free(folder, name, error) && move_into_place(folder, name, error)))
            return false;
    json_object_clear(folder->files);
    json_object_foreach (fresh, name, unused)
        if (stays_inside(folder, name))
            json_object_set_new(folder->files, name, json_true());
    return write_list(folder, error) && move_into_place(folder, last, error);
}

/* Nor may a journal from elsewhere move a file in from outside, or out. */
static bool moves_inside(const rm_folder *folder, const char *name)
{
    g_autofree char *root = rm_real_path(folder->path), *nearest = g_strdup(name);
    const char *from = RM_PATH(folder->staging, name);
    for (char *slash = NULL; (slash = strrchr(nearest, '/')) && !stays_inside(folder, nearest);) {
        *slash = '\0';
        if (exists(RM_PATH(folder->path, nearest))) /* a link to a folder outside */
            return false;
    }
    return root && !strstr(name, "../") && stays_inside(folder, nearest) &&
           (!exists(from) || lies_under(RM_PATH(root, RM_WORK_NAME, STAGING_NAME), from));
}

static bool finish_publishing(rm_folder *folder, reefmap_error *error)
{
    const char *path = RM_PATH(folder->work, JOURNAL_NAME);
    g_autoptr(json_t) journal = rm_json_read(path, &(reefmap_error){0});
    const char *last = rm_json_text_at(journal, "last"), *name = NULL;
    json_t *fresh = json_object_get(journal, "files"), *unused = NULL;
    bool due = last && json_object_get(fresh, last) && json_object_get(folder->files, last) &&
               exists(RM_PATH(folder->staging, last));
    json_object_foreach (fresh, name, unused)
        due = due && moves_inside(folder, name);
    if (due && !move_all(folder, fresh, last, error))
        return false;
    rm_remove(path);
    return true;
}

bool rm_folder_publish(rm_folder *folder, const char *last, reefmap_error *error)
{
    g_autoptr(GPtrArray) staged = rm_list_tree(folder->staging);
    g_autoptr(json_t) fresh = json_object();
    for (guint i = 0; i < staged->len; i++) {
        if (!check_free(folder, staged->pdata[i], error))
            return false;
        json_object_set_new(fresh, staged->pdata[i], json_true());
    }
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach (folder->files, name, unused)
        if (rm_is_held(RM_PATH(folder->path, name))) /* found now, while the earlier results are whole */
            return rm_cannot_write(RM_PATH(folder->path, name), EBUSY, error);
    /* Until the move is over, the list holds old and new alike. */
    json_object_update(folder->files, fresh);
    g_autoptr(json_t) journal = json_pack("{ss,sO}", "last", last, "files", fresh);
    const char *path = RM_PATH(folder->work, JOURNAL_NAME);
    if (!write_list(folder, error) || !rm_json_write(path, journal, error) || !move_all(folder, fresh, last, error))
        return false;
    rm_remove(path);
    return true;
}

void rm_folder_clear(rm_folder *folder)
{
    if (folder->locked) {
        if (!exists(RM_PATH(folder->work, JOURNAL_NAME)))
            rm_remove_tree(folder->staging);
        rm_remove_tree(folder->scratch);
        g_autoptr(GPtrArray) kept = rm_list_tree(folder->work);
        if (kept->len <= 1) /* the lock */
            rm_remove_tree(folder->work);
        close(folder->lock);
        g_rmdir(folder->work); /* on Windows, the lock may have stayed until it was closed */
        if (folder->created)
            g_rmdir(folder->path);
    }
    g_free(folder->path);
    g_free(folder->work);
    g_free(folder->staging);
    g_free(folder->scratch);
    json_decref(folder->files);
    *folder = (rm_folder){0};
}
