/* A dive computer's log, as UDDF or CSV. */
#include "control/control.h"

#include "base/compare.h"
#include "base/csv.h"
#include "base/date.h"
#include "reefmap.h"

static const double DEEPEST = 300, HIGHEST = -2, FOOT = 0.3048; /* metres */
static const double LONGEST = 1e7, EARLY = 600; /* seconds: of a log; and by which the footage may start before it */
enum { MAX_SAMPLES = 1000000, DAY = 86400, JULIAN_1970 = 719163 };

/* As in 5/22/2031 1:00:30 PM, or without the seconds. */
static double parse_spreadsheet_clock(const char *text)
{
    const char *colon = strchr(text, ':'), *hours = colon;
    while (colon && hours > text && g_ascii_isdigit(hours[-1]))
        hours--;
    if (!colon || hours == text)
        return NAN;
    size_t length = strspn(hours, "0123456789:.,");
    g_autofree char *day = g_strndup(text, (size_t)(hours - text)), *time = g_strndup(hours, length);
    const char *half = hours + length + strspn(hours + length, " ");
    GDate date;
    double seconds = 0;
    if (!rm_date_read(day, "", &date) || !reefmap_parse_number(g_strdelimit(time, ",", '.'), true, &seconds))
        return NAN;
    seconds *= strchr(time, ':') == strrchr(time, ':') ? 60 : 1;
    bool afternoon = !g_ascii_strcasecmp(half, "PM");
    if (afternoon || !g_ascii_strcasecmp(half, "AM"))
        seconds = fmod(seconds, DAY / 2.0) + afternoon * (DAY / 2.0);
    return ((double)g_date_get_julian(&date) - JULIAN_1970) * DAY + seconds;
}

/* As seconds since 1970 on the log's own clock, whatever zone it names. NaN if it is no date and time. */
static double parse_clock(const char *text)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    return time ? (double)g_date_time_to_unix(time) + g_date_time_get_microsecond(time) / 1e6 +
                      (double)g_date_time_get_utc_offset(time) / 1e6
                : parse_spreadsheet_clock(text);
}

typedef struct {
    GArray *log;
    rm_depth_sample sample;
} uddf;

static const char *local_name(const char *element)
{
    return strchr(element, ':') ? strchr(element, ':') + 1 : element;
}

static void end_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, void *data,
                        GError **error G_GNUC_UNUSED)
{
    uddf *file = data;
    bool waypoint = g_str_equal(local_name(element), "waypoint"), dive = g_str_equal(local_name(element), "dive");
    if (waypoint && !isnan(file->sample.time + file->sample.depth)) /* some hold only an alarm or a change of gas */
        g_array_append_val(file->log, file->sample);
    if (waypoint || dive)
        file->sample = (rm_depth_sample){NAN, NAN, file->sample.dive + dive, dive ? NAN : file->sample.start};
}

/* UDDF is in metres and seconds. */
static void read_text(GMarkupParseContext *context, const char *text, gsize length, void *data, GError **error)
{
    const GSList *elements = g_markup_parse_context_get_element_stack(context);
    if (!elements || !elements->next)
        return;
    rm_depth_sample *sample = &((uddf *)data)->sample;
    const char *name = local_name(elements->data), *parent = local_name(elements->next->data);
    g_autofree char *value = g_strstrip(g_strndup(text, length));
    if (g_str_equal(name, "datetime") && (g_str_equal(parent, "informationbeforedive") || g_str_equal(parent, "dive")))
        sample->start = parse_clock(value);
    bool depth = g_str_equal(name, "depth");
    if (!*value || !g_str_equal(parent, "waypoint") || !(depth || g_str_equal(name, "divetime")))
        return;
    double *number = depth ? &sample->depth : &sample->time;
    if (!reefmap_parse_number(value, false, number) || *number < HIGHEST || *number > (depth ? DEEPEST : LONGEST))
        g_set_error(error, G_MARKUP_ERROR, G_MARKUP_ERROR_INVALID_CONTENT, "\"%.80s\" is no %s", value,
                    depth ? "depth in metres" : "divetime in seconds");
}

