/* libreefmap: a diver's video in, a labelled 3D map of the reef out. */
#ifndef REEFMAP_H
#define REEFMAP_H

/* The values are the exit statuses of the reefmap command. */
typedef enum {
    REEFMAP_OK = 0,
    REEFMAP_FAILED = 1,   /* the work could not be done */
    REEFMAP_BAD_INPUT = 2 /* an option or an input file is wrong */
} reefmap_status;

typedef struct {
    reefmap_status status;
    char message[1024]; /* for a person: what was wrong, and what to do */
} reefmap_error;

#endif
