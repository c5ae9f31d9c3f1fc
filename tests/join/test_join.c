#include <glib/gstdio.h>

#include "base/quantile.h"
#include "join/join.h"
#include "join/seabed.h"
#include "support/check.h"
#include "surface/depth_file.h"

static const rm_pinhole GRID = {128, 80, 100, 63.5F, 39.5F};
static const double STEP = 0.3, PITCH = 0.8;
/* What tracking gets wrong at each step: 0.2% in scale and 0.15 degrees in heading. */
static const double SCALE_DRIFT = 1.002, HEADING_DRIFT = 0.0026;

/* A simulated dive: the map that a drifting tracker would give, its depth views, and the truth. */
typedef struct {
    rm_map *map;
    char *path;
    FILE *file;
    GArray *map_from_truth; /* rm_similarity, for each frame */
    rm_similarity drift;
    rm_vec3 place;
    double heading;
    int clip;
    rm_random random;
} dive;

static void begin_part(dive *d, double scale, rm_vec3 turn)
{
    d->drift = (rm_similarity){scale, rm_rotation(turn), rm_scale(turn, 3)};
    d->map->part_count++;
}

static dive dive_new(void)
{
    dive d = {.map = rm_map_new(), .map_from_truth = g_array_new(FALSE, FALSE, sizeof(rm_similarity))};
    d.map->lens = rm_lens_plain(RM_LENS_RADIAL, GRID.width, GRID.height, GRID.focal);
    d.file = fdopen(g_file_open_tmp(NULL, &d.path, NULL), "wb");
    d.place.z = 1.5;
    rm_depth_file_begin(d.file);
    begin_part(&d, 1, (rm_vec3){0});
    return d;
}

static void dive_clear(dive *d)
{
    g_clear_pointer(&d->file, fclose);
    g_remove(d->path);
    g_free(d->path);
    rm_map_free(d->map);
    g_array_unref(d->map_from_truth);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dive, dive_clear)

static void film(dive *d, const seabed *bed)
{
    rm_vec3 right = {sin(d->heading), -cos(d->heading), 0};
    rm_vec3 ahead = {cos(PITCH) * cos(d->heading), cos(PITCH) * sin(d->heading), -sin(PITCH)};
    rm_mat3 axes = {{right, rm_cross(ahead, right), ahead}};
    g_auto(rm_depth_view) view = rm_depth_view_new(rm_map_frame_count(d->map), &GRID);
    for (int i = 0; i < GRID.width * GRID.height; i++) {
        view.depth[i] = 1;
        rm_vec3 ray = rm_apply_transposed(axes, rm_depth_view_point(&view, i % GRID.width, i / GRID.width));
        double depth = -d->place.z / ray.z;
        for (int k = 0; k < 6; k++) {
            rm_vec3 p = rm_add(d->place, rm_scale(ray, depth));
            depth += p.z - seabed_read(&bed->height, p);
        }
        view.colour[i] = seabed_colour(bed, rm_add(d->place, rm_scale(ray, depth)), &d->random);
        view.depth[i] = (float)(d->drift.scale * depth * rm_random_between(&d->random, 0.993, 1.007));
        view.doubt[i] = 0.005F;
    }
    rm_depth_file_add(d->file, &view);
    rm_map_frame frame = {.index = view.frame, .clip = d->clip, .part = d->map->part_count - 1, .key = true};
    frame.cam_from_world =
        rm_pose_at(rm_multiply(axes, rm_transpose(d->drift.rotation)), rm_similarity_apply(&d->drift, d->place));
    g_array_append_val(d->map->frames, frame);
    g_array_append_val(d->map_from_truth, d->drift);
}

static void swim(dive *d, const seabed *bed, int steps, double step, double turn)
{
    for (int i = 0; i < steps; i++) {
        film(d, bed);
        rm_similarity slip = {SCALE_DRIFT, rm_rotation((rm_vec3){0, 0, HEADING_DRIFT}), {0, 0, 0}};
        slip.shift = rm_sub(d->place, rm_similarity_apply(&slip, d->place));
        d->drift = rm_similarity_compose(&d->drift, &slip);
        d->heading += turn / steps;
        d->place = rm_add(d->place, (rm_vec3){step * cos(d->heading), step * sin(d->heading), 0});
    }
}

static void out_and_back(dive *d, const seabed *bed, int steps)
{
    swim(d, bed, steps, STEP, 0);
    swim(d, bed, 4, 0.15, M_PI);
    swim(d, bed, steps, STEP, 0);
}

static rm_joins find(dive *d, int threads)
{
    g_clear_pointer(&d->file, fclose);
    reefmap_error error;
    g_autoptr(rm_depths) depths = rm_depths_open(d->path, &error);
    rm_job job = {.pool = rm_pool_new(threads)};
    rm_joins found;
    assert_true(rm_joins_find(d->map, depths, NULL, &found, &job, &error));
    rm_pool_free(job.pool);
    return found;
}

