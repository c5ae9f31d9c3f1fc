#include "base/csv.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#include "base/file.h"

enum { HEADER_SEARCH_ROWS = 50, MAX_CELLS = 40000000, OPTIONAL = '?' };

static const char DIGITS[] = "0123456789", MINUS_SIGN[] = "\xe2\x88\x92"; /* as copied from a web page */

typedef struct {
    guint first_cell;
    int cell_count, line;
} csv_row;

struct rm_csv {
    char *path;
    char separator;
    bool decimal_commas, decimal_points; /* some cell is a number like 1,5 or like 1.5 */
    GStringChunk *text;
    GPtrArray *cells;
    GArray *rows; /* csv_row, from the header on */

    /* While reading: */
    char **columns;
    guint row_start;
    int first_line, line, rows_passed;
    char *missing; /* what the likeliest header so far lacks */
    int most_found;
};

/* Compares letters and digits only, in any case. A header's unit in brackets, as in "Length (m)", counts as letters. */
static bool same_name(const char *header, const char *name, const char *name_end)
{
    for (;; header++, name++) {
        while (*header && !g_ascii_isalnum(*header))
            header++;
        while (name < name_end && !g_ascii_isalnum(*name))
            name++;
        if (!*header || name == name_end)
            return !*header && name == name_end;
        if (g_ascii_tolower(*header) != g_ascii_tolower(*name))
            return false;
    }
}

static int find_column(const rm_csv *csv, const csv_row *header, const char *names, int after)
{
    for (const char *name = names; *name;) {
        const char *end = name + strcspn(name, "|");
        for (int column = after + 1; column < header->cell_count; column++)
            if (same_name(csv->cells->pdata[header->first_cell + (guint)column], name, end))
                return column;
        name = end + (*end != 0);
    }
    return -1;
}

static bool is_header(rm_csv *csv, const csv_row *row)
{
    int found = 0;
    const char *missing = NULL;
    for (char **names = csv->columns; *names && **names != OPTIONAL; names++) {
        if (find_column(csv, row, *names, -1) >= 0)
            found++;
        else if (!missing)
            missing = *names;
    }
    if (missing && found > csv->most_found) {
        csv->most_found = found;
        g_free(csv->missing);
        csv->missing = g_strndup(missing, strcspn(missing, "|"));
    }
    return !missing;
}

/* As in 1,234: a thousand and more in some countries, and just over one in others. */
static bool could_be_thousands(const char *text, char mark)
{
    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, DIGITS);
    return whole >= 1 && whole <= 3 && *text != '0' && text[whole] == mark && strlen(text + whole + 1) == 3;
}

static bool shows_decimal_mark(const char *text, char mark)
{
    const char *digits = text + (*text == '-'), *after = digits + strspn(digits, DIGITS);
    return after > digits && *after == mark && after[1] && !after[1 + strspn(after + 1, DIGITS)] &&
           !could_be_thousands(text, mark);
}

/* Spreadsheets leave no-break spaces around cells as well as plain ones. */
static void take_cell(void *bytes, size_t size, void *context)
{
    rm_csv *csv = context;
    const char *start = size ? bytes : "", *end = start + size;
    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    start += end - start > 1 && *start == '\'' && strchr("=+-@", start[1]); /* from rm_csv_write_text */
    if (csv->cells->len - csv->row_start > RM_CSV_MAX_COLUMNS)
        return;
    char *text = start < end ? g_string_chunk_insert_len(csv->text, start, end - start) : "";
    if (g_str_has_prefix(text, MINUS_SIGN) && g_ascii_isdigit(text[strlen(MINUS_SIGN)]))
        *(text += strlen(MINUS_SIGN) - 1) = '-';
    g_ptr_array_add(csv->cells, text);
    csv->decimal_commas |= csv->rows->len && shows_decimal_mark(text, ',');
    csv->decimal_points |= csv->rows->len && shows_decimal_mark(text, '.');
}

static bool repeats_header(const rm_csv *csv, const csv_row *row)
{
    const csv_row *header = &g_array_index(csv->rows, csv_row, 0);
    bool same = row->cell_count == header->cell_count;
    for (guint i = 0; same && i < (guint)row->cell_count; i++)
        same = g_str_equal(csv->cells->pdata[row->first_cell + i], csv->cells->pdata[header->first_cell + i]);
    return same;
}

static void take_row(int terminator G_GNUC_UNUSED, void *context)
{
    rm_csv *csv = context;
    csv_row row = {csv->row_start, (int)(csv->cells->len - csv->row_start), csv->line};
    while (row.cell_count && !*(char *)csv->cells->pdata[row.first_cell + (guint)row.cell_count - 1])
        row.cell_count--;
    csv->rows_passed += row.cell_count > 0;
    if (row.cell_count && (csv->rows->len ? !repeats_header(csv, &row) : is_header(csv, &row))) {
        g_array_append_val(csv->rows, row);
        csv->row_start += (guint)row.cell_count;
    }
    g_ptr_array_set_size(csv->cells, (int)csv->row_start);
}

