#include "semantics/label_errors.h"

#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/file.h"

enum { MAX_FILE_BYTES = 1 << 20 };
enum { MIN_STATE_PERCENT = 70, MIN_STATE_FRAMES = 5 }; /* of both precision and recall; held-out frames */
static const double NORMAL_95 = 1.96;
static const double MIN_RECALL = 0.1; /* so that a trace of a class that is never found keeps a finite margin */

const char *rm_class_figure(const rm_class *class, rm_grouping grouping)
{
    static const char *const growth_forms[] = {
        [RM_GROWTH_FORM_NONE] = "living other coral",          [RM_GROWTH_FORM_MASSIVE] = "living massive coral",
        [RM_GROWTH_FORM_BRANCHING] = "living branching coral", [RM_GROWTH_FORM_TABLE] = "living table coral",
        [RM_GROWTH_FORM_BARREL] = "living barrel coral",       [RM_GROWTH_FORM_ENCRUSTING] = "living encrusting coral",
        [RM_GROWTH_FORM_OTHER] = "living other coral"};
    bool living = rm_class_is_living_coral(class);
    const char *names[RM_GROUPINGS] = {class->name, class->group, *class->mermaid ? class->mermaid : "not assigned",
                                       living ? RM_LIVING_CORAL : "", living ? growth_forms[class->growth] : ""};
    return class->in_cover ? names[grouping] : "";
}

bool rm_classes_of_figure(const rm_classes *classes, rm_grouping grouping, const char *name, bool members[RM_CLASS_IDS])
{
    for (int id = 0; id < RM_CLASS_IDS; id++)
        members[id] = *name && g_str_equal(rm_class_figure(&classes->by_id[id], grouping), name);
    return memchr(members, true, RM_CLASS_IDS) != NULL;
}

void rm_classes_of_state(const rm_classes *classes, rm_state state, bool members[RM_CLASS_IDS])
{
    for (int id = 0; id < RM_CLASS_IDS; id++)
        members[id] = classes->by_id[id].in_cover && classes->by_id[id].state == state;
}

const rm_label_error *rm_label_errors_find(const rm_classes *classes, const bool members[RM_CLASS_IDS])
{
    for (int i = 0; i < classes->error_count; i++)
        if (memcmp(classes->errors[i].members, members, RM_CLASS_IDS) == 0)
            return &classes->errors[i];
    return NULL;
}

/* Ids are as in the table's CSV, where the class that was moved from 0 is 0. */
static bool read_ids(const rm_csv *csv, int row, const rm_classes *classes, bool *members, reefmap_error *error)
{
    g_auto(GStrv) words = g_strsplit(rm_csv_optional(csv, row, "ids"), " ", -1);
    for (char **word = words; *word; word++) {
        guint64 id = 0;
        if (!g_ascii_string_to_unsigned(*word, 10, 0, RM_CLASS_IDS - 1, &id, NULL))
            return rm_csv_fail(csv, row, error, "'%.20s' is no class id. Part ids by single spaces.", *word);
        members[id ? (int)id : classes->zero_moved_to] = true;
    }
    return true;
}

static bool members_by_name(const rm_classes *classes, const char *name, bool *members)
{
    for (rm_grouping grouping = 0; grouping < RM_GROUPINGS; grouping++)
        if (rm_classes_of_figure(classes, grouping, name, members) && !rm_label_errors_find(classes, members))
            return true;
    return false;
}

static bool read_number(const rm_csv *csv, int row, const char *column, double low, double *value, reefmap_error *error)
{
    const char *text = rm_csv_optional(csv, row, column);
    *value = NAN;
    return !*text || g_ascii_strcasecmp(text, "nan") == 0 ||
           rm_csv_number(csv, row, rm_csv_column(csv, column), low, 100, value, error);
}

