#include "export/season_means.h"

#include <math.h>

#include "base/date.h"
#include "base/memory.h"
#include "base/quantile.h"
#include "export/table.h"

static const double Z_95 = 1.96;
enum { PLACES = 7 };
/* A visit to a site ends with a pause, or after so long without one. A calendar year would cut a southern summer in
 * two. */
enum { PAUSE_DAYS = 120, VISIT_DAYS = 270 };

/* They describe the survey and not the reef. */
static const char *const NOT_AVERAGED[] = {"caution",          "posed_percent",         "belt_m",
                                           "scale_se_percent", "rugosity_resolution_m", NULL};

static char *distinct_dates(const json_t *rows)
{
    g_autoptr(json_t) seen = json_object();
    GString *dates = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *date = rm_json_text_at(json_array_get(rows, i), "date");
        if (date && !json_object_get(seen, date)) {
            json_object_set_new(seen, date, json_true());
            g_string_append_printf(dates, "%s%s", dates->len ? "; " : "", date);
        }
    }
    return g_string_free(dates, FALSE);
}

static bool is_cover_of_unknown_error(const json_t *row)
{
    const char *measure = rm_json_text_at(row, "measure"), *cautions = rm_json_text_at(row, "cautions");
    return cautions && strstr(cautions, "label_error_unmeasured") && isnan(rm_json_number_at(row, "label_error")) &&
           (g_str_equal(measure, "living_coral_percent") ||
            (g_str_has_suffix(measure, "cover_percent") && !g_str_has_prefix(measure, "verified_")));
}

/* How far a count's or a density's interval reaches to that end, as a mean over the dives. 0 for other measures. */
static double count_margin(const json_t *rows, const char *end)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *measure = rm_json_text_at(row, "measure");
        if (g_str_has_suffix(measure, "colonies") || g_str_has_suffix(measure, "colonies_per_m2"))
            sum += fmax(fabs(rm_json_number_at(row, end) - rm_json_number_at(row, "value")), 0);
    }
    return sum / (double)json_array_size(rows);
}

/* The dives are replicates. A model errs alike in all of them, and so does the parting of colonies, so those errors are
 * added and not averaged away. */
static json_t *mean_row(const json_t *rows, int visit)
{
    const json_t *first = json_array_get(rows, 0);
    int count = (int)json_array_size(rows);
    double mean = 0, squares = 0, label_error = NAN;
    for (int i = 0; i < count; i++) {
        mean += rm_json_number_at(json_array_get(rows, i), "value") / count;
        label_error = fmax(label_error, rm_json_number_at(json_array_get(rows, i), "label_error"));
    }
    bool bounded = count > 1;
    for (int i = 0; i < count; i++) {
        double value = rm_json_number_at(json_array_get(rows, i), "value");
        bool takes_pooled_error = value == 0 && !isnan(label_error); /* an absent class has none of its own */
        bounded &= takes_pooled_error || !is_cover_of_unknown_error(json_array_get(rows, i));
        squares += pow(value - mean, 2);
    }
    double deviation = count > 1 ? sqrt(squares / (count - 1)) : NAN, standard_error = deviation / sqrt(count);
    double margin = count > 1 ? hypot(rm_student_95(count - 1) * standard_error, Z_95 * fmax(label_error, 0)) : NAN;
    const char *measure = rm_json_text_at(first, "measure");
    double most = measure && g_str_has_suffix(measure, "_percent") ? 100 : INFINITY;
    g_autofree char *dates = distinct_dates(rows);
    json_t *row = json_object();
    rm_row_text(row, "site", rm_json_text_at(first, "site"));
    rm_row_text(row, "measure", measure);
    rm_row_text(row, "class", rm_json_text_at(first, "class"));
    rm_row_integer(row, "dives", count);
    rm_row_number(row, "mean", mean, PLACES);
    rm_row_number(row, "sd", deviation, PLACES);
    rm_row_number(row, "se", standard_error, PLACES);
    rm_row_number(row, "low", bounded ? fmax(mean - hypot(margin, count_margin(rows, "low")), 0) : NAN, PLACES);
    rm_row_number(row, "high", bounded ? fmin(mean + hypot(margin, count_margin(rows, "high")), most) : NAN, PLACES);
    rm_row_number(row, "label_error", label_error, PLACES);
    rm_row_text(row, "dates", dates);
    rm_row_integer(row, "visit", visit + 1);
    return row;
}

