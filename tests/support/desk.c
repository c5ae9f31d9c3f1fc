#include "support/desk.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "base/file.h"
#include "support/check.h"
#include "survey/folder.h"

int desk_open(void **state)
{
    char *folder = *state = g_dir_make_tmp("reefmap-XXXXXX", NULL);
    g_autofree char *cache = g_build_filename(folder, "cache", NULL);
    g_setenv("XDG_CACHE_HOME", cache, TRUE);
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    for (const char *const *name = (const char *const[]){"HF_HOME", "HF_HUB_CACHE", "HF_TOKEN", "HF_ENDPOINT", NULL};
         *name; name++)
        g_unsetenv(*name);
    return g_chdir(folder);
}

int desk_close(void **state)
{
    rm_remove_tree(*state);
    g_free(*state);
    return 0;
}

void desk_write(const char *path, const char *text)
{
    reefmap_error error;
    g_autofree char *folder = g_path_get_dirname(path);
    assert_true(rm_make_folder(folder, &error) && rm_write_file(path, text, strlen(text), &error));
}

void desk_cache_model(const char *tiny_model, const char *repository)
{
    g_autoptr(GString) folder = g_string_new(repository);
    g_string_replace(folder, "/", "--", 0);
    g_string_prepend(folder, "cache/huggingface/hub/models--");
    g_autofree char *reference = g_build_filename(folder->str, "refs/main", NULL);
    g_autofree char *snapshots = g_build_filename(folder->str, "snapshots", NULL);
    g_autofree char *link = g_build_filename(snapshots, "abc", NULL),
                    *target = g_build_filename(TINY_MODELS, tiny_model, NULL);
    desk_write(reference, "abc");
    g_mkdir(snapshots, 0700);
    g_unlink(link);
    assert_int_equal(symlink(target, link), 0);
}

static void take_note(void *notes, const char *text)
{
    g_string_append_printf(notes, "%s\n", text);
}

rm_job desk_job(GString *notes)
{
    return (rm_job){.note = take_note, .context = notes};
}

void desk_check_says(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" does not say \"%s\"\n", text, part);
    _fail(file, line);
}
