/* Bars, control and tracks, as people save them. */
#include "control/control.h"
#include "support/scratch.h"

typedef bool parser(rm_control *control, const char *text, const char *path, reefmap_error *error);

static rm_control *parsed(parser *parse, const char *text)
{
    rm_control *control = rm_control_new();
    reefmap_error error;
    if (!parse(control, text, "file", &error))
        fail_msg("%s", error.message);
    return control;
}

static void bars_read_alike_however_they_are_saved(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        "target 5,target 6,0.5,0.001\ntarget 7,target 8,0.25\n",
        "# our bars\r\n\"Target 5\",\"Target 6\",0.5,0.001\r\n\r\n7,8,0.25,\r\n",
        "target\302\2405,target 6,0.5,0.001\ntarget 7,target\302\2408,0.25\n",
        "target 5;target 6;0,5;0,001\ntarget 7;target 8;0,25;0",
        "target5\ttarget_6\t0.5\t0.001\ntarget 7\ttarget 8\t0.25\n",
        ("[first point],[second point],[measured distance in meters],[accuracy in meters]\ntarget 5,target "
         "6,0.5,0.001\n7,8,0.25,NA"),
        "Bar,Accuracy (mm),From,To,Length (cm)\nred,1,target 5,target 6,50\nblue,,7,8,25\n"};
    for (const char *const *text = TEXTS; text < TEXTS + G_N_ELEMENTS(TEXTS); text++) {
        g_autoptr(rm_control) control = parsed(rm_control_parse_bars, *text);
        const rm_bar *bars = (const rm_bar *)control->bars->data;
        assert_int_equal(control->bars->len, 2);
        assert_true(rm_names_target(bars[0].ends[1], "target 6") && rm_names_target(bars[1].ends[0], "target 7"));
        assert_false(rm_names_target(bars[1].ends[0], "target 77"));
        assert_near(bars[0].length, 0.5, 1e-12);
        assert_near(bars[0].sigma, 0.001, 1e-12);
        assert_true(isnan(bars[1].sigma));
    }
}

/* On the equator, where a thousandth of a degree is 111.319 m east and 110.574 m north. */
static void control_reads_alike_however_it_is_saved(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        ("gis_label,gis_lat,gis_lon,Marker Depth (m),xyAcc,zAcc\ntarget 1,0,3,-7.5,2,0.1\ntarget "
         "2,0.001,3.0010,-8,2,0.1\n"),
        "target 1,0,3,-7.5,2,0.1\ntarget 2,0.001,3.0010,-8,2,0.1\n",
        "a,b,c,d,e,f\ntarget 1,0,3,-7.5,2,0.1\ntarget 2,0.001,3.0010,-8,2,0.1\n",
        "a,b,c,d,e,f,notes\ntarget 1,0,3,-7.5,2,0.1,new\ntarget 2,0.001,3.0010,\342\210\2228,2,0.1,\n",
        "Lon;Lat;Name;Depth;xy accuracy\n3;0;1;7,5;2\n3,0010;0,001;2;8;2\n",
        "name,easting,northing,depth_m,accuracy,crs\n1,500000,0,7.5,2,EPSG:32631\n2,500111.275,110.530,8,2,\n"};
    for (const char *const *text = TEXTS; text < TEXTS + G_N_ELEMENTS(TEXTS); text++) {
        g_autoptr(rm_control) control = parsed(rm_control_parse_points, *text);
        assert_int_equal(control->points->len, 2);
        const rm_control_point *second = &g_array_index(control->points, rm_control_point, 1);
        assert_true(control->on_globe && control->depths);
        assert_near(control->origin.x, 3, 1e-9);
        assert_near(rm_distance(second->at, (rm_vec3){111.319, 110.574, -8}), 0, 0.002);
        assert_near(second->plan_sigma, 2, 0);
    }
}

