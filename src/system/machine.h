/* The computer and its desktop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A cluster's scheduler may allow this process fewer cores than the machine has. */
int rm_usable_cores(void);

/* Hints that a large block will all be written soon, so that it takes few page faults. */
void rm_advise_large_block(void *block, size_t size);

/* Gives freed memory back to the system. glibc keeps it wherever a block above it is still in use. */
void rm_return_freed_memory(void);

/* Tells of each card, stick or other drive that footage may be on. */
typedef void rm_drive_visitor(void *context, const char *name, const char *path, bool removable);
void rm_visit_drives(rm_drive_visitor *visit, void *context);

/* Opens a web address in the browser, or a folder in the file manager. */
bool rm_show_on_desktop(const char *target);

/* A library's data file that travels with reefmap, for the caller to g_free; NULL where the system provides it. */
char *rm_bundled_file(const char *name);
