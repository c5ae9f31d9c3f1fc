#include "export/table.h"

#include <math.h>

#include "base/csv.h"
#include "base/file.h"

json_t *rm_table_new(json_t *sample)
{
    json_t *columns = json_array();
    for (void *at = json_object_iter(sample); at; at = json_object_iter_next(sample, at))
        json_array_append_new(columns, json_string(json_object_iter_key(at)));
    json_decref(sample);
    return json_pack("{s:o, s:[]}", "columns", columns, "rows");
}

void rm_table_add(json_t *table, json_t *row)
{
    json_array_append_new(json_object_get(table, "rows"), row);
}

json_t *rm_table_row(const json_t *table, int row)
{
    return json_array_get(json_object_get(table, "rows"), (size_t)row);
}

static void write_cell(FILE *stream, const json_t *cell)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_string(cell))
        rm_csv_write_text(stream, json_string_value(cell));
    else if (json_is_number(cell))
        fputs(g_ascii_formatd(number, sizeof number, "%.13g", json_number_value(cell)), stream);
    else if (json_is_boolean(cell))
        fputs(json_is_true(cell) ? "TRUE" : "FALSE", stream);
}

/* The header if `row` is NULL. */
static void write_line(FILE *stream, const json_t *columns, const json_t *row)
{
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *name = json_array_get(columns, i);
        write_cell(stream, row ? json_object_get(row, json_string_value(name)) : name);
        fputc(i + 1 < json_array_size(columns) ? ',' : '\n', stream);
    }
}

bool rm_table_write(const json_t *table, const char *path, reefmap_error *error)
{
    g_auto(rm_output) out = {0};
    if (!rm_output_open(&out, path, error))
        return false;
    const json_t *columns = json_object_get(table, "columns"), *rows = json_object_get(table, "rows");
    write_line(out.stream, columns, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_line(out.stream, columns, json_array_get(rows, i));
    return rm_output_commit(&out, error);
}

json_t *rm_json_rounded(double value, int decimals)
{
    double steps = pow(10, decimals), rounded = round(value * steps) / steps + 0.0; /* adding 0 turns -0 into 0 */
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

json_t *rm_json_rounded_list(const double *values, int count, int decimals)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, rm_json_rounded(values[i], decimals));
    return list;
}

void rm_row_number(json_t *row, const char *column, double value, int decimals)
{
    json_object_set_new(row, column, rm_json_rounded(value, decimals));
}

void rm_row_integer(json_t *row, const char *column, int value)
{
    json_object_set_new(row, column, json_integer(value));
}

void rm_row_text(json_t *row, const char *column, const char *text)
{
    json_object_set_new(row, column, rm_json_text(text && *text ? text : NULL));
}

void rm_row_flag(json_t *row, const char *column, bool value)
{
    json_object_set_new(row, column, json_boolean(value));
}
