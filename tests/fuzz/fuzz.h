/* Gives a fuzzer's bytes to readers that take paths. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* Files go to a folder of the fuzzer's own under TMPDIR, which becomes the working one. libFuzzer keeps the paths it
 * was given, so those must be absolute. */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    g_autofree char *folder = g_dir_make_tmp("reefmap-fuzz-XXXXXX", NULL);
    if (!folder || chdir(folder))
        abort();
    return 0;
}

static inline void fuzz_save(const char *path, const void *bytes, size_t size)
{
    g_autofree char *folder = g_path_get_dirname(path);
    reefmap_error error;
    if (!rm_make_folder(folder, &error) || !rm_write_file(path, bytes, size, &error))
        abort();
}

/* Lines of two dashes part the bytes into one file for each path. The last takes the rest. */
static inline void fuzz_save_parts(const char *const *paths, const uint8_t *bytes, size_t size)
{
    static const char divider[] = "\n--\n";
    for (const uint8_t *end = bytes + size; *paths; paths++) {
        const uint8_t *next = paths[1] ? memmem(bytes, (size_t)(end - bytes), divider, strlen(divider)) : NULL;
        fuzz_save(*paths, bytes, (size_t)((next ? next : end) - bytes));
        bytes = next ? next + strlen(divider) : end;
    }
}
