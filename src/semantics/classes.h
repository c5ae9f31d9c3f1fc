/* What class ids mean. A table is plain data: it may be copied, and is freed with g_free. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* Ids are bytes. Id 0 always means that nothing is known: it is never a vote, nor part of cover. */
enum { RM_UNLABELLED = 0, RM_CLASS_IDS = 256, RM_CLASS_TEXT = 80 };

typedef enum {
    RM_GROWTH_FORM_NONE, /* forms no colonies */
    RM_GROWTH_FORM_MASSIVE,
    RM_GROWTH_FORM_BRANCHING,
    RM_GROWTH_FORM_TABLE,
    RM_GROWTH_FORM_BARREL,
    RM_GROWTH_FORM_ENCRUSTING,
    RM_GROWTH_FORM_OTHER, /* forms colonies, of no set shape */
} rm_growth_form;

typedef enum { RM_STATE_NONE, RM_STATE_ALIVE, RM_STATE_BLEACHED, RM_STATE_DEAD } rm_state;

typedef struct {
    char name[RM_CLASS_TEXT];        /* UTF-8; empty if the id is not in use */
    char group[RM_CLASS_TEXT];       /* coarse group for cover; the name if it stands alone */
    char mermaid[RM_CLASS_TEXT];     /* MERMAID's top category; empty if unknown */
    char colony_name[RM_CLASS_TEXT]; /* what its colonies are listed as: usually the name */
    char codes[RM_CLASS_TEXT];       /* short labels that also mean this class, parted by spaces */
    uint8_t colour[3];
    bool dropped;      /* water, fish, divers: masked in tracking and depth, and never in the cloud */
    bool in_cover;     /* counts in cover's denominator */
    bool coral;        /* its colonies count as corals; sponges do not */
    bool undetectable; /* the source of the labels cannot give it, so its figures are unknown and not zero */
    rm_growth_form growth;
    rm_state state;
    /* The live, bleached and dead classes of one kind of colony share a form: the id of the live class. A class that
     * stands alone has its own id, and one without colonies 0. See also rm_classes_one_colony. */
    int form;
    int second_form; /* of a bleached or dead class that two kinds of colony share; otherwise 0 */
    int if_still;    /* of a dropped class: what it is taken for where it held still and was mapped; otherwise 0 */
} rm_class;

/* Bleached coral is still alive. */
static inline bool rm_class_is_living_coral(const rm_class *kind)
{
    return kind->coral && kind->state != RM_STATE_DEAD;
}

/* How well a model gives the joint cover of some classes, on frames that it did not learn from (label_errors.h). */
typedef struct {
    char name[RM_CLASS_TEXT];
    bool members[RM_CLASS_IDS];
    double cover_error, cover_bias; /* RMS and mean error of a frame's cover, in points */
    double precision, recall;       /* by area, in percent; NaN where undefined */
    int frames;                     /* that held these classes */
} rm_label_error;

enum { RM_MAX_LABEL_ERRORS = 2 * RM_CLASS_IDS };

typedef struct {
    rm_class by_id[RM_CLASS_IDS];
    /* Where a user's table names id 0, that class is moved to this free id as masks are read. Otherwise 0. */
    int zero_moved_to;
    int error_count; /* 0 unless the labels are a model's. Errors are no part of the table's CSV. */
    rm_label_error errors[RM_MAX_LABEL_ERRORS];
} rm_classes;

/* "coralscapes" (or "builtin"), "caribbean", or the path of a CSV file (docs/reference/labels.md). */
rm_classes *rm_classes_open(const char *name_or_path, reefmap_error *error);

/* The table `named`, unless that is NULL; else the folder's own; else the table `otherwise`. */
#define RM_CLASSES_FILE "classes.csv"
rm_classes *rm_classes_of_folder(const char *named, const char *folder, const char *otherwise, reefmap_error *error);

/* A table as CSV text and back, without loss. `origin` names the text in messages. */
char *rm_classes_to_csv(const rm_classes *classes);
rm_classes *rm_classes_from_csv(const char *text, const char *origin, reefmap_error *error);

/* A name without its case or its way of encoding accents, for comparing. The caller g_frees it. */
char *rm_name_folded(const char *name);

/* The id of the class of that name or code, whatever its case; 0 if there is none. */
int rm_classes_find(const rm_classes *classes, const char *name);

/* Puts a plain class of seabed in the table, with a colour of its own. The name is cut to fit. */
rm_class *rm_classes_add(rm_classes *classes, int id, const char *name);

/* The lowest id not in use; 0 if the table is full. */
int rm_classes_free_id(const rm_classes *classes);

/* As rm_classes_find, but adds a class that is missing. 0 if the name is too long or the table full. */
int rm_classes_find_or_add(rm_classes *classes, const char *name);

/* These pass over undetectable classes. Labels without a bleached class cannot say that nothing is bleached. */
bool rm_classes_have_coral(const rm_classes *classes);
bool rm_classes_have_state(const rm_classes *classes, rm_state state);

/* Marks every class as undetectable but those of `ids`. NULL marks none. */
void rm_classes_set_detectable(rm_classes *classes, const bool ids[RM_CLASS_IDS]);

/* Whether two classes can be parts of one colony: they share a form, or one is alive and of a genus that has no
 * bleached or dead class of its own (Pocillopora), and the other is such a class of its growth form. */
bool rm_classes_one_colony(const rm_classes *classes, int a, int b);

/* The class of a colony whose largest part is of class `largest`, given the `area` of each class on it. That is
 * `largest`, unless two forms share that class and the rest of the colony shows the second: a table that is mostly
 * "branching bleached" is still a table. */
int rm_classes_of_colony(const rm_classes *classes, int largest, const double area[RM_CLASS_IDS]);
