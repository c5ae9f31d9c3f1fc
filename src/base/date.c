#include "base/date.h"

#include <string.h>

enum { PARTS = 3, CENTURY = 2000 };

static int month_named(const char *word)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (int month = 0; month < G_DATE_DECEMBER; month++)
        if (!g_ascii_strncasecmp(word, &names[3L * month], 3))
            return month + 1;
    return 0;
}

static void set_date(GDate *date, int year, int month, int day)
{
    year += year < 100 ? CENTURY : 0;
    if (year < 10000 && month <= G_DATE_DECEMBER && day <= 31 &&
        g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        g_date_set_dmy(date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
}

static bool is_in(const GDate *date, const char *hint)
{
    char iso[sizeof "2031-05-02"];
    g_snprintf(iso, sizeof iso, "%04d-%02d-%02d", g_date_get_year(date), g_date_get_month(date), g_date_get_day(date));
    return strstr(hint, iso) != NULL;
}

rm_date_readings rm_date_parse(const char *text)
{
    rm_date_readings readings;
    GDate *date = &readings.day_first;
    g_date_clear(date, 1);
    g_date_clear(&readings.month_first, 1);
    /* The text of each group comes after the empty text before the match. */
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(?|(\\d{4})(\\d\\d)(\\d\\d)|(\\d{1,4}|[a-z]+)[-/., ]+(\\d{1,2}|[a-z]+)[-/., ]+(\\d{1,4}))(?:$|[ t])", text,
        G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (!parts || g_strv_length(parts) <= PARTS)
        return readings;
    int n[PARTS];
    for (int i = 0; i < PARTS; i++)
        n[i] =
            g_ascii_isdigit(*parts[i + 1]) ? (int)g_ascii_strtoll(parts[i + 1], NULL, 10) : month_named(parts[i + 1]);
    if (!g_ascii_isdigit(*parts[1])) {
        set_date(date, n[2], n[0], n[1]);
    } else if (strlen(parts[1]) == 4) {
        set_date(date, n[0], n[1], n[2]);
    } else {
        set_date(date, n[2], n[1], n[0]);
        if (g_ascii_isdigit(*parts[2])) {
            set_date(&readings.month_first, n[2], n[0], n[1]);
            return readings;
        }
    }
    readings.month_first = *date;
    return readings;
}

bool rm_date_read(const char *text, const char *hint, GDate *date)
{
    rm_date_readings readings = rm_date_parse(text);
    const GDate *a = &readings.day_first, *b = &readings.month_first;
    if (!g_date_valid(a) || !g_date_valid(b)) {
        *date = g_date_valid(a) ? *a : *b;
        return g_date_valid(date);
    }
    *date = is_in(b, hint) ? *b : *a;
    return g_date_compare(a, b) == 0 || is_in(date, hint);
}
