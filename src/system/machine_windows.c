#include "system/machine.h"

#include <stdlib.h>
#include <windows.h>

#include "system/files.h"

int rm_usable_cores(void)
{
    return (int)g_get_num_processors();
}

void rm_advise_large_block(void *block G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
}

void rm_return_freed_memory(void)
{
}

void rm_visit_drives(rm_drive_visitor *visit, void *context)
{
    DWORD usual = 0, present = GetLogicalDrives();
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &usual); /* no dialog for an empty card reader */
    for (char letter = 'A'; letter <= 'Z'; letter++) {
        wchar_t root[] = {(wchar_t)letter, ':', '\\', 0}, label[MAX_PATH + 1] = {0};
        UINT kind = present >> (letter - 'A') & 1 ? GetDriveTypeW(root) : DRIVE_NO_ROOT_DIR;
        /* At sea a network drive is out of reach, and asking it anything takes half a minute. */
        if (kind == DRIVE_NO_ROOT_DIR ||
            (kind != DRIVE_REMOTE && !GetVolumeInformationW(root, label, MAX_PATH, NULL, NULL, NULL, NULL, 0)))
            continue;
        g_autofree char *text = g_utf16_to_utf8(label, -1, NULL, NULL, NULL),
                        *name = g_strdup_printf("%s (%c:)", text && *text ? text : "Drive", letter);
        visit(context, name, (char[]){letter, ':', '\\', 0}, kind == DRIVE_REMOVABLE);
    }
    SetThreadErrorMode(usual, NULL);
}

bool rm_show_on_desktop(const char *target)
{
    enum { LAST_ERROR_CODE = 32 };
    g_autofree wchar_t *wide =
        g_path_is_absolute(target) ? rm_native_path(target) : g_utf8_to_utf16(target, -1, NULL, NULL, NULL);
    HRESULT started = CoInitializeEx(NULL, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
    bool shown = (INT_PTR)ShellExecuteW(NULL, NULL, wide, NULL, NULL, SW_SHOWNORMAL) > LAST_ERROR_CODE;
    if (SUCCEEDED(started))
        CoUninitialize();
    return shown;
}

/* Beside GLib, and so beside all the libraries, whichever program loaded them. */
char *rm_bundled_file(const char *name)
{
    g_autofree char *folder = g_win32_get_package_installation_directory_of_module(GetModuleHandleA("libglib-2.0-0"));
    return g_build_filename(folder, "share", name, NULL);
}

static int compare_by(const void *a, const void *b, void *compare)
{
    return ((GCompareFunc)compare)(a, b);
}

/* In place of Microsoft's. This one keeps equal items in their order, as glibc's does, so that ties fall alike. */
void qsort(void *items, size_t count, size_t size, GCompareFunc compare)
{
    g_qsort_with_data(items, (int)count, size, compare_by, compare);
}
