/* A date as people and spreadsheets write it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Reads 2031-05-02, 2031/5/2, 20310502, 2 May 2031, May 2, 2031 and 02-May-31, with any time after them. 2/5/2031 may
 * be read two ways, and is read only if one of them is no date, or is the date in `hint`, such as site_2031-05-02. */
bool rm_date_read(const char *text, const char *hint, GDate *date);

/* Each is not valid where the text cannot be read in that order. They are equal where the order is plain. */
typedef struct {
    GDate day_first, month_first;
} rm_date_readings;

rm_date_readings rm_date_parse(const char *text);
