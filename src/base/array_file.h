/* The container of every binary working file: a sequence of named, typed arrays, each with a CRC-32. Items are saved as
 * they lie in memory, so a file is for this build and this kind of machine. */
#pragma once

#include "base/file.h"

/* What an array is called and what it holds. A file may have many arrays of one id, such as one for each frame: its
 * records, numbered from 0. Declare each once, as `static const rm_array_id DEPTH = RM_ARRAY_ID("depth", float)`. */
typedef struct {
    char name[52];
    guint32 item_size;
} rm_array_id;

#define RM_ARRAY_ID(name, type)                                                                                        \
    {                                                                                                                  \
        name ":" #type, sizeof(type)                                                                                   \
    }

/* Starts a file, which is finished by rm_output_commit. Writing errors show there. */
bool rm_array_file_create(rm_output *output, const char *path, reefmap_error *error);

/* Adds a record of at most G_MAXINT items. */
void rm_array_write(rm_output *output, const rm_array_id *id, const void *items, size_t count);

/* The same, in less room where neighbouring items are alike. It is read like any other record. */
void rm_array_write_packed(rm_output *output, const rm_array_id *id, const void *items, size_t count);

/* The same in two steps, so that several threads can pack. The second takes over the records. */
void rm_array_pack(GByteArray *records, const rm_array_id *id, const void *items, size_t count);
void rm_array_write_records(rm_output *output, GByteArray *records);

/* Reads only what is asked for, so memory does not follow the file's size. Any number of threads may read at once. */
typedef struct rm_array_file rm_array_file;

/* Fails unless the file is a whole number of arrays, so no count can exceed what the file could hold. */
rm_array_file *rm_array_file_open(const char *path, reefmap_error *error);
void rm_array_file_free(rm_array_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_array_file, rm_array_file_free)

int rm_array_records(const rm_array_file *file, const rm_array_id *id);

/* The number of items in a record, or -1 if there is no such record. */
int rm_array_length(const rm_array_file *file, const rm_array_id *id, int record);

/* False unless the record is there, has exactly `count` items and passes its check. */
bool rm_array_read(const rm_array_file *file, const rm_array_id *id, int record, void *items, size_t count);

/* Appends a record of any length to an array of the same items. */
bool rm_array_append(const rm_array_file *file, const rm_array_id *id, int record, GArray *items);

/* Fails with the message for a working file that cannot be used. */
bool rm_array_file_fail(const char *path, reefmap_error *error);
