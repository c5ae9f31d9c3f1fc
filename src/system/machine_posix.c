#include "system/machine.h"

#include <gio/gio.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "system/names.h"

int rm_usable_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed))
        return CPU_COUNT(&allowed);
#endif
    return (int)g_get_num_processors();
}

void rm_advise_large_block(void *block G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
#ifdef MADV_HUGEPAGE
    const size_t huge_page = 2 << 20, before = -(uintptr_t)block % huge_page;
    if (size >= before + huge_page)
        madvise((char *)block + before, (size - before) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void rm_return_freed_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void rm_visit_drives(rm_drive_visitor *visit, void *context)
{
    g_autofree char *debian = g_build_filename("/media", g_get_user_name(), NULL),
                    *fedora = g_build_filename("/run/media", g_get_user_name(), NULL);
    const char *const mounts[] = {debian, fedora, "/Volumes"};
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++) {
        g_autoptr(GPtrArray) drives = g_ptr_array_new_with_free_func(g_free);
        rm_expand_wildcards(mounts[i], "*", drives);
        for (guint k = 0; k < drives->len; k++)
            if (g_utf8_validate(drives->pdata[k], -1, NULL) && g_file_test(drives->pdata[k], G_FILE_TEST_IS_DIR))
                visit(context, rm_path_name(drives->pdata[k]), drives->pdata[k], true);
    }
}

bool rm_show_on_desktop(const char *target)
{
    g_autofree char *address = g_path_is_absolute(target) ? g_filename_to_uri(target, NULL, NULL) : g_strdup(target);
    return address && g_app_info_launch_default_for_uri(address, NULL, NULL);
}

char *rm_bundled_file(const char *name G_GNUC_UNUSED)
{
    return NULL;
}
