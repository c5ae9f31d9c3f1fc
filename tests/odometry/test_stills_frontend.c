#include "base/quantile.h"
#include "geometry/vector.h"
#include "odometry/features/stills_frontend.h"
#include "support/check.h"
#include "support/mottle.h"

enum { WIDTH = 320, HEIGHT = 240 };

typedef struct {
    uint64_t seabed;
    double x, angle, zoom, contrast;
} shot;

/* Where a pixel lies on a flat seabed, through a lens that stretches the corners by a fifth. */
static rm_vec2 seabed_at(const shot *s, double x, double y)
{
    double u = x - WIDTH / 2.0, v = y - HEIGHT / 2.0, k = (1 - 0.2 * (u * u + v * v) / (200 * 200)) / s->zoom;
    return (rm_vec2){s->x + k * (u * cos(s->angle) - v * sin(s->angle)), k * (u * sin(s->angle) + v * cos(s->angle))};
}

/* With `masked`, the left half of each is. */
static rm_map *match(const shot *shots, int count, bool masked, rm_pool *pool)
{
    rm_map *map = rm_map_new();
    map->lens = rm_lens_ideal(RM_LENS_RADIAL, WIDTH, HEIGHT, WIDTH);
    rm_job job = {.pool = pool};
    g_autoptr(rm_stills_frontend) frontend = rm_stills_frontend_new(map, &job);
    for (int i = 0; i < count; i++) {
        g_auto(rm_frame) frame = rm_frame_new(WIDTH, HEIGHT);
        frame.index = i;
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                const shot *s = &shots[i];
                rm_vec2 p = seabed_at(s, x, y);
                double grain = mottle(s->seabed, p.x / 4, p.y / 4) + mottle(s->seabed + 1, p.x / 9, p.y / 9);
                frame.luma.pixels[y * WIDTH + x] = (uint8_t)(128 + s->contrast * grain);
            }
        rm_image dynamic = rm_image_new(2, 1, 1);
        dynamic.pixels[0] = masked;
        rm_stills_frontend_push(frontend, &frame, dynamic);
    }
    assert_true(rm_stills_frontend_finish(frontend, &(reefmap_error){0}));
    assert_int_equal(rm_map_frame_count(map), count);
    return map;
}

/* The number of tracks that two frames share, and the error that 90% of them stay within. */
static int shared_tracks(const rm_map *map, const shot *shots, int first, int second, double *error)
{
    const rm_map_frame *a = rm_map_frame_at(map, first), *b = rm_map_frame_at(map, second);
    g_autofree float *errors = g_new(float, a->observation_count + 1);
    int count = 0;
    RM_EACH_OBSERVATION (in_a, map, a)
        RM_EACH_OBSERVATION (in_b, map, b) {
            if (in_a->point != in_b->point)
                continue;
            rm_vec2 p = seabed_at(&shots[a->index], in_a->x, in_a->y),
                    q = seabed_at(&shots[b->index], in_b->x, in_b->y);
            errors[count++] = (float)hypot(p.x - q.x, p.y - q.y);
        }
    *error = rm_quantile(errors, (size_t)count, 0.9);
    return count;
}

static void tracks_survive_turning_zooming_haze_and_a_spoilt_still(void **state)
{
    (void)state;
    const shot shots[] = {{1, 0, 0, 1, 50}, {1, 0, 0, 1, 0}, {1, 60, 2.5, 1.3, 5}};
    g_autoptr(rm_map) map = match(shots, 3, false, NULL);
    double error;
    assert_int_equal(rm_map_frame_at(map, 1)->observation_count, 0);
    assert_between(shared_tracks(map, shots, 0, 2, &error), 150, INFINITY);
    assert_between(error, 0, 0.6);
}

static void another_seabed_shares_no_track(void **state)
{
    (void)state;
    const shot shots[] = {{1, 0, 0, 1, 50}, {7, 0, 0, 1, 50}};
    g_autoptr(rm_map) map = match(shots, 2, false, NULL);
    assert_int_equal(map->observations->len, 0);
}

static void shuffled_photos_find_their_neighbours_and_their_order(void **state)
{
    (void)state;
    enum { COUNT = 11 };
    shot shots[COUNT];
    for (int i = 0; i < COUNT; i++)
        shots[i] = (shot){1, 130 * (i * 3 % COUNT), 0.1 * i, 1, 50};
    g_autoptr(rm_map) map = match(shots, COUNT, false, NULL);
    for (int i = 0; i < COUNT; i++)
        assert_near(shots[rm_map_frame_at(map, i)->index].x, 130 * i, 0);
    double mean = 0; /* one pair's figure rests on its few coarse keypoints, and varies by 0.05 */
    for (int i = 1; i < COUNT; i++) {
        double error;
        assert_between(shared_tracks(map, shots, i - 1, i, &error), 150, INFINITY);
        assert_between(error, 0, 0.7);
        mean += error / (COUNT - 1);
    }
    assert_between(mean, 0, 0.55);
}

static void the_mask_holds_and_threads_change_nothing(void **state)
{
    (void)state;
    const shot shots[] = {{1, 0, 0, 1, 50}, {1, 30, 0.2, 1, 50}};
    rm_pool *pool = rm_pool_new(3);
    g_autoptr(rm_map) alone = match(shots, 2, true, NULL), shared = match(shots, 2, true, pool);
    assert_int_equal(alone->observations->len, shared->observations->len);
    assert_between(alone->observations->len, 400, INFINITY);
    assert_memory_equal(alone->observations->data, shared->observations->data,
                        alone->observations->len * sizeof(rm_observation));
    RM_EACH (const rm_observation, observation, alone->observations)
        assert_between(observation->x, WIDTH / 2.0 - 0.5, WIDTH);
    rm_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tracks_survive_turning_zooming_haze_and_a_spoilt_still),
                                       cmocka_unit_test(another_seabed_shares_no_track),
                                       cmocka_unit_test(shuffled_photos_find_their_neighbours_and_their_order),
                                       cmocka_unit_test(the_mask_holds_and_threads_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
