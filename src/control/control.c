#include "control/control.h"

#include <geodesic.h>
#include <string.h>

static void clear_mark(void *mark)
{
    g_free(((rm_mark *)mark)->photo);
}

rm_control *rm_control_new(void)
{
    rm_control *control = RM_NEW(rm_control, RM_ARRAY_OF(rm_bar), RM_ARRAY_OF(rm_control_point), RM_ARRAY_OF(rm_mark),
                                 RM_ARRAY_OF(rm_track_point), RM_ARRAY_OF(rm_depth_sample), .track_start = NAN);
    g_array_set_clear_func(control->marks, clear_mark);
    return control;
}

void rm_control_free(rm_control *control)
{
    if (!control)
        return;
    GArray *arrays[] = {control->bars, control->points, control->marks, control->track, control->depth_log};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(control);
}

static const char *past_spacing(const char *name)
{
    static const char NO_BREAK_SPACE[] = "\xc2\xa0";
    while (g_str_has_prefix(name += strspn(name, " _-"), NO_BREAK_SPACE))
        name += strlen(NO_BREAK_SPACE);
    return name;
}

bool rm_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = past_spacing(a);
        b = past_spacing(b);
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return *a == *b;
    }
}

bool rm_names_target(const char *given, const char *target)
{
    return rm_same_name(target, given) ||
           (g_str_has_prefix(target, "target ") && rm_same_name(strchr(target, ' '), given));
}

static struct geod_geodesic wgs84(void)
{
    const double radius = 6378137, flattening = 1 / 298.257223563;
    struct geod_geodesic earth;
    geod_init(&earth, radius, flattening);
    return earth;
}

rm_vec2 rm_metres_from_degrees(rm_vec2 origin, rm_vec2 degrees)
{
    struct geod_geodesic earth = wgs84();
    double distance = 0, azimuth = 0;
    geod_inverse(&earth, origin.y, origin.x, degrees.y, degrees.x, &distance, &azimuth, NULL);
    return (rm_vec2){distance * sin(azimuth * M_PI / 180), distance * cos(azimuth * M_PI / 180)};
}

rm_vec2 rm_degrees_from_metres(rm_vec2 origin, rm_vec2 metres)
{
    struct geod_geodesic earth = wgs84();
    rm_vec2 degrees;
    geod_direct(&earth, origin.y, origin.x, atan2(metres.x, metres.y) * 180 / M_PI, hypot(metres.x, metres.y),
                &degrees.y, &degrees.x, NULL);
    return degrees;
}
