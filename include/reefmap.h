/* libreefmap: a diver's video in, a labelled 3D map of the reef out.
 *
 * Take a struct from its defaults function, change what you need, and pass it in. Strings and lists are borrowed for
 * the length of the call. A call that fails returns NULL or false and fills the reefmap_error. The library never
 * prints or exits, and calls on different folders may run side by side. */
#ifndef REEFMAP_H
#define REEFMAP_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REEFMAP_API __attribute__((visibility("default")))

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

REEFMAP_API const char *reefmap_version(void);

/* How a long call runs. Zeroed, it uses every core in silence. Both functions are called on the caller's thread. */
typedef struct {
    int threads;                                                     /* results are the same for any number */
    bool (*progress)(void *context, const char *stage, double done); /* `done` is 0 to 1 of the call; false stops it */
    void (*note)(void *context, const char *text);                   /* something that the user should know */
    void *context;
} reefmap_control;

/* ---- Mapping a dive ---- */

typedef struct {
    const char *const *paths; /* videos, chapters or folders of stills; ends with NULL */
    double from, to;          /* seconds from the first frame (for stills, indices); NaN for the start and the end */
    bool no_telemetry;        /* leaves out a GoPro's gravity and gyro */
} reefmap_footage;

/* One camera cannot measure size. Give at most one of length, altitude and distance, and leave the rest NaN. */
typedef struct {
    double length;        /* metres: the greatest distance between two camera positions */
    double ends[2];       /* or, with these times, the distance between the camera's positions then */
    double altitude;      /* metres: the median height of the camera above the reef */
    double distance;      /* metres between the two `points` (reefmap_rescale only) */
    double points[6];     /* x, y, z twice, as in the survey's present cloud.ply */
    double error_percent; /* standard error of that measurement; NaN for what is usual */
} reefmap_scale;

/* NULL and NaN stand for what is not given. docs/commands.md describes each option. */
typedef struct {
    reefmap_footage footage;
    const char *output; /* the survey's folder */
    const char *title;  /* of the report */

    const char *camera;  /* a lens file, COLMAP's cameras.txt or a built-in profile */
    const char *tracker; /* "features" */
    const char *until;   /* "path" stops after the trajectory */
    const char *redo;    /* a stage to compute afresh, with all that follow it */

    const char *model, *masks, *boxes; /* where labels come from: at most one */
    const char *classes;               /* a class table in place of theirs */

    reefmap_scale scale;
    double belt, least_diameter, section_length; /* metres */

    const char *extras; /* any of "mesh,mosaic,colmap" */
    double start[2];    /* latitude and longitude of the transect's start, degrees */
    double bearing;     /* degrees clockwise from true north */

    reefmap_control control;
} reefmap_options;

REEFMAP_API reefmap_options reefmap_default_options(void);

/* A finished survey. The caller closes it. */
typedef struct reefmap_survey reefmap_survey;

/* Maps a dive into options->output, reusing the stages that an earlier call left there. */
REEFMAP_API reefmap_survey *reefmap_map(const reefmap_options *options, reefmap_error *error);

/* Gives a finished survey another scale, without reading its footage. */
REEFMAP_API reefmap_survey *reefmap_rescale(const char *folder, const reefmap_scale *scale,
                                            const reefmap_control *control, reefmap_error *error);

REEFMAP_API reefmap_survey *reefmap_survey_open(const char *folder, reefmap_error *error);
REEFMAP_API void reefmap_survey_close(reefmap_survey *survey);

/* A value of summary.json by its path, such as "frames.posed_percent" or "notes.0". NaN or NULL if there is none.
 * The text lives as long as the survey. */
REEFMAP_API double reefmap_survey_number(const reefmap_survey *survey, const char *path);
REEFMAP_API const char *reefmap_survey_text(const reefmap_survey *survey, const char *path);

/* ---- Calibrating a lens ---- */

typedef struct {
    reefmap_footage footage;
    const char *output;    /* the lens file to write */
    const char *rectified; /* a new folder for frames without distortion, or NULL */
    int every;             /* of which every so-manyth is written */
    reefmap_control control;
} reefmap_calibration_options;

REEFMAP_API reefmap_calibration_options reefmap_default_calibration_options(void);
REEFMAP_API bool reefmap_calibrate(const reefmap_calibration_options *options, reefmap_error *error);

#ifdef __cplusplus
}
#endif

#endif