static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

/* 0 if its date is not known. */
static int day_of(const rm_season_dive *dive)
{
    GDate date;
    g_date_clear(&date, 1);
    if (dive->unit.year)
        g_date_set_dmy(&date, (GDateDay)dive->unit.day, (GDateMonth)dive->unit.month, (GDateYear)dive->unit.year);
    return g_date_valid(&date) ? (int)g_date_get_julian(&date) : 0;
}

static int earliest_first(const void *first, const void *second)
{
    return day_of(first) - day_of(second);
}

/* 5/2/2031 goes by the order that the list's other dates show. If they show none, only its year counts. */
static void place_ambiguous_dates(GArray *dives)
{
    bool day_first = true, month_first = true;
    RM_EACH (const rm_season_dive, dive, dives) {
        rm_date_readings readings = rm_date_parse(dive->date ? dive->date : "");
        day_first &= g_date_valid(&readings.day_first) || !g_date_valid(&readings.month_first);
        month_first &= g_date_valid(&readings.month_first) || !g_date_valid(&readings.day_first);
    }
    RM_EACH (rm_season_dive, dive, dives) {
        rm_date_readings readings = rm_date_parse(dive->date ? dive->date : "");
        const GDate *date = day_first ? &readings.day_first : &readings.month_first;
        if (dive->unit.year || !g_date_valid(&readings.day_first) || !g_date_valid(&readings.month_first) ||
            g_date_compare(&readings.day_first, &readings.month_first) == 0)
            continue;
        dive->unit.year = g_date_get_year(date);
        dive->unit.month = (int)(day_first == month_first ? G_DATE_JULY : g_date_get_month(date));
        dive->unit.day = g_date_get_day(date);
    }
}

/* For each dive's folder, the number of its visit to its site. Dives without a date go with the first, which is 0. */
static json_t *number_visits(const rm_season_dive *dives, int count)
{
    g_autoptr(GArray) sorted = g_array_append_vals(RM_ARRAY_OF(rm_season_dive), dives, (guint)count);
    place_ambiguous_dates(sorted);
    g_array_sort(sorted, earliest_first);
    g_autoptr(json_t) starts = json_object(), latest = json_object();
    json_t *visits = json_object();
    RM_EACH (const rm_season_dive, dive, sorted) {
        g_autofree char *site = g_utf8_casefold(dive->site, -1);
        json_t *days = member(starts, site, json_array);
        json_int_t start = json_integer_value(json_array_get(days, json_array_size(days) - 1));
        if (day_of(dive) > MIN(start + VISIT_DAYS, json_integer_value(json_object_get(latest, site)) + PAUSE_DAYS))
            json_array_append_new(days, json_integer(day_of(dive)));
        json_object_set_new(latest, site, json_integer(day_of(dive)));
        json_object_set_new(visits, dive->folder, json_integer(MAX((int)json_array_size(days) - 1, 0)));
    }
    return visits;
}

static int visit_of(const json_t *visits, const json_t *row)
{
    return (int)json_integer_value(json_object_get(visits, rm_json_text_at(row, "folder")));
}

json_t *rm_season_means(const json_t *season, const rm_season_dive *dives, int count)
{
    g_autoptr(json_t) sites = json_object(), visits = number_visits(dives, count);
    const json_t *rows = json_object_get(season, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *site = rm_json_text_at(row, "site"), *measure = rm_json_text_at(row, "measure");
        if (!site || !measure || g_strv_contains(NOT_AVERAGED, measure) || isnan(rm_json_number_at(row, "value")))
            continue;
        g_autofree char *folded = g_utf8_casefold(site, -1),
                        *name = g_strdup_printf("%d %s", visit_of(visits, row), folded),
                        *figure = g_strconcat(measure, "\n", rm_json_text_at(row, "class"), NULL);
        json_array_append(member(member(sites, name, json_object), figure, json_array), row);
    }
    json_t *table = rm_table_new(mean_row(NULL, 0)), *figures = NULL, *replicates = NULL;
    const char *site = NULL, *figure = NULL;
    json_object_foreach (sites, site, figures)
        json_object_foreach (figures, figure, replicates)
            rm_table_add(table, mean_row(replicates, visit_of(visits, json_array_get(replicates, 0))));
    return table;
}
