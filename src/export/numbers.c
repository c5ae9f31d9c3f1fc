#include "export/numbers.h"

#include <glib.h>

void rm_write_numbers(FILE *stream, const char *format, const double *values, int count)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int i = 0; i < count; i++)
        fprintf(stream, i > 0 ? " %s" : "%s", g_ascii_formatd(text, sizeof text, format, values[i]));
}
