/* A folder of results that may also hold the user's files. A list in it says which files reefmap wrote, and no other
 * is ever replaced or removed. Results are made in a staging folder and moved into place together. */
#pragma once

#include "base/json.h"

#define RM_WORK_NAME "reefmap-work"
#define RM_SUMMARY_NAME "summary.json"
#define RM_EDITS_NAME "edits.csv" /* the user's corrections to a survey */

typedef struct {
    char *path;
    char *work;    /* working files, which may be thrown away */
    char *staging; /* inside `work` */
    char *scratch; /* there too: what only this run needs */
    json_t *files; /* what reefmap wrote: an object whose keys are paths within the folder */
    const char *mark;
    int lock;
    bool locked, created;
} rm_folder;

/* Makes the folder if need be, and takes it for this run. Fails at once if another run has it, if it holds the results
 * of another command, or if one of the `expected` results (ending with NULL) would replace a file of the user's. The
 * first of those marks the command: it always writes that file, and no other does. Clear the folder even on failure. */
bool rm_folder_take(rm_folder *folder, const char *path, const char *const *expected, reefmap_error *error);

/* Moves the staged files into place and removes earlier results that they do not replace. The file `last` goes first
 * and comes back last, so the folder is finished whenever that file is there. */
bool rm_folder_publish(rm_folder *folder, const char *last, reefmap_error *error);

/* Finishes the publishing of a run that was killed or failed in it, as taking the folder also does. */
void rm_folder_recover(const char *path);

/* For results that are written in place: lists them as reefmap's own. */
bool rm_folder_claim(rm_folder *folder, const char *const *names, reefmap_error *error);

/* A folder that this run made and left nothing in is removed again. */
void rm_folder_clear(rm_folder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_folder, rm_folder_clear)

/* Removes a folder of working files with all that it holds, following no links. */
void rm_remove_tree(const char *path);

/* The sorted paths of all files below a folder, relative to it. The caller unrefs the array. */
GPtrArray *rm_list_tree(const char *root);
