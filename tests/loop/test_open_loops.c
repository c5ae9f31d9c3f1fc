#include "loop/loop_closure.h"
#include "support/check.h"
#include "support/lanes.h"

enum { ALONG = 16 };

/* Gives the second of two lanes points of its own, but for those in the turn. */
static void part_the_lanes(rm_map *map)
{
    int count = (int)map->points->len;
    g_array_set_size(map->points, 2 * count);
    for (int i = ALONG; i < 2 * ALONG; i++)
        for (int k = 0; k < rm_map_frame_at(map, i)->observation_count; k++) {
            rm_observation *seen = rm_map_observation(map, rm_map_frame_at(map, i), k);
            rm_vec3 at;
            assert_true(rm_map_point_position(map, seen->point, &at));
            seen->point += at.y < 0.3 * (ALONG - 3) ? count : 0;
        }
}

static void lanes_that_share_points_need_no_search(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = lanes_map(4, ALONG, 0.3, 0.8);
    assert_false(rm_loop_closures_possible(map));
    map->stills = false;
    assert_true(rm_loop_closures_possible(map));
}

static void lanes_that_were_not_matched_need_one(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = lanes_map(2, ALONG, 0.3, 0.8);
    assert_false(rm_loop_closures_possible(map));
    part_the_lanes(map);
    assert_true(rm_loop_closures_possible(map));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_that_share_points_need_no_search),
                                       cmocka_unit_test(lanes_that_were_not_matched_need_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
