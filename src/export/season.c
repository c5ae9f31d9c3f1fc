#include "export/season.h"

#include <math.h>

#include "base/csv.h"
#include "base/embedded.h"
#include "export/page.h"
#include "export/season_cautions.h"
#include "export/season_means.h"
#include "export/season_mermaid.h"

RM_EMBEDDED(season_style);
RM_EMBEDDED(season_body);
RM_EMBEDDED(season_script);

enum { PLACES = 7 };

/* Columns of totals.csv, which become measures of those names. */
static const char *const TOTALS[] = {"length_m",
                                     "belt_m",
                                     "scale_se_percent",
                                     "mapped_area_m2",
                                     "unlabelled_percent",
                                     "living_coral_percent",
                                     "coral_colonies",
                                     "coral_colonies_per_m2",
                                     "bleached_area_percent",
                                     "dead_area_percent",
                                     "bleached_colonies_percent",
                                     "rugosity",
                                     "rugosity_resolution_m",
                                     "fractal_dimension",
                                     "height_range_m",
                                     "depth_m"};

/* Measures that have a value for each class. */
static const struct {
    const char *measure, *file, *name_column, *value_column;
    /* A class that this key of the legend names, and that other dives have, was looked for and not found: it gets
     * a zero, without which means over dives would be too high; or an empty value if the labels cannot give it. A
     * density also needs the total `known_with`. */
    const char *legend_key, *known_with;
} BY_CLASS[] = {
    {"cover_percent", "cover.csv", "class", "percent", "name", NULL},
    {"group_cover_percent", "tables/cover_groups.csv", "group", "percent", "group", NULL},
    {"mermaid_cover_percent", "tables/cover_mermaid.csv", "benthic_category", "percent", "mermaid", NULL},
    {"growth_form_cover_percent", "tables/cover_growth_forms.csv", "growth_form", "percent", "growthForm", NULL},
    {"colonies", "tables/census.csv", "class", "colonies", "colonyName", NULL},
    {"colonies_per_m2", "tables/census.csv", "class", "colonies_per_m2", "colonyName", "mapped_area_m2"},
    {"median_diameter_m", "tables/census.csv", "class", "median_diameter_m", NULL, NULL},
};

/* Measures from the verified cover, by the level of its rows. */
static const char *const VERIFIED[][2] = {{"total", "verified_living_coral_percent"},
                                          {"class", "verified_cover_percent"},
                                          {"group", "verified_group_cover_percent"}};

static rm_csv *read_table(const char *folder, const char *file, const char *required, reefmap_error *error)
{
    return rm_csv_read(RM_PATH(folder, file), required, error);
}

/* NaN if it is empty or missing. */
static double cell_at(const rm_csv *csv, int row, const char *column)
{
    const char *text = rm_csv_text(csv, row, rm_csv_column(csv, column));
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    return *text && !*end ? value : NAN;
}

static json_t *number_in(const rm_csv *csv, int row, const char *column)
{
    return rm_json_rounded(cell_at(csv, row, column), PLACES);
}

/* [value, low, high, label error]. `prefix` is that of the columns of the last three. */
static json_t *values_in(const rm_csv *csv, int row, const char *value_column, const char *prefix)
{
    json_t *values = json_pack("[o]", number_in(csv, row, value_column));
    for (const char *const *name = (const char *const[]){"low_percent", "high_percent", "label_error_points", NULL};
         *name; name++) {
        g_autofree char *column = g_strconcat(prefix, *name, NULL);
        json_array_append_new(values, number_in(csv, row, column));
    }
    return values;
}

/* [value, low, high] for the count in the column `count`, or for a density that is made from it. */
static json_t *with_count_interval(const rm_csv *csv, int row, const char *value_column, const char *count)
{
    json_t *values = json_pack("[o]", number_in(csv, row, value_column));
    double factor = g_str_equal(value_column, count) ? 1 : cell_at(csv, row, value_column) / cell_at(csv, row, count);
    for (const char *const *end = (const char *const[]){"_low", "_high", NULL}; *end; end++) {
        g_autofree char *column = g_strconcat(count, *end, NULL);
        json_array_append_new(values, rm_json_rounded(factor * cell_at(csv, row, column), PLACES));
    }
    return values;
}

static bool read_totals(json_t *dive, const char *folder, const json_t *verified, reefmap_error *error)
{
    g_autoptr(json_t) summary = rm_json_read(RM_PATH(folder, "summary.json"), error);
    g_autoptr(rm_csv) csv = summary ? read_table(folder, "tables/totals.csv", "rugosity", error) : NULL;
    if (!csv)
        return false;
    json_t *totals = json_pack("{s:o}", "posed_percent",
                               rm_json_rounded(rm_json_number_at(summary, "frames.posed_percent"), PLACES));
    for (size_t i = 0; rm_csv_rows(csv) > 0 && i < G_N_ELEMENTS(TOTALS); i++)
        json_object_set_new(totals, TOTALS[i], number_in(csv, 0, TOTALS[i]));
    json_object_set_new(dive, "totals", totals);
    if (rm_csv_rows(csv) > 0) {
        json_object_set_new(dive, "living_coral_percent", values_in(csv, 0, "living_coral_percent", "living_coral_"));
        for (const char *const *name = (const char *const[]){"coral_colonies", "coral_colonies_per_m2", NULL}; *name;
             name++)
            json_object_set_new(dive, *name, with_count_interval(csv, 0, *name, "coral_colonies"));
    }
    json_object_set(dive, "verified", json_object_get(verified, "rows"));
    json_object_set_new(dive, "cautions", rm_season_cautions(summary, totals, verified != NULL));
    rm_row_text(dive, "labels", rm_json_text_at(summary, "labels.name"));
    rm_row_text(dive, "scale", rm_json_text_at(summary, "scale.source"));
    return true;
}

