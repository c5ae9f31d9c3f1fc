/* Any bytes, as a lens, a list of dives and an MP4 file's settings, are read or refused. */
#include <sys/mman.h>
#include <unistd.h>

#include "footage/gpmf.h"
#include "survey/camera.h"
#include "survey/dive_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Patterns in a list of dives would have it search the disk. */
    int file = memchr(bytes, '*', size) ? -1 : memfd_create("input", 0);
    if (file < 0 || write(file, bytes, size) < 0)
        return 0;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    reefmap_error error;
    rm_lens lens;
    if (rm_camera_read(path, &lens, &error))
        rm_camera_fit(path, 960, 540, &lens, &error);
    reefmap_options common = reefmap_default_options();
    rm_dive_list list;
    rm_dive_list_read(&list, path, &common, &error);
    rm_dive_list_clear(&list);
    rm_gpmf_read_settings(path);
    close(file);
    return 0;
}
