/* A temporary folder that is the working directory and holds the caches, so that a test touches nothing of the user's
 * and finds no models but its own. */
#pragma once

#include <glib.h>

#include "base/job.h"

/* For cmocka_run_group_tests. */
int desk_open(void **state);
int desk_close(void **state);

/* Makes the file's folder too. */
void desk_write(const char *path, const char *text);

/* Puts one of tests/network/models in the hub's cache under a repository's name. */
void desk_cache_model(const char *tiny_model, const char *repository);

/* A job that appends its notes to a string. */
rm_job desk_job(GString *notes);

#define assert_says(text, part) desk_check_says(text, part, __FILE__, __LINE__)
void desk_check_says(const char *text, const char *part, const char *file, int line);