static rm_vec3 true_place(const dive *d, const rm_tie *tie, int side)
{
    rm_similarity truth_from_map =
        rm_similarity_inverse(&g_array_index(d->map_from_truth, rm_similarity, tie->frame[side]));
    const rm_pose *cam_from_world = &rm_map_frame_at(d->map, tie->frame[side])->cam_from_world;
    return rm_similarity_apply(&truth_from_map, rm_pose_undo(cam_from_world, tie->in_cam[side]));
}

/* Both ends of every tie are one spot of the seabed, and ties reach from x = `from` to x = `to`. */
static void check_ties(const dive *d, const rm_joins *found, double from, double to)
{
    g_autofree float *misses = g_new(float, found->ties->len + 1);
    double least = INFINITY, most = -INFINITY;
    for (guint i = 0; i < found->ties->len; i++) {
        const rm_tie *tie = &g_array_index(found->ties, rm_tie, i);
        misses[i] = (float)rm_distance(true_place(d, tie, 0), true_place(d, tie, 1));
        assert_between(misses[i], 0, 0.08);
        least = fmin(least, true_place(d, tie, 0).x);
        most = fmax(most, true_place(d, tie, 0).x);
    }
    assert_between(rm_quantile(misses, found->ties->len, 0.5), 0, 0.015);
    assert_between(least, -INFINITY, from);
    assert_between(most, to, INFINITY);
}

static void zips_the_way_back_alike_on_any_number_of_threads(void **state)
{
    (void)state;
    g_auto(seabed) bed = seabed_new(1, -9, -8);
    g_auto(dive) d = dive_new();
    out_and_back(&d, &bed, 28);
    assert_true(rm_joins_possible(d.map));
    g_auto(rm_joins) found = find(&d, 1), again = find(&d, 3);
    check_ties(&d, &found, 1.5, 7);
    assert_int_equal(found.joins->len, 1);
    assert_int_equal(g_array_index(found.joins, rm_join, 0).kind, RM_JOIN_OPPOSITE);
    assert_between(g_array_index(found.joins, rm_join, 0).drift, 0.5, 2.5);
    assert_int_equal(found.ties->len, again.ties->len);
    assert_memory_equal(found.ties->data, again.ties->data, found.ties->len * sizeof(rm_tie));
}

static void takes_up_the_zip_beyond_bare_sand(void **state)
{
    (void)state;
    g_auto(seabed) bed = seabed_new(2, 4, 9);
    g_auto(dive) d = dive_new();
    out_and_back(&d, &bed, 42);
    g_auto(rm_joins) found = find(&d, 1);
    check_ties(&d, &found, 1.5, 11);
}

static void closes_a_loop(void **state)
{
    (void)state;
    g_auto(seabed) bed = seabed_new(3, -9, -8);
    g_auto(dive) d = dive_new();
    d.place = (rm_vec3){4, -0.5, 1.5};
    swim(&d, &bed, 56, STEP, 2.3 * M_PI);
    assert_true(rm_joins_possible(d.map));
    g_auto(rm_joins) found = find(&d, 1);
    check_ties(&d, &found, 6, 6);
    assert_int_equal(g_array_index(found.joins, rm_join, 0).kind, RM_JOIN_LOOP);
}

static void bridges_a_covered_lens(void **state)
{
    (void)state;
    g_auto(seabed) bed = seabed_new(4, -9, -8);
    g_auto(dive) d = dive_new();
    swim(&d, &bed, 12, STEP, 0);
    assert_false(rm_joins_possible(d.map));
    d.place.x += 0.6;
    begin_part(&d, 0.7, (rm_vec3){0.05, -0.08, 1});
    swim(&d, &bed, 12, STEP, 0);
    assert_true(rm_joins_possible(d.map));
    g_auto(rm_joins) found = find(&d, 1);
    check_ties(&d, &found, 5.5, 6);
    assert_int_equal(g_array_index(found.joins, rm_join, 0).kind, RM_JOIN_RECOVERY);
}

static rm_joins two_recordings(dive *d, uint64_t first_seed, uint64_t second_seed)
{
    g_auto(seabed) first = seabed_new(first_seed, -9, -8), second = seabed_new(second_seed, -9, -8);
    swim(d, &first, 28, STEP, 0);
    d->clip++;
    d->place = (rm_vec3){1, -1, 1.9};
    d->heading = 0.3;
    begin_part(d, 1.5, (rm_vec3){-0.1, 0.06, -2});
    swim(d, &second, 16, STEP, 0);
    return find(d, 1);
}

static void joins_recordings_of_one_site_and_no_others(void **state)
{
    (void)state;
    g_auto(dive) same = dive_new(), different = dive_new();
    g_auto(rm_joins) found = two_recordings(&same, 5, 5), none = two_recordings(&different, 5, 6);
    check_ties(&same, &found, 2.5, 7);
    assert_int_equal(g_array_index(found.joins, rm_join, 0).kind, RM_JOIN_RECORDINGS);
    assert_int_equal(none.ties->len, 0);
    assert_int_equal(none.joins->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zips_the_way_back_alike_on_any_number_of_threads),
        cmocka_unit_test(takes_up_the_zip_beyond_bare_sand),
        cmocka_unit_test(closes_a_loop),
        cmocka_unit_test(bridges_a_covered_lens),
        cmocka_unit_test(joins_recordings_of_one_site_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