/* Gives the dive, under each measure, an object of class names and their values. */
static bool read_by_class(json_t *dive, const char *folder, reefmap_error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BY_CLASS); i++) {
        if (g_str_equal(BY_CLASS[i].name_column, "growth_form") &&
            !g_file_test(RM_PATH(folder, BY_CLASS[i].file), G_FILE_TEST_EXISTS))
            continue; /* version 1 surveys lack it */
        g_autoptr(rm_csv) csv = read_table(folder, BY_CLASS[i].file, BY_CLASS[i].value_column, error);
        if (!csv)
            return false;
        json_t *values = json_object();
        const char *column = BY_CLASS[i].value_column;
        for (int row = 0; row < rm_csv_rows(csv); row++)
            json_object_set_new(values, rm_csv_text(csv, row, rm_csv_column(csv, BY_CLASS[i].name_column)),
                                g_str_has_prefix(column, "colonies") ? with_count_interval(csv, row, column, "colonies")
                                                                     : values_in(csv, row, column, ""));
        json_object_set_new(dive, BY_CLASS[i].measure, values);
    }
    return true;
}

static bool read_legend(json_t *dive, const char *folder, reefmap_error *error)
{
    if (json_object_size(json_object_get(dive, "cover_percent")) == 0)
        return true;
    g_autofree rm_classes *classes = rm_classes_open(RM_PATH(folder, "tables", "classes.csv"), error);
    if (classes)
        json_object_set_new(dive, "legend", rm_page_classes(classes));
    return classes != NULL;
}

static json_t *read_dive(const rm_season_dive *given, const char *season_folder)
{
    const char *folder = RM_PATH(season_folder, given->folder);
    reefmap_error error = {0};
    json_t *dive = json_object();
    if (given->failure || !read_totals(dive, folder, given->verified, &error) || !read_by_class(dive, folder, &error) ||
        !read_legend(dive, folder, &error)) {
        json_object_clear(dive);
        rm_row_text(dive, "failure", given->failure ? given->failure : error.message);
    }
    if (given->other_version)
        json_array_append_new(
            json_object_get(dive, "cautions"),
            json_pack("[ss]", "other_version",
                      "An earlier version of reefmap mapped it, so its counts and sizes may not compare with the other "
                      "dives'. `reefmap batch --redo path` maps them all again."));
    rm_row_text(dive, "site", given->site);
    rm_row_text(dive, "date", given->date);
    rm_row_text(dive, "folder", given->folder);
    json_object_set(dive, "columns", given->columns);
    return dive;
}

static void fill_zeros(json_t *dives, size_t measure)
{
    const char *name = BY_CLASS[measure].measure, *known_with = BY_CLASS[measure].known_with;
    g_autoptr(json_t) anywhere = json_object();
    for (size_t i = 0; i < json_array_size(dives); i++)
        json_object_update(anywhere, json_object_get(json_array_get(dives, i), name));
    for (size_t i = 0; i < json_array_size(dives); i++) {
        json_t *dive = json_array_get(dives, i), *values = json_object_get(dive, name);
        const json_t *legend = json_object_get(dive, "legend");
        bool known = !known_with || json_is_number(json_object_get(json_object_get(dive, "totals"), known_with));
        for (size_t k = 0; values && known && k < json_array_size(legend); k++) {
            const char *class =
                json_string_value(json_object_get(json_array_get(legend, k), BY_CLASS[measure].legend_key));
            if (!class || !json_object_get(anywhere, class) || json_array_size(json_object_get(values, class)) > 0)
                continue;
            bool detectable = json_is_true(json_object_get(json_array_get(legend, k), "detectable"));
            json_object_set_new(values, class, detectable ? json_pack("[i]", 0) : json_array());
        }
    }
}

