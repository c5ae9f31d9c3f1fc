#include "export/geojson.h"

#include "base/file.h"
#include "export/tables.h"

enum { DEGREE_PLACES = 9 }; /* 0.1 mm */

static bool on_globe(const rm_results *results)
{
    return results->place && results->ecology->scaled;
}

static json_t *positions(const rm_results *results, const rm_vec2 *points, int count)
{
    bool degrees = on_globe(results);
    int places = degrees ? DEGREE_PLACES : RM_LENGTH_PLACES;
    rm_globe globe = {0};
    if (degrees)
        globe = rm_globe_tie(results->place, results->ecology->line, results->ecology->line_count);
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        rm_vec2 at = degrees ? rm_globe_degrees(&globe, points[i]) : points[i];
        json_array_append_new(list, rm_json_rounded_list((double[]){at.x, at.y}, 2, places));
    }
    return list;
}

static json_t *polygon(const rm_results *results, const rm_colony *colony)
{
    if (colony->outline_count < 3)
        return json_null();
    json_t *ring = positions(results, colony->outline, colony->outline_count);
    json_array_append(ring, json_array_get(ring, 0));
    return json_pack("{s:s, s:[o]}", "type", "Polygon", "coordinates", ring);
}

/* Takes over the geometry. */
static void add_feature(json_t *features, json_t *properties, json_t *geometry)
{
    json_array_append_new(
        features, json_pack("{s:s, s:O, s:o}", "type", "Feature", "properties", properties, "geometry", geometry));
}

static bool write_features(const rm_results *results, json_t *features, const char *path, reefmap_error *error)
{
    g_autoptr(json_t) collection = json_pack("{s:s}", "type", "FeatureCollection");
    /* Without the member that older GeoJSON had for this, readers would take metres for degrees. */
    if (!on_globe(results)) {
        const char *system = results->ecology->scaled ? "LOCAL_CS[\"reefmap local metres\",UNIT[\"metre\",1]]"
                                                      : "LOCAL_CS[\"reefmap without scale\",UNIT[\"unknown\",1]]";
        json_object_set_new(collection, "crs",
                            json_pack("{s:s, s:{s:s}}", "type", "name", "properties", "name", system));
    }
    json_object_set(collection, "features", features);
    g_auto(rm_output) out = {0};
    if (!rm_output_open(&out, path, error))
        return false;
    json_dumpf(collection, out.stream, JSON_COMPACT | JSON_REAL_PRECISION(RM_JSON_DIGITS));
    fputc('\n', out.stream);
    return rm_output_commit(&out, error);
}

bool rm_export_outlines(const rm_results *results, const char *path, reefmap_error *error)
{
    g_autoptr(json_t) table = rm_colonies_table(results);
    g_autoptr(json_t) features = json_array();
    for (int i = 0; i < results->ecology->colony_count; i++)
        add_feature(features, json_array_get(json_object_get(table, "rows"), i),
                    polygon(results, &results->ecology->colonies[i]));
    return write_features(results, features, path, error);
}

bool rm_export_transect(const rm_results *results, const char *path, reefmap_error *error)
{
    const rm_ecology *ecology = results->ecology;
    g_autoptr(json_t) totals = rm_totals_table(results);
    g_autoptr(json_t) features = json_array();
    if (ecology->line_count >= 2)
        add_feature(features, json_array_get(json_object_get(totals, "rows"), 0),
                    json_pack("{s:s, s:o}", "type", "LineString", "coordinates",
                              positions(results, ecology->line, ecology->line_count)));
    return write_features(results, features, path, error);
}
