/* Tables of results. One table feeds its CSV file, the GeoJSON and the report, so that they cannot disagree. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A row is a JSON object, whose keys keep their order. A table is {"columns": [names], "rows": [rows]}.
 * Takes over `sample`, a row that only lends its keys, so that a table without rows has its header too. */
json_t *rm_table_new(json_t *sample);

/* Takes over the row. */
void rm_table_add(json_t *table, json_t *row);

/* Borrowed from the table. */
json_t *rm_table_row(const json_t *table, int row);

bool rm_table_write(const json_t *table, const char *path, reefmap_error *error);

/* Significant digits that print every value of rm_json_rounded without binary noise. */
enum { RM_JSON_DIGITS = 13 };

/* Rounded to `decimals` places; null if not finite. */
json_t *rm_json_rounded(double value, int decimals);
json_t *rm_json_rounded_list(const double *values, int count, int decimals);

/* A number that is not finite, and text that is NULL or empty, become null: an empty cell. */
void rm_row_number(json_t *row, const char *column, double value, int decimals);
void rm_row_integer(json_t *row, const char *column, int value);
void rm_row_text(json_t *row, const char *column, const char *text);
void rm_row_flag(json_t *row, const char *column, bool value);