/* `values` is as much as is known of [value, low, high, label error], or NULL. */
static json_t *tidy_row(const json_t *dive, const char *measure, const char *class, const json_t *values)
{
    static const char *const of_dive[] = {"site", "date", "folder", "labels"}, *const of_values[] = {"value", "low",
                                                                                                     "high",
                                                                                                     "label_error"};
    json_t *row = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(of_dive); i++)
        rm_row_text(row, of_dive[i], json_string_value(json_object_get(dive, of_dive[i])));
    rm_row_text(row, "status", json_object_get(dive, "totals") ? "mapped" : "failed");
    rm_row_text(row, "measure", measure);
    rm_row_text(row, "class", class);
    for (size_t i = 0; i < G_N_ELEMENTS(of_values); i++)
        json_object_set(row, of_values[i], i < json_array_size(values) ? json_array_get(values, i) : json_null());
    g_autoptr(GString) codes = g_string_new("");
    const json_t *cautions = json_object_get(dive, "cautions");
    for (size_t i = 0; i < json_array_size(cautions); i++)
        g_string_append_printf(codes, "%s%s", i ? " " : "",
                               json_string_value(json_array_get(json_array_get(cautions, i), 0)));
    rm_row_text(row, "cautions", codes->str);
    rm_row_text(row, "message", rm_json_text_at(dive, "failure"));
    const char *heading = NULL;
    json_t *cell = NULL;
    json_object_foreach (json_object_get(dive, "columns"), heading, cell) {
        g_autoptr(GString) name = g_string_new(heading);
        while (json_object_get(row, name->str))
            g_string_prepend(name, "list_");
        json_object_set(row, name->str, cell);
    }
    return row;
}

static void add_verified_rows(json_t *table, const json_t *dive)
{
    const json_t *rows = json_object_get(dive, "verified");
    for (size_t level = 0; level < G_N_ELEMENTS(VERIFIED); level++)
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            if (g_strcmp0(rm_json_text_at(row, "level"), VERIFIED[level][0]) != 0)
                continue;
            g_autoptr(json_t) values =
                json_pack("[O?O?O?]", json_object_get(row, "percent"), json_object_get(row, "low_percent"),
                          json_object_get(row, "high_percent"));
            const char *class = level ? rm_json_text_at(row, "class") : NULL;
            rm_table_add(table, tidy_row(dive, VERIFIED[level][1], class, values));
        }
}

static void add_caution_rows(json_t *table, const json_t *dive)
{
    const json_t *cautions = json_object_get(dive, "cautions");
    for (size_t i = 0; i < json_array_size(cautions); i++) {
        const json_t *caution = json_array_get(cautions, i);
        json_t *row = tidy_row(dive, "caution", json_string_value(json_array_get(caution, 0)), NULL);
        json_object_set(row, "message", json_array_get(caution, 1));
        rm_table_add(table, row);
    }
}

static void add_tidy_rows(json_t *table, const json_t *dive)
{
    const char *name = NULL;
    json_t *value = NULL, *totals = json_object_get(dive, "totals");
    if (!totals)
        rm_table_add(table, tidy_row(dive, NULL, NULL, NULL));
    json_object_foreach (totals, name, value) {
        g_autoptr(json_t) values = json_pack("[O]", value);
        const json_t *with_interval = json_object_get(dive, name);
        rm_table_add(table, tidy_row(dive, name, NULL, with_interval ? with_interval : values));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(BY_CLASS); i++) {
        json_t *classes = json_object_get(dive, BY_CLASS[i].measure);
        json_object_foreach (classes, name, value)
            rm_table_add(table, tidy_row(dive, BY_CLASS[i].measure, name, value));
    }
    add_verified_rows(table, dive);
    add_caution_rows(table, dive);
}

/* The page shows no means by class. */
static json_t *means_of_totals(const json_t *means)
{
    json_t *rows = json_array(), *row = NULL;
    for (int i = 0; (row = rm_table_row(means, i)); i++)
        if (!rm_json_text_at(row, "class"))
            json_array_append(rows, row);
    return rows;
}

bool rm_export_season(const char *title, const rm_season_dive *dives, int count, const char *folder,
                      reefmap_error *error)
{
    json_t *list = json_array();
    g_autoptr(json_t) data = json_pack("{s:o, s:o}", "title", rm_json_text(title), "dives", list);
    for (int i = 0; i < count; i++)
        json_array_append_new(list, read_dive(&dives[i], folder));
    for (size_t i = 0; i < G_N_ELEMENTS(BY_CLASS); i++)
        if (BY_CLASS[i].legend_key)
            fill_zeros(list, i);
    g_autoptr(json_t) table = rm_table_new(tidy_row(json_array_get(list, 0), NULL, NULL, NULL));
    for (int i = 0; i < count; i++)
        add_tidy_rows(table, json_array_get(list, (size_t)i));
    json_t *remarks = json_array();
    g_autoptr(json_t) means = rm_season_means(table, dives, count),
                      mermaid = rm_season_mermaid(dives, count, folder, remarks);
    json_object_set_new(data, "mermaid", remarks);
    json_object_set_new(data, "means", means_of_totals(means));

    rm_page page = {title, rm_embedded_season_style, rm_embedded_season_body, rm_embedded_season_script};
    return rm_table_write(table, RM_PATH(folder, "season.csv"), error) &&
           rm_table_write(means, RM_PATH(folder, "site_means.csv"), error) &&
           rm_table_write(mermaid, RM_PATH(folder, "mermaid_pit.csv"), error) &&
           rm_page_write(&page, data, RM_PATH(folder, "index.html"), error);
}
