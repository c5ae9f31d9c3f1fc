/* Numbers as people type them, the same in every locale. Inline, because the command uses it too. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>

/* A finite number with a decimal point. A `time` may also be M:SS or H:MM:SS, and comes out in seconds. */
static inline bool rm_parse_number(const char *text, bool time, double *value)
{
    const double sixty = 60;
    g_auto(GStrv) parts = g_strsplit(text, ":", time ? 3 : 1);
    *value = 0;
    for (char **part = parts; *part; part++) {
        char *end = NULL;
        double number = g_ascii_strtod(g_strstrip(*part), &end);
        if (end == *part || *end || !isfinite(number) || (part > parts && (number < 0 || number >= sixty)))
            return false;
        *value = *value * sixty + number;
    }
    return parts[0] != NULL;
}
