/* A model's measured errors, and what they mean for the figures of a survey (docs/reference/labels.md). */
#pragma once

#include "base/json.h"
#include "semantics/classes.h"

#define RM_LABEL_ERRORS_FILE "label_errors.csv"
#define RM_LIVING_CORAL "living coral"

/* A figure sums the classes of cover that share one of these. */
typedef enum {
    RM_BY_CLASS,
    RM_BY_GROUP,
    RM_BY_MERMAID,
    RM_BY_LIVING_CORAL,
    RM_BY_GROWTH_FORM,
    RM_GROUPINGS
} rm_grouping;

/* The figure that a class counts towards, borrowed; "" if none. */
const char *rm_class_figure(const rm_class *class, rm_grouping grouping);

/* Fills the classes that a figure sums, and says whether there are any. */
bool rm_classes_of_figure(const rm_classes *classes, rm_grouping grouping, const char *name,
                          bool members[RM_CLASS_IDS]);

/* The corals in a state. */
void rm_classes_of_state(const rm_classes *classes, rm_state state, bool members[RM_CLASS_IDS]);

/* The errors of exactly these classes, borrowed; or NULL. */
const rm_label_error *rm_label_errors_find(const rm_classes *classes, const bool members[RM_CLASS_IDS]);

/* Replaces the table's errors with those of CSV text: name,cover_error,cover_bias,precision,recall,frames. A row is for
 * the classes in its `ids` column if there is one, and otherwise for the first figure of its name that has no row. */
bool rm_label_errors_from_csv(rm_classes *classes, const char *text, const char *origin, reefmap_error *error);
char *rm_label_errors_to_csv(const rm_classes *classes);

/* Gives `to` the errors of `from`, whose class i is its class ids[i]. NULL keeps the ids. */
void rm_label_errors_copy(rm_classes *to, const rm_classes *from, const uint8_t ids[RM_CLASS_IDS]);

/* For a model's table. If it has no errors, it gets a row for no class: cover then has no interval, and no state is
 * told. */
void rm_label_errors_mark_unmeasured(rm_classes *classes);

/* Takes the errors of a folder's RM_LABEL_ERRORS_FILE, if it has one. */
bool rm_label_errors_load(rm_classes *classes, const char *folder, reefmap_error *error);

/* `labels` is that object of a survey's summary: whether a model made them, and they were not given. */
bool rm_labels_are_a_models(const json_t *labels);

/* rm_label_errors_load for a survey. Before 0.5, a model without errors left no file. */
bool rm_label_errors_load_saved(rm_classes *classes, const char *folder, const json_t *labels, reefmap_error *error);

/* Writes RM_CLASSES_FILE and, if there are errors, RM_LABEL_ERRORS_FILE. */
bool rm_classes_save(const rm_classes *classes, const char *folder, reefmap_error *error);

/* In points of cover; NaN where not measured. */
typedef struct {
    double rms;          /* of a frame's cover; an upper bound for a sum that was not measured as such */
    double below, above; /* how far the true cover may lie from the model's */
} rm_label_margin;

/* For the joint cover of `members`, in a survey whose classes have the covers `percent`. */
rm_label_margin rm_label_errors_margin(const rm_classes *classes, const bool members[RM_CLASS_IDS],
                                       const double percent[RM_CLASS_IDS]);

/* Whether the share of bleached or of dead coral can be given: the labels have the state, and if their errors were
 * measured, they find it well enough. */
bool rm_labels_tell_state(const rm_classes *classes, rm_state state);

/* Which shares of a colony of this class can be given. Labels without a bleached class for its kind cannot say that it
 * is not bleached, and likewise for dead. The alive share needs one of them, and every one that they have. */
void rm_labels_states_of_colony(const rm_classes *classes, int class_id, bool known[RM_STATE_DEAD + 1]);

/* For summary.json: {"errors": [rows], "errors_unknown": of a model, "undetectable": [names], "withheld": {"bleached"
 * or "dead": the reason}}. */
json_t *rm_label_errors_describe(const rm_classes *classes);