static bool too_large(const rm_csv *csv)
{
    return csv->rows->len > RM_CSV_MAX_ROWS + 1 || csv->cells->len > MAX_CELLS;
}

/* Returns false if a quote is never closed. */
static bool parse(rm_csv *csv, const char *text, char separator)
{
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv->separator = separator;
    csv->line = csv->first_line - 1;
    csv->rows_passed = 0;
    while (*text && (csv->rows->len || csv->rows_passed < HEADER_SEARCH_ROWS) && !too_large(csv)) {
        size_t length = strcspn(text, "\r\n");
        length += g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != 0;
        csv->line++;
        csv_parse(&parser, text, length, take_cell, take_row, csv);
        text += length;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    bool closed = !csv_fini(&parser, take_cell, take_row, csv);
    csv_free(&parser);
    g_ptr_array_set_size(csv->cells, (int)csv->row_start);
    return closed;
}

static bool check_shape(const rm_csv *csv, reefmap_error *error)
{
    const csv_row *header = &g_array_index(csv->rows, csv_row, 0);
    if (header->cell_count > RM_CSV_MAX_COLUMNS)
        return rm_csv_fail(csv, -1, error, "there are more than %d columns. Remove some.", RM_CSV_MAX_COLUMNS);
    for (char **names = csv->columns; *names; names++) {
        int column = find_column(csv, header, *names, -1);
        const char *name = rm_csv_text(csv, -1, column);
        if (find_column(csv, header, name, column) >= 0)
            return rm_csv_fail(csv, -1, error, "two columns are headed \"%s\". Rename or remove one.", name);
    }
    for (int row = 0; row < rm_csv_rows(csv); row++)
        if (header[row + 1].cell_count > header->cell_count)
            return rm_csv_fail(csv, row, error,
                               "the row has %d cells under %d headers. Head every column, and put quotes around any "
                               "value that holds '%c'.",
                               header[row + 1].cell_count, header->cell_count, csv->separator);
    return true;
}

static bool lacks_header(const rm_csv *csv, reefmap_error *error)
{
    g_autoptr(GString) needed = g_string_new(NULL);
    for (char **names = csv->columns; *names && **names != OPTIONAL; names++)
        g_string_append_printf(needed, "%s%.*s", needed->len ? ", " : "", (int)strcspn(*names, "|"), *names);
    if (csv->missing)
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s has no column \"%s\". Its header must name: %s.", csv->path,
                       csv->missing, needed->str);
    return rm_fail(error, REEFMAP_BAD_INPUT, "%s has no header row. Add one that names: %s.", csv->path, needed->str);
}

static bool read_table(rm_csv *csv, const char *text, reefmap_error *error)
{
    bool closed = true;
    for (const char *separator = ",;\t|"; *separator && !csv->rows->len; separator++)
        closed = parse(csv, text, *separator);
    if (!csv->rows->len)
        return lacks_header(csv, error);
    if (too_large(csv))
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s has more than %d rows or %d cells. Split it.", csv->path,
                       RM_CSV_MAX_ROWS, MAX_CELLS);
    if (!closed)
        return rm_csv_fail(csv, rm_csv_rows(csv) - 1, error, "a quote in the next row is never closed.");
    return check_shape(csv, error);
}

rm_csv *rm_csv_read(const char *path, const char *columns, reefmap_error *error)
{
    g_autofree char *text = rm_read_text(path, RM_CSV_MAX_BYTES, error);
    return text ? rm_csv_parse(text, path, columns, error) : NULL;
}

static rm_csv *parse_from_line(const char *text, int line, const char *origin, const char *columns,
                               reefmap_error *error)
{
    g_autoptr(rm_csv) csv = g_new0(rm_csv, 1);
    csv->path = g_strdup(origin);
    csv->text = g_string_chunk_new(1 << 16);
    csv->cells = g_ptr_array_new();
    csv->rows = RM_ARRAY_OF(csv_row);
    csv->columns = g_strsplit(columns, ",", -1);
    csv->first_line = line;
    return read_table(csv, text, error) ? g_steal_pointer(&csv) : NULL;
}

rm_csv *rm_csv_parse(const char *text, const char *origin, const char *columns, reefmap_error *error)
{
    return parse_from_line(text, 1, origin, columns, error);
}

