#include "base/quantile.h"
#include "glide.h"
#include "odometry/features/video_frontend.h"
#include "sfm/precise_tracks.h"

enum { FRAMES = 24 };

/* Where the reef that one frame shows at a feature lies in another. */
static rm_vec2 transferred(const rm_feature *feature, int from, int to)
{
    const rm_lens lens = glide_lens();
    const rm_frame_state a = glide_state(from), b = glide_state(to);
    rm_vec3 ray = rm_lens_ray(&lens, (rm_vec2){feature->x, feature->y});
    rm_vec3 p = rm_add(a.camera.centre, rm_scale(rm_apply_transposed(a.camera.rotation, ray), glide_range(&a, ray)));
    rm_vec2 pixel = {0};
    rm_lens_project(&lens, rm_apply(b.camera.rotation, rm_sub(p, b.camera.centre)), &pixel);
    return pixel;
}

static int by_track(const void *a, const void *b)
{
    return ((const rm_feature *)a)->track - ((const rm_feature *)b)->track;
}

static void patches_are_found_on_both_sides_of_their_keyframe(void **state)
{
    (void)state;
    rm_pool *pool = rm_pool_new(3);
    rm_video_frontend *frontend = rm_video_frontend_new(pool);
    rm_patch_tracker *patches = rm_patch_tracker_new(pool);
    rm_video_frontend_guide(frontend, patches);
    int keys[FRAMES], count = 0;
    guint cut_from_first = 0;
    for (int i = 0; i < FRAMES; i++) {
        const rm_frame_state truth = glide_state(i);
        rm_frame frame = {i, .time = i / 15.0, .luma = glide_film(&truth, 0)};
        rm_tracked_frame tracked = {.features = RM_ARRAY_OF(rm_feature)};
        rm_video_frontend_push(frontend, &frame, NULL, &tracked);
        keys[count] = i;
        count += tracked.key;
        cut_from_first = i ? cut_from_first : ((GArray *)rm_patch_tracker_tracks(patches)->keyframes->pdata[0])->len;
        g_array_unref(tracked.features);
        rm_image_clear(&frame.luma);
    }
    const GPtrArray *keyframes = rm_patch_tracker_tracks(patches)->keyframes;
    assert_int_equal(keyframes->len, count);
    assert_in_range(count, 6, FRAMES);
    const GArray *first = keyframes->pdata[0], *later = keyframes->pdata[4];
    float errors[2][1000];
    size_t found[2] = {0};
    for (guint i = 0; i < first->len; i++) {
        const rm_feature *start = &g_array_index(first, rm_feature, i);
        const rm_feature *end = bsearch(start, later->data, later->len, sizeof *start, by_track);
        int backwards = i >= cut_from_first;
        rm_vec2 truth = transferred(start, keys[0], keys[4]);
        if (end)
            errors[backwards][found[backwards]++] = (float)hypot(end->x - truth.x, end->y - truth.y);
    }
    for (int backwards = 0; backwards < 2; backwards++) {
        assert_in_range(found[backwards], 30, 1000);
        assert_between(rm_quantile(errors[backwards], found[backwards], 0.5), 0, 0.15);
    }
    rm_patch_tracker_free(patches);
    rm_video_frontend_free(frontend);
    rm_pool_free(pool);
}

/* Six keyframes and a frame after them. The map's point 0 is in all, and point 1 in the keyframes only. */
static rm_map *with_precise_tracks(int tracks, int last_part)
{
    rm_map *map = rm_map_new();
    g_autoptr(GPtrArray) keyframes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int i = 0; i < 7; i++) {
        rm_map_frame *frame = rm_map_add_frame(map, &(rm_map_frame){.index = i});
        frame->key = i < 6;
        frame->part = i < 5 ? 0 : last_part;
        for (; frame->observation_count < 1 + frame->key; frame->observation_count++)
            RM_APPEND(map->observations, rm_observation, frame->observation_count, .inv_sigma = 1);
        g_ptr_array_add(keyframes, RM_ARRAY_OF(rm_feature));
        for (int track = 0; track < tracks + (i < 3); track++) /* the last is too short */
            RM_APPEND((GArray *)keyframes->pdata[i], rm_feature, track, .inv_sigma = 5);
    }
    g_array_set_size(map->points, 2);
    rm_map_add_precise_tracks(map, keyframes);
    return map;
}

static void precise_tracks_take_over_only_where_they_are_plentiful(void **state)
{
    (void)state;
    g_autoptr(rm_map) scarce = with_precise_tracks(50, 0);
    g_autoptr(rm_map) plentiful = with_precise_tracks(900, 0);
    g_autoptr(rm_map) broken = with_precise_tracks(900, 1);
    assert_int_equal(scarce->points->len, 2 + 50);
    assert_int_equal(rm_map_frame_at(scarce, 0)->observation_count, 2 + 50);
    assert_near(rm_map_observation(scarce, rm_map_frame_at(scarce, 0), 0)->inv_sigma, 1, 0);
    assert_int_equal(rm_map_frame_at(plentiful, 0)->observation_count, 1 + 900);
    assert_between(rm_map_observation(plentiful, rm_map_frame_at(plentiful, 0), 0)->inv_sigma, 0.1, 0.5);
    assert_near(rm_map_observation(plentiful, rm_map_frame_at(plentiful, 6), 0)->inv_sigma, 1, 0);
    assert_int_equal(rm_map_frame_at(broken, 5)->observation_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(patches_are_found_on_both_sides_of_their_keyframe),
                                       cmocka_unit_test(precise_tracks_take_over_only_where_they_are_plentiful)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