static bool parse_uddf(GArray *log, const char *text, const char *path, reefmap_error *error)
{
    const GMarkupParser parser = {.end_element = end_element, .text = read_text};
    uddf file = {log, {NAN, NAN, 0, NAN}};
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_PREFIX_ERROR_POSITION, &file, NULL);
    return (g_markup_parse_context_parse(context, text, -1, &cause) &&
            g_markup_parse_context_end_parse(context, &cause)) ||
           rm_fail(error, REEFMAP_BAD_INPUT, "%s: %s. Correct it, or export the dive as UDDF again.", path,
                   cause->message);
}

#define DEPTH_M "depth|depth m|depth metres|depth meters|sample depth m|sample depth"
#define DEPTH_FT "depth ft|depth feet|sample depth ft"
#define MINUTES "sample time min|time min|dive time min|minutes"
#define SECONDS "sample time|sample time s|time s|time sec|time seconds|dive time|dive time s|elapsed time|seconds"
#define CLOCK "timestamp|datetime|time"

/* The cell is seconds or minutes, M:SS, H:MM:SS, or a date and time, which then also gives the start. */
static bool read_time(const rm_csv *csv, int row, int column, double unit, rm_depth_sample *sample,
                      reefmap_error *error)
{
    const char *text = rm_csv_text(csv, row, column);
    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
    double before = sample->time;
    bool one_colon = strchr(text, ':') == strrchr(text, ':'),
         plain = reefmap_parse_number(pointed, true, &sample->time);
    if (plain && !strchr(text, ':')) {
        bool read = rm_csv_number(csv, row, column, -LONGEST, LONGEST, &sample->time, error);
        sample->time *= unit;
        return read;
    }
    if (plain)
        return fabs(sample->time) < DAY || rm_csv_fail(csv, row, error,
                                                       "the time is \"%.80s\", over a day. A spreadsheet takes M:SS "
                                                       "for hours: give the dive computer's own file.",
                                                       text);
    double clock = parse_clock(text);
    sample->start = isnan(sample->start) ? clock : sample->start;
    sample->time = clock - sample->start;
    if (one_colon && sample->time == before)
        return rm_csv_fail(
            csv, row, error,
            "the time \"%.80s\" has lost its seconds, as a spreadsheet drops them. Give the dive computer's own file.",
            text);
    rm_date_readings date = rm_date_parse(text);
    if (isnan(clock) && g_date_valid(&date.day_first) && g_date_valid(&date.month_first) &&
        g_date_compare(&date.day_first, &date.month_first) != 0)
        return rm_csv_fail(csv, row, error,
                           "the date in \"%.80s\" can be read two ways. Write it as in 2031-05-02 10:14:30.", text);
    return !isnan(sample->time) ||
           rm_csv_fail(csv, row, error, "the time is \"%.80s\". Write seconds, M:SS, H:MM:SS or 2031-05-02 10:14:30.",
                       text);
}

/* Subsurface writes all dives into one table, with each one's date and time of day beside its samples' own time. */
static bool parse_table(GArray *log, const char *text, const char *path, reefmap_error *error)
{
    g_autoptr(rm_csv) csv = rm_csv_parse(text, path, DEPTH_M "|" DEPTH_FT, error);
    if (!csv)
        return false;
    int minutes = rm_csv_column(csv, MINUTES), elapsed = minutes >= 0 ? minutes : rm_csv_column(csv, SECONDS);
    int time = elapsed >= 0 ? elapsed : rm_csv_column(csv, CLOCK), depth = rm_csv_column(csv, DEPTH_M);
    double unit = depth >= 0 ? 1 : FOOT, deepest = 0, highest = 0;
    depth = depth >= 0 ? depth : rm_csv_column(csv, DEPTH_FT);
    if (time < 0)
        return rm_csv_fail(csv, -1, error, "there is no column \"time\". Head the samples' times so.");
    rm_depth_sample sample = {-INFINITY, NAN, 0, NAN};
    for (int row = 0; row < rm_csv_rows(csv); row++) {
        if (!*rm_csv_optional(csv, row, rm_csv_text(csv, -1, depth)))
            continue;
        double before = sample.time;
        if (!read_time(csv, row, time, minutes >= 0 ? 60 : 1, &sample, error) ||
            !rm_csv_number(csv, row, depth, -DEEPEST / unit, DEEPEST / unit, &sample.depth, error))
            return false;
        if (elapsed >= 0 && (sample.time < before || !log->len)) {
            g_autofree char *start =
                g_strjoin(" ", rm_csv_optional(csv, row, "date"), rm_csv_optional(csv, row, "time"), NULL);
            sample.start = parse_clock(start);
        }
        sample.dive += sample.time < before;
        sample.depth *= unit;
        deepest = fmax(deepest, sample.depth);
        highest = fmin(highest, sample.depth);
        g_array_append_val(log, sample);
    }
    if (log->len > 1 && !sample.dive && sample.time - g_array_index(log, rm_depth_sample, 0).time < 1)
        return rm_csv_fail(csv, -1, error, "the log lasts under a second. If \"%s\" is in days, write it as H:MM:SS.",
                           rm_csv_text(csv, -1, time));
    RM_EACH (rm_depth_sample, each, log) /* some write depths below zero */
        each->depth *= -highest > deepest ? -1 : 1;
    return true;
}

