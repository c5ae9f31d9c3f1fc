/* The surveys of one site in order of time, each registered to those before. All is in the first survey's world and
 * units. */
#pragma once

#include "base/job.h"
#include "colonies/colony.h"
#include "control/landmarks.h"
#include "metrics/change/history.h"

/* A colony as its own survey lists it. */
typedef struct {
    int id;
    char class_name[RM_CLASS_TEXT];
    double diameter, volume; /* NaN if not known */
    rm_vec3 centre;
    char anchor[RM_ANCHOR_TEXT];
} rm_listed_colony;

/* A finished survey. */
typedef struct {
    rm_surface *surface; /* with classes and colony ids */
    rm_classes *classes;
    rm_listed_colony *colonies; /* colonies[i].id is i + 1 */
    int colony_count;
    bool scaled;
    bool first_release; /* which measured volumes by another method */
    bool poor_picture;  /* much of its colonies' surface is interpolated, so it shows no growth in volume */
    GArray *landmarks;  /* rm_landmark, which move with the surface; or NULL */
} rm_surveyed;

void rm_surveyed_clear(rm_surveyed *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_surveyed, rm_surveyed_clear)

typedef struct {
    rm_surveyed survey;      /* only the first and the last keep their surfaces */
    double scale_ratio;      /* lengths in the first survey over the same in this one, which is taken out */
    double registration_rms; /* 0 for the first */
    bool by_targets;         /* no reef was recognised, and the targets aligned it */
    int shared_targets;      /* with the survey that it was aligned to */
    double target_error;     /* the median distance between those, once aligned */
} rm_series_survey;

typedef struct {
    GArray *surveys; /* rm_series_survey */
    rm_history *history;
} rm_series;

rm_series rm_series_new(void);
void rm_series_clear(rm_series *series);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_series, rm_series_clear)

/* Takes over the survey and zeroes it, unless this fails: if it shares no reef with the last or the first. */
bool rm_series_add(rm_series *series, rm_surveyed *survey, const rm_job *job, reefmap_error *error);

static inline const rm_series_survey *rm_series_at(const rm_series *series, int survey)
{
    return &g_array_index(series->surveys, rm_series_survey, survey);
}

/* Whether a survey is by the first release while another is not, so that its volumes cannot be set beside the rest. */
bool rm_series_is_outdated(const rm_series *series, int survey);

/* From one survey to the next. Fragments are not counted: their parent is. */
typedef struct {
    int fates[RM_FATES], reasons[RM_REASONS], total;
    double detectable_area, detectable_volume; /* medians over the compared colonies, as shares */
    double live_area[2];                       /* of the compared colonies */
} rm_interval_summary;

/* For the interval that ends at `survey`. */
rm_interval_summary rm_series_summarise(const rm_series *series, int survey);