bool rm_label_errors_from_csv(rm_classes *classes, const char *text, const char *origin, reefmap_error *error)
{
    g_autoptr(rm_csv) csv =
        rm_csv_parse(text, origin, "name,cover error,cover bias,precision,recall,frames,?ids", error);
    classes->error_count = 0;
    for (int row = 0; csv && row < rm_csv_rows(csv); row++) {
        rm_label_error entry = {0};
        g_strlcpy(entry.name, rm_csv_text(csv, row, rm_csv_column(csv, "name")), sizeof entry.name);
        if (!read_number(csv, row, "cover error", 0, &entry.cover_error, error) ||
            !read_number(csv, row, "cover bias", -100, &entry.cover_bias, error) ||
            !read_number(csv, row, "precision", 0, &entry.precision, error) ||
            !read_number(csv, row, "recall", 0, &entry.recall, error) ||
            !rm_csv_integer(csv, row, rm_csv_column(csv, "frames"), 0, G_MAXINT, &entry.frames, error) ||
            !read_ids(csv, row, classes, entry.members, error))
            return false;
        if (rm_csv_column(csv, "ids") < 0 && !members_by_name(classes, entry.name, entry.members))
            continue; /* water, the tape, or a group of one class: no further figure */
        if (classes->error_count == RM_MAX_LABEL_ERRORS)
            return rm_csv_fail(csv, row, error, "the limit is %d rows of errors.", RM_MAX_LABEL_ERRORS);
        classes->errors[classes->error_count++] = entry;
    }
    return csv != NULL;
}

char *rm_label_errors_to_csv(const rm_classes *classes)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    GString *text = g_string_new("name,cover_error,cover_bias,precision,recall,frames,ids\n");
    RM_EACH_OF (const rm_label_error, row, classes->errors, classes->error_count) {
        const double values[] = {row->cover_error, row->cover_bias, row->precision, row->recall};
        rm_csv_append_text(text, row->name);
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            g_string_append_printf(text, ",%s",
                                   isnan(values[i]) ? "" : g_ascii_formatd(number, sizeof number, "%.2f", values[i]));
        g_string_append_printf(text, ",%d,", row->frames);
        for (int id = 1, count = 0; id < RM_CLASS_IDS; id++)
            if (row->members[id])
                g_string_append_printf(text, "%s%d", count++ ? " " : "", id == classes->zero_moved_to ? 0 : id);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, false);
}

void rm_label_errors_copy(rm_classes *to, const rm_classes *from, const uint8_t ids[RM_CLASS_IDS])
{
    to->error_count = from->error_count;
    for (int i = 0; i < from->error_count; i++) {
        to->errors[i] = from->errors[i];
        memset(to->errors[i].members, 0, sizeof to->errors[i].members);
        for (int id = 1; id < RM_CLASS_IDS; id++) {
            int new_id = ids ? ids[id] : id;
            to->errors[i].members[new_id] |= from->errors[i].members[id] && to->by_id[new_id].in_cover;
        }
    }
}

void rm_label_errors_mark_unmeasured(rm_classes *classes)
{
    if (!classes->error_count)
        classes->errors[classes->error_count++] =
            (rm_label_error){"not measured", .cover_error = NAN, .cover_bias = NAN, .precision = NAN, .recall = NAN};
}

bool rm_label_errors_load(rm_classes *classes, const char *folder, reefmap_error *error)
{
    const char *path = RM_PATH(folder, RM_LABEL_ERRORS_FILE);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *text = rm_read_text(path, MAX_FILE_BYTES, error);
    return text && rm_label_errors_from_csv(classes, text, path, error);
}

bool rm_labels_are_a_models(const json_t *labels)
{
    const char *name = rm_json_text_at(labels, "name");
    return name && !g_strv_contains((const char *const[]){"none", "masks", "boxes", NULL}, name);
}

bool rm_label_errors_load_saved(rm_classes *classes, const char *folder, const json_t *labels, reefmap_error *error)
{
    if (!rm_label_errors_load(classes, folder, error))
        return false;
    if (rm_labels_are_a_models(labels) && !json_is_true(json_object_get(labels, "detector")))
        rm_label_errors_mark_unmeasured(classes);
    return true;
}