bool rm_control_parse_depth_log(rm_control *control, const char *text, const char *path, reefmap_error *error)
{
    GArray *log = control->depth_log;
    if (!(text[strspn(text, " \t\r\n")] == '<' ? parse_uddf : parse_table)(log, text, path, error))
        return false;
    return (log->len >= 2 && log->len <= MAX_SAMPLES) ||
           rm_fail(
               error, REEFMAP_BAD_INPUT,
               "%s has %u depths with times, and must have from 2 to %d. Export one dive's profile, as UDDF or CSV.",
               path, log->len, MAX_SAMPLES);
}

/* The time in a sample's dive that `offset` means; NaN if it means none. H:MM:SS is a time of day if the dive has one,
 * unless that is not within it. */
static double time_in_dive(const char *offset, const rm_depth_sample *first, const rm_depth_sample *last, bool only)
{
    double clock = parse_clock(offset) - first->start, plain = NAN;
    if (reefmap_parse_number(offset + (*offset == '-'), true, &plain) && strchr(offset, ':') != strrchr(offset, ':'))
        clock = remainder(plain - first->start, DAY);
    else if (!reefmap_parse_number(offset + (*offset == '-'), true, &plain))
        plain = NAN;
    if (clock >= first->time - EARLY && clock <= last->time)
        return clock;
    plain *= *offset == '-' ? -1 : 1;
    return only && plain >= first->time - EARLY && plain <= last->time ? plain : NAN;
}

bool rm_control_start_depth_log(rm_control *control, const char *offset, const char *path, reefmap_error *error)
{
    GArray *log = control->depth_log;
    const rm_depth_sample *samples = (const rm_depth_sample *)(void *)log->data;
    bool only = samples[0].dive == samples[log->len - 1].dive;
    guint from = 0, to = 0, fitting = 0;
    double start = NAN;
    for (guint first = 0, end = 0; first < log->len; first = end) {
        while (end < log->len && samples[end].dive == samples[first].dive)
            end++;
        double time = time_in_dive(offset, &samples[first], &samples[end - 1], only);
        if (!isnan(time)) {
            start = time;
            from = first;
            to = end;
            fitting++;
        }
    }
    if (fitting != 1 && only)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "--depth-offset is \"%s\", and the log in %s runs from %.0f to %.0f s. Give the log's time at "
                       "the first frame, in seconds or as M:SS.",
                       offset, path, samples[0].time, samples[log->len - 1].time);
    if (fitting != 1)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "%s holds several dives, and --depth-offset \"%s\" lies in %u of them. Give the dive computer's "
                       "date and time at the first frame, as in 2031-05-02T10:14:30, or export one dive.",
                       path, offset, fitting);
    g_array_remove_range(g_array_set_size(log, to), 0, from);
    RM_EACH (rm_depth_sample, sample, log)
        sample->time -= start;
    g_array_sort(log, rm_compare_doubles);
    return true;
}
