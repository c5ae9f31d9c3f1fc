/* Against the figures published with the Madin Lab's habtools. Skipped without the public data
 * (docs/methods/benchmarks.md). */
#include "base/file.h"
#include "colonies/measure.h"
#include "metrics/structural_complexity.h"
#include "support/check.h"

/* The file's text, and where its numbers start. */
static char *open_data(const char *name, const char *header_end, char **numbers)
{
    const char *data = g_getenv("DATA");
    char path[PATH_MAX];
    g_snprintf(path, sizeof path, "%s/labelled/habtools/%s", data ? data : "../shared", name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        skip();
    char *text = rm_read_file(path, 1 << 24, NULL, &(reefmap_error){0});
    assert_non_null(text);
    *numbers = strstr(text, header_end) + strlen(header_end);
    return text;
}

static void assert_published(const char *name, double value, double published)
{
    print_message("%s: %.7g, published %.7g\n", name, value, published);
    assert_near(value / published, 1, 0.01);
}

static void the_horseshoe_has_its_published_relief(void **state)
{
    (void)state;
    enum { WHOLE = 800, SIDE = 200, TOP = 163, LEFT = 481 };
    char *next;
    g_autofree char *text = open_data("horseshoe.asc", "-9999", &next);
    g_auto(rm_plane) z = rm_plane_new(SIDE, SIDE);
    for (int i = 0; i < WHOLE * WHOLE; i++) {
        int row = i / WHOLE - TOP, column = i % WHOLE - LEFT;
        double value = g_ascii_strtod(next, &next);
        if (row >= 0 && row < SIDE && column >= 0 && column < SIDE)
            z.values[row * SIDE + column] = (float)value;
    }
    rm_heights heights = {z, 0.01, NULL};
    rm_complexity section, fine = rm_complexity_measure(&heights, (rm_complexity_scales){0.01, 0.25, 2}, &section, 1);
    rm_complexity coarse = rm_complexity_measure(&heights, (rm_complexity_scales){0.05, 0.25, 2}, &section, 1);
    assert_published("height range", fine.height_range, 0.9766939);
    assert_published("rugosity at 0.01 m", fine.rugosity, 2.12501);
    assert_published("rugosity at 0.05 m", coarse.rugosity, 1.619947);
    assert_published("fractal dimension", fine.fractal_dimension, 2.387569);
}

static rm_vec3 rolled(rm_vec3 v, int times)
{
    for (int i = 0; i < times % 3; i++)
        v = (rm_vec3){v.y, v.z, v.x};
    return v;
}

/* `place` is in cubes. */
static void add_point(rm_vec3 place, rm_vec3 normal, GHashTable *cubes, rm_surface *surface)
{
    guint key = ((guint)(int)floor(place.x) & 1023) << 20 | ((guint)(int)floor(place.y) & 1023) << 10 |
                ((guint)(int)floor(place.z) & 1023);
    if (!g_hash_table_add(cubes, GUINT_TO_POINTER(key)))
        return;
    surface->position[surface->count] = rm_vec_point(rm_scale(place, surface->voxel_size));
    surface->normal[surface->count] = rm_vec_point(normal);
    surface->class_id[surface->count++] = 1;
}

/* As in fusion, the four cubes round each edge of the grid that the triangle crosses hold a point. */
static void add_triangle(const rm_vec3 corners[3], int axis, GHashTable *cubes, rm_surface *surface)
{
    rm_vec3 p[3];
    for (int k = 0; k < 3; k++)
        p[k] = rolled(rm_scale(corners[k], 1 / surface->voxel_size), axis);
    rm_vec3 u = rm_sub(p[1], p[0]), v = rm_sub(p[2], p[0]), n = rm_cross(u, v);
    for (int x = (int)ceil(fmin(p[0].x, fmin(p[1].x, p[2].x))); x < fmax(p[0].x, fmax(p[1].x, p[2].x)); x++)
        for (int y = (int)ceil(fmin(p[0].y, fmin(p[1].y, p[2].y))); y < fmax(p[0].y, fmax(p[1].y, p[2].y)); y++) {
            rm_vec3 offset = {x - p[0].x, y - p[0].y, 0};
            double a = rm_cross(offset, v).z / n.z, b = rm_cross(u, offset).z / n.z;
            for (int k = 0; k < 4 && a >= 0 && b >= 0 && a + b <= 1; k++) {
                rm_vec3 place = {x + (k & 1 ? 0.02 : -0.02), y + (k & 2 ? 0.02 : -0.02), p[0].z + a * u.z + b * v.z};
                add_point(rolled(place, 3 - axis), rolled(rm_unit(n), 3 - axis), cubes, surface);
            }
        }
}

static void the_scanned_colony_has_its_published_areas(void **state)
{
    (void)state;
    enum { VERTICES = 5568, FACES = 10939, MAX_POINTS = 1000000 };
    char *next;
    g_autofree char *text = open_data("mcap.ply", "end_header", &next);
    g_autofree rm_vec3 *vertices = g_new(rm_vec3, VERTICES);
    for (int i = 0; i < VERTICES; i++) {
        vertices[i].x = g_ascii_strtod(next, &next);
        vertices[i].y = g_ascii_strtod(next, &next);
        vertices[i].z = g_ascii_strtod(next, &next);
    }
    g_autoptr(rm_surface) surface = rm_surface_new(MAX_POINTS);
    g_autoptr(GHashTable) cubes = g_hash_table_new(NULL, NULL);
    surface->count = 0;
    surface->voxel_size = 0.002;
    for (int i = 0; i < FACES; i++) {
        rm_vec3 corners[4]; /* the first number is the count of corners */
        for (int k = 0; k < 4; k++)
            corners[k] = vertices[g_ascii_strtoll(next, &next, 10)];
        for (int axis = 0; axis < 3; axis++)
            add_triangle(corners + 1, axis, cubes, surface);
    }
    g_autofree rm_classes *classes = g_new0(rm_classes, 1);
    rm_classes_add(classes, 1, "Montipora capitata")->growth = RM_GROWTH_FORM_ENCRUSTING;
    g_autoptr(rm_map) map = rm_map_new();
    rm_segmentation_inputs inputs = {.surface = surface, .map = map, .classes = classes, .metres_per_unit = 1};
    g_autoptr(rm_segmentation) segmentation = rm_segment_colonies(&inputs, &(rm_job){0}, &(reefmap_error){0});
    g_auto(rm_candidates) candidates = rm_candidates_new(surface, classes, segmentation);
    rm_polygons whole = {0};
    for (int i = 0; i < segmentation->count; i++) {
        g_auto(rm_polygons) before = whole;
        whole = rm_polygons_overlay(&before, &segmentation->instances[i].outline, RM_UNION);
    }
    rm_candidates_add(&candidates, 1, whole);
    int number = rm_candidates_count(&candidates);
    for (int i = 0; i < surface->count; i++)
        surface->colony[i] = (uint32_t)number;
    g_auto(rm_lists) points = rm_candidates_points(&candidates);
    g_autoptr(rm_dsm) dsm = rm_dsm_new(surface, NULL);
    rm_colony colony;
    assert_true(rm_colony_measure(&candidates, dsm, number, rm_lists_at(&points, number), &colony));
    rm_polygons_clear(&colony.outline);
    assert_published("surface area", colony.surface_area.value, 0.2698101);
    /* The published 0.08368526 is a concave hull of a thinned mesh. The triangles' own shadow is 1.4% more. */
    assert_near(colony.planar_area.value / 0.08484, 1, 0.025);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_horseshoe_has_its_published_relief),
        cmocka_unit_test(the_scanned_colony_has_its_published_areas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