rm_csv *rm_csv_parse_by_position(const char *text, const char *origin, const char *header, reefmap_error *error)
{
    g_autoptr(GRegex) comment = g_regex_new("^#.*", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *rows = g_regex_replace_literal(comment, text, -1, 0, "", 0, NULL);
    g_autofree char *parted = g_strdelimit(g_strdup(header), ",",
                                           strchr(rows, '\t')  ? '\t'
                                           : strchr(rows, ';') ? ';'
                                                               : ',');
    g_autofree char *table = g_strconcat(parted, "\n", rows, NULL);
    return parse_from_line(table, 0, origin, header, error);
}

void rm_csv_free(rm_csv *csv)
{
    if (!csv)
        return;
    g_free(csv->path);
    g_string_chunk_free(csv->text);
    g_ptr_array_unref(csv->cells);
    g_array_unref(csv->rows);
    g_strfreev(csv->columns);
    g_free(csv->missing);
    g_free(csv);
}

int rm_csv_rows(const rm_csv *csv)
{
    return (int)csv->rows->len - 1;
}

int rm_csv_column(const rm_csv *csv, const char *names)
{
    return find_column(csv, &g_array_index(csv->rows, csv_row, 0), names, -1);
}

const char *rm_csv_text(const rm_csv *csv, int row, int column)
{
    const csv_row *found = &g_array_index(csv->rows, csv_row, row + 1);
    return column >= 0 && column < found->cell_count ? csv->cells->pdata[found->first_cell + (guint)column] : "";
}

const char *rm_csv_optional(const rm_csv *csv, int row, const char *names)
{
    const char *text = rm_csv_text(csv, row, rm_csv_column(csv, names));
    return g_strv_contains((const char *const[]){"NA", "NaN", "N/A", "n/a", "-", NULL}, text) ? "" : text;
}

bool rm_csv_fail(const rm_csv *csv, int row, reefmap_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return rm_fail(error, REEFMAP_BAD_INPUT, "%s, line %d: %s", csv->path,
                   g_array_index(csv->rows, csv_row, row + 1).line, text);
}

/* Spreadsheets that part cells with semicolons write decimal commas, unless a table shows otherwise. */
static char doubtful_mark(const rm_csv *csv, const char *text)
{
    bool commas = csv->decimal_commas || (csv->separator == ';' && !csv->decimal_points);
    if (could_be_thousands(text, ',') && (csv->separator != ';' || csv->decimal_points))
        return ',';
    return could_be_thousands(text, '.') && commas ? '.' : '\0';
}

bool rm_csv_number(const rm_csv *csv, int row, int column, double low, double high, double *value, reefmap_error *error)
{
    const char *text = rm_csv_text(csv, row, column), *name = rm_csv_text(csv, -1, column);
    if (!*text)
        return rm_csv_fail(csv, row, error, "\"%s\" is empty. Fill in a number.", name);
    char mark = doubtful_mark(csv, text);
    if (mark)
        return rm_csv_fail(csv, row, error,
                           "\"%s\" is %s, which can be read two ways. Leave the '%c' out if it parts thousands, or add "
                           "a 0 at the end if it does not.",
                           name, text, mark);
    char plain[64], *end = NULL;
    bool fits = g_strlcpy(plain, text, sizeof plain) < sizeof plain;
    *value = g_ascii_strtod(g_strdelimit(plain, ",", '.'), &end);
    if (!fits || *end || !isfinite(*value) || strpbrk(plain, "xX"))
        return rm_csv_fail(csv, row, error, "\"%s\" is \"%.80s\". Write a plain number, such as 1234.5.", name, text);
    if (*value < low || *value > high)
        return rm_csv_fail(csv, row, error, "\"%s\" is %s, and must be from %.10g to %.10g.", name, text, low, high);
    return true;
}

bool rm_csv_integer(const rm_csv *csv, int row, int column, int low, int high, int *value, reefmap_error *error)
{
    double number = 0;
    if (!rm_csv_number(csv, row, column, low, high, &number, error))
        return false;
    const char *text = rm_csv_text(csv, row, column);
    if (number != floor(number) || (csv->separator == ';' && could_be_thousands(text, '.')))
        return rm_csv_fail(csv, row, error, "\"%s\" is %s. Write a whole number, in digits only.",
                           rm_csv_text(csv, -1, column), text);
    *value = (int)number;
    return true;
}

void rm_csv_append_text(GString *line, const char *text)
{
    g_autoptr(GString) safe = g_string_append(g_string_new(*text && strchr("=+-@\t\r", *text) ? "'" : ""), text);
    const char *quote = strpbrk(safe->str, ",;\"\t\r\n") ? "\"" : "";
    g_string_replace(safe, "\"", "\"\"", 0);
    g_string_append(g_string_append(g_string_append(line, quote), safe->str), quote);
}

void rm_csv_write_text(FILE *stream, const char *text)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    rm_csv_append_text(cell, text);
    (void)fputs(cell->str, stream);
}