bool rm_classes_save(const rm_classes *classes, const char *folder, reefmap_error *error)
{
    g_autofree char *table = rm_classes_to_csv(classes), *errors = rm_label_errors_to_csv(classes);
    return rm_write_file(RM_PATH(folder, RM_CLASSES_FILE), table, strlen(table), error) &&
           (!classes->error_count ||
            rm_write_file(RM_PATH(folder, RM_LABEL_ERRORS_FILE), errors, strlen(errors), error));
}

/* The RMS error was measured at the covers of the held-out frames, and a class that was rare there may be common here.
 * So the margin also reaches from all of the false positives with no misses, to all of the misses with none of those.
 */
static rm_label_margin margin_of_row(const rm_label_error *row, const double *percent)
{
    double cover = 0, half_width = NORMAL_95 * row->cover_error;
    for (int id = 1; id < RM_CLASS_IDS; id++)
        cover += row->members[id] ? percent[id] : 0;
    double precision = fmax(row->precision / 100, 0), recall = fmax(row->recall / 100, MIN_RECALL);
    return (rm_label_margin){row->cover_error, fmax(half_width, cover * (1 - precision)),
                             fmax(half_width, cover * (1 / recall - 1))};
}

/* By the triangle inequality, from a measured sum (or from nothing) and the classes that must be added to it or taken
 * from it. `singles` has the margin of each class. */
static rm_label_margin bound_from(const rm_label_error *base, const bool *members, const double *percent,
                                  const rm_label_margin *singles)
{
    rm_label_margin sum = base ? margin_of_row(base, percent) : (rm_label_margin){0};
    for (int id = 1; id < RM_CLASS_IDS; id++) {
        if (members[id] == (base && base->members[id]))
            continue;
        sum.rms += singles[id].rms;
        sum.below += members[id] ? singles[id].below : singles[id].above;
        sum.above += members[id] ? singles[id].above : singles[id].below;
    }
    return sum;
}

rm_label_margin rm_label_errors_margin(const rm_classes *classes, const bool members[RM_CLASS_IDS],
                                       const double percent[RM_CLASS_IDS])
{
    const rm_label_margin unknown = {NAN, NAN, NAN};
    const rm_label_error *exact = rm_label_errors_find(classes, members);
    if (exact) {
        rm_label_margin margin = margin_of_row(exact, percent);
        margin.rms = exact->frames || !isnan(exact->recall) ? margin.rms : NAN;
        return margin;
    }
    if (!classes->error_count)
        return unknown;
    rm_label_margin singles[RM_CLASS_IDS];
    for (int id = 0; id < RM_CLASS_IDS; id++) {
        bool alone[RM_CLASS_IDS] = {0};
        alone[id] = true;
        const rm_label_error *row = rm_label_errors_find(classes, alone);
        singles[id] = classes->by_id[id].undetectable ? (rm_label_margin){0} : unknown;
        if (row)
            singles[id] = margin_of_row(row, percent);
    }
    rm_label_margin best = bound_from(NULL, members, percent, singles);
    for (int i = 0; i < classes->error_count; i++) {
        rm_label_margin bound = bound_from(&classes->errors[i], members, percent, singles);
        best =
            (rm_label_margin){fmin(best.rms, bound.rms), fmin(best.below, bound.below), fmin(best.above, bound.above)};
    }
    return best;
}

/* The row that differs from the state's classes in undetectable ones only, and in the fewest of them. */
static const rm_label_error *errors_of_state(const rm_classes *classes, rm_state state)
{
    bool members[RM_CLASS_IDS];
    rm_classes_of_state(classes, state, members);
    const rm_label_error *nearest = NULL;
    int min_distance = RM_CLASS_IDS;
    RM_EACH_OF (const rm_label_error, row, classes->errors, classes->error_count) {
        int distance = 0;
        for (int id = 1; id < RM_CLASS_IDS; id++)
            if (row->members[id] != members[id])
                distance += classes->by_id[id].undetectable ? 1 : RM_CLASS_IDS;
        nearest = distance < min_distance ? row : nearest;
        min_distance = MIN(min_distance, distance);
    }
    return nearest;
}

