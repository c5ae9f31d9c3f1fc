/* Numbers in text files, with a decimal point in any locale. */
#pragma once

#include <stdio.h>

/* Writes the values with spaces between them, each in a printf `format` such as "%.6f". */
void rm_write_numbers(FILE *stream, const char *format, const double *values, int count);