static void a_gcp_list_gives_points_and_marks(void **state)
{
    (void)state;
    static const char *const SYSTEMS[] = {"+proj=utm +zone=31 +ellps=WGS84 +datum=WGS84 +units=m +no_defs",
                                          "EPSG:32631", "WGS84 UTM 31N"};
    for (const char *const *system = SYSTEMS; system < SYSTEMS + G_N_ELEMENTS(SYSTEMS); system++) {
        g_autofree char *text =
            g_strdup_printf("%s \r\n500000 0 0.0 10.5 20 IMG 1.jpg one "
                            "extra\r\n\r\n500000\t0\t0.0\t11\t21\tb.JPG\tone\r\n500111.275  110.530 NaN 5 6 b.JPG\r\n",
                            *system);
        g_autoptr(rm_control) control = parsed(rm_control_parse_points, text);
        assert_int_equal(control->points->len, 2);
        assert_int_equal(control->marks->len, 3);
        assert_string_equal(g_array_index(control->marks, rm_mark, 0).photo, "IMG 1.jpg");
        assert_near(g_array_index(control->marks, rm_mark, 0).column, 10.5, 0);
        assert_near(g_array_index(control->points, rm_control_point, 1).at.x, 111.319, 0.002);
        assert_true(isnan(g_array_index(control->points, rm_control_point, 0).at.z) && !control->depths);
    }
}

static void a_track_is_read_in_order_of_time(void **state)
{
    (void)state;
    g_autoptr(rm_control) control =
        parsed(rm_control_parse_gpx,
               "<?xml version='1.0'?><gpx><metadata><time>2020-01-01T00:00:00Z</time></metadata><wpt lat='5' "
               "lon='5'/><trk><trkseg>"
               "<trkpt lon='2' lat='-1'><ele>0</ele><time>1970-01-02T10:00:30.5+10:00</time></trkpt>"
               "<trkpt lat='-1.5' lon='2'><time> 1970-01-01T23:59:00Z </time></trkpt></trkseg></trk></gpx>");
    assert_int_equal(control->track->len, 2);
    assert_near(g_array_index(control->track, rm_track_point, 1).time, 86430.5, 0);
    reefmap_error error;
    assert_true(rm_control_start_track(control, "0:00:10", "file", &error));
    assert_near(control->track_start, 86410, 1e-6);
    assert_false(rm_control_start_track(control, "10:00:10", "file", &error));
    assert_says(error.message, "1970-01-01T23:59:00Z");
}

static void bad_rows_are_named(void **state)
{
    (void)state;
    static const struct {
        parser *parse;
        const char *text, *words;
    } CASES[] = {
        {rm_control_parse_bars, "target 1,target 2,0.5\n\ntarget 3,target 4,half\n",
         "line 3: \"distance\" is \"half\""},
        {rm_control_parse_bars, "target 1,target 2,-0.5\n", "line 1: \"distance\" is -0.5"},
        {rm_control_parse_bars, "target 1,Target1,0.5\n", "line 1: both ends"},
        {rm_control_parse_bars, "target 1,target 2,0.001,0.5\n", "line 1: the accuracy"},
        {rm_control_parse_bars, "target 1,target 2\n", "line 1: there is no distance"},
        {rm_control_parse_bars, "", "0 rows"},
        {rm_control_parse_marks, "name,frame,column,row\na,1.5,2,3\n", "line 2: \"frame\" is 1.5"},
        {rm_control_parse_points, "name,lat,lon\na,145.4,-14.6\n", "line 2: \"lat\" is 145.4"},
        {rm_control_parse_points, "name,lat,lon\na,14.6,145.4\nb,-14.6,145.4\n", "line 3: this point lies"},
        {rm_control_parse_points, "name,depth\na,4\nb,-4\n", "line 3: the depth is -4"},
        {rm_control_parse_points, "name,x,y\na,1,2\nA,1,3\n", "line 3: \"A\" has another position"},
        {rm_control_parse_points, "name,x,y\na,1,\n", "line 2: the position has one coordinate"},
        {rm_control_parse_points, "EPSG:32631\n500000 0 0 10 20 a.jpg\n500000 0 10\n", "line 3"},
        {rm_control_parse_points, "EPSG:1\n500000 0 0 10 20 a.jpg\n", "\"EPSG:1\" is no coordinate system"},
        {rm_control_parse_gpx, "<gpx>\n<trkpt lat='95' lon='2'/></gpx>", "line 2"},
        {rm_control_parse_gpx, "<gpx><wpt lat='5' lon='2'/></gpx>", "no track with times"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(rm_control) control = rm_control_new();
        reefmap_error error;
        assert_false(CASES[i].parse(control, CASES[i].text, "file", &error));
        assert_int_equal(error.status, REEFMAP_BAD_INPUT);
        assert_says(error.message, CASES[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bars_read_alike_however_they_are_saved),
        cmocka_unit_test(control_reads_alike_however_it_is_saved),
        cmocka_unit_test(a_gcp_list_gives_points_and_marks),
        cmocka_unit_test(a_track_is_read_in_order_of_time),
        cmocka_unit_test(bad_rows_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