bool rm_labels_tell_state(const rm_classes *classes, rm_state state)
{
    if (!rm_classes_have_state(classes, state))
        return false;
    const rm_label_error *row = errors_of_state(classes, state);
    return !classes->error_count || (row && row->precision >= MIN_STATE_PERCENT && row->recall >= MIN_STATE_PERCENT &&
                                     row->frames >= MIN_STATE_FRAMES);
}

void rm_labels_states_of_colony(const rm_classes *classes, int class_id, bool known[RM_STATE_DEAD + 1])
{
    bool labelled[RM_STATE_DEAD + 1] = {0}, withheld = false;
    for (int id = 1; id < RM_CLASS_IDS; id++)
        labelled[classes->by_id[id].state] |=
            !classes->by_id[id].undetectable && rm_classes_one_colony(classes, id, class_id);
    for (rm_state state = RM_STATE_BLEACHED; state <= RM_STATE_DEAD; state++) {
        known[state] = labelled[state] && rm_labels_tell_state(classes, state);
        withheld |= labelled[state] && !known[state];
    }
    known[RM_STATE_NONE] = false;
    known[RM_STATE_ALIVE] = !withheld && (known[RM_STATE_BLEACHED] || known[RM_STATE_DEAD]);
}

static json_t *why_withheld(const rm_classes *classes, rm_state state, const char *word)
{
    const rm_label_error *row = errors_of_state(classes, state);
    if (!rm_classes_have_state(classes, state))
        return json_sprintf("The labels have no class for %s coral.", word);
    if (!row || !row->frames)
        return json_sprintf("How well the model finds %s coral has not been measured.", word);
    return json_sprintf(
        "In a test, the model found %.0f%% of the %s coral, and was right %.0f%% of the time that it said "
        "%s (frames with any: %d). A share needs %d%% of both, on %d frames.",
        floor(fmax(row->recall, 0)), word, floor(fmax(row->precision, 0)), word, row->frames, MIN_STATE_PERCENT,
        MIN_STATE_FRAMES);
}

json_t *rm_label_errors_describe(const rm_classes *classes)
{
    json_t *errors = json_array(), *undetectable = json_array(), *withheld = json_object();
    RM_EACH_OF (const rm_label_error, row, classes->errors, classes->error_count)
        if (!isnan(row->cover_error) || row->frames)
            json_array_append_new(errors, json_pack("{so,so,so,so,so,si}", "name", rm_json_text(row->name),
                                                    "cover_error", rm_json_number(row->cover_error), "cover_bias",
                                                    rm_json_number(row->cover_bias), "precision",
                                                    rm_json_number(row->precision), "recall",
                                                    rm_json_number(row->recall), "frames", row->frames));
    for (int id = 1; id < RM_CLASS_IDS; id++)
        if (classes->by_id[id].undetectable && classes->by_id[id].in_cover)
            json_array_append_new(undetectable, rm_json_text(classes->by_id[id].name));
    for (rm_state state = RM_STATE_BLEACHED; state <= RM_STATE_DEAD && rm_classes_have_coral(classes); state++) {
        const char *word = state == RM_STATE_DEAD ? "dead" : "bleached";
        if (!rm_labels_tell_state(classes, state))
            json_object_set_new(withheld, word, why_withheld(classes, state, word));
    }
    bool unknown = classes->error_count && !json_array_size(errors);
    return json_pack("{so,sb,so,so}", "errors", errors, "errors_unknown", unknown, "undetectable", undetectable,
                     "withheld", withheld);
}
