#include "export/season_cautions.h"

#include <math.h>

#include "semantics/label_errors.h"

static const double MIN_POSED_PERCENT = 90, MAX_UNLABELLED_PERCENT = 15; /* as in the report */

/* Takes over `text`. */
static void add(json_t *cautions, const char *code, json_t *text)
{
    json_array_append_new(cautions, json_pack("[so]", code, text));
}

static void add_label_cautions(json_t *cautions, const json_t *summary, bool verified)
{
    const json_t *errors = rm_json_at(summary, "labels.errors");
    bool measured = false; /* and not borrowed from another model */
    for (size_t i = 0; i < json_array_size(errors); i++)
        measured |= rm_json_number_at(json_array_get(errors, i), "frames") > 0;
    bool by_model = json_array_size(errors) > 0 || json_is_true(rm_json_at(summary, "labels.errors_unknown")) ||
                    rm_labels_are_a_models(json_object_get(summary, "labels"));
    if (by_model && !verified)
        add(cautions, "cover_unverified", json_string("The cover is a model's, and has not been verified."));
    if (by_model && !measured)
        add(cautions, "label_error_unmeasured", json_string("The model's error has not been measured."));
    const char *state = NULL;
    json_t *reason = NULL, *withheld = by_model && !json_is_true(rm_json_at(summary, "labels.detector"))
                                           ? rm_json_at(summary, "labels.withheld")
                                           : NULL;
    json_object_foreach (withheld, state, reason) {
        g_autofree char *code = g_strconcat(state, "_withheld", NULL);
        add(cautions, code, json_sprintf("No share of %s coral is given. %s", state, json_string_value(reason)));
    }
}

json_t *rm_season_cautions(const json_t *summary, const json_t *totals, bool verified)
{
    json_t *cautions = json_array();
    double posed = rm_json_number_at(totals, "posed_percent"),
           unlabelled = rm_json_number_at(totals, "unlabelled_percent");
    if (posed < MIN_POSED_PERCENT)
        add(cautions, "footage_unmapped", json_sprintf("Only %.0f%% of the footage is in the map.", floor(posed)));
    if (isnan(rm_json_number_at(totals, "mapped_area_m2")))
        add(cautions, "no_scale", json_string("There is no scale, so there are no sizes or densities."));
    if (isnan(rm_json_number_at(totals, "living_coral_percent")))
        add(cautions, "no_coral_classes", json_string("There are no coral classes."));
    else if (unlabelled > MAX_UNLABELLED_PERCENT)
        add(cautions, "area_unlabelled", json_sprintf("%.0f%% of the mapped area has no label.", unlabelled));
    add_label_cautions(cautions, summary, verified);
    const json_t *notes = json_object_get(summary, "notes"), *codes = json_object_get(summary, "note_codes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *code = json_string_value(json_array_get(codes, i)); /* version 1 surveys have none */
        add(cautions, code ? code : "note", json_incref(json_array_get(notes, i)));
    }
    return cautions;
}
