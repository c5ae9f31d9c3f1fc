#include "image/codec.h"
#include "support/check.h"
#include "support/showcase.h"
#include "surface/illumination.h"
#include "surface/seams.h"
#include "surface/texture_atlas.h"
#include "surface/tsdf_block.h"

static rm_orthomosaic make_tiles(const showcase *s, int threads)
{
    rm_orthomosaic mosaic = {0};
    rm_job job = {.pool = rm_pool_new(threads)};
    rm_pictures pictures = rm_pictures_as_filmed(s->reef.map, s->pictures, NULL);
    assert_true(rm_orthomosaic_make(s->reef.surface, &pictures, &mosaic, &job, &(reefmap_error){0}));
    rm_pool_free(job.pool);
    return mosaic;
}

static rm_orthophoto make(const showcase *s, int threads)
{
    g_auto(rm_orthomosaic) mosaic = make_tiles(s, threads);
    return rm_orthophoto_of(&mosaic, SIZE_MAX, G_MAXINT);
}

static const uint8_t *pixel_at(const rm_orthophoto *mosaic, double x, double y)
{
    size_t column = (size_t)((x - mosaic->raster.left) / mosaic->raster.cell),
           row = (size_t)((mosaic->raster.top - y) / mosaic->raster.cell);
    return mosaic->rgba.pixels + 4 * (row * mosaic->rgba.width + column);
}

/* The surface's sand is of one colour. Only the pictures show the stripe, and they show the sand much darker. */
static void detail_is_the_pictures_and_colour_the_surfaces(void **state)
{
    g_auto(rm_orthophoto) mosaic = make(*state, 1);
    assert_between(mosaic.raster.cell, 0.003, 0.0055); /* a pixel of the pictures is 5 mm or more of seabed */
    double sand = 0;
    for (int step = 1; step < 29; step++) {
        double x = 0.1 * step, darkest = 0;
        for (int mm = -30; mm <= 30; mm++)
            if (pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + mm / 1000.0)[1] <
                pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + darkest)[1])
                darkest = mm / 1000.0;
        assert_near(darkest, 0, 0.011);
        assert_true(pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + darkest)[1] < 200);
        sand += pixel_at(&mosaic, x, 0.8)[1] / 28.0;
        assert_int_equal(pixel_at(&mosaic, x, 0.8)[3], 255);
    }
    assert_near(sand, 215, 4);
}

/* The same pictures, each with a bright line down it. As the camera moves, that falls on other ground in each. */
static rm_keyframe_store *with_caustics(showcase *s)
{
    reefmap_error error;
    g_autoptr(rm_keyframe_store) store = rm_keyframe_store_create(showcase_path(s, "sunlit"), &error);
    for (int i = 0; i < rm_map_frame_count(s->reef.map); i++) {
        g_auto(rm_frame) frame = {0};
        if (!rm_keyframe_store_get(s->pictures, i, &frame))
            continue;
        for (int row = 0; row < frame.luma.height; row++)
            memset(frame.luma.pixels + (ptrdiff_t)row * frame.luma.width + 150 + 20 * (i % 3), 255, 6);
        assert_true(rm_keyframe_store_put(store, &frame, &error));
    }
    assert_true(rm_keyframe_store_commit(store, &error));
    return rm_keyframe_store_open(showcase_path(s, "sunlit"), &error);
}

static void caustics_stay_out(void **state)
{
    showcase sunlit = *(showcase *)*state;
    g_autoptr(rm_keyframe_store) pictures = sunlit.pictures = with_caustics(*state);
    g_auto(rm_orthophoto) mosaic = make(&sunlit, 1);
    int bright = 0, all = 0;
    for (int x_cm = 50; x_cm < 250; x_cm++)
        for (int y_mm = 720; y_mm < 950; y_mm += 4, all++)
            bright += pixel_at(&mosaic, x_cm / 100.0, y_mm / 1000.0)[1] > 235;
    assert_between(100.0 * bright / all, 0, 2); /* the lines cover 13% of that ground in any one picture */
}

static void a_saved_mosaic_comes_back_at_any_size(void **state)
{
    g_auto(rm_orthomosaic) made = make_tiles(*state, 1), loaded = {0};
    assert_true(rm_orthomosaic_save(&made, showcase_path(*state, "mosaic"), &(reefmap_error){0}));
    assert_true(rm_orthomosaic_load(showcase_path(*state, "mosaic"), &loaded, &(reefmap_error){0}));
    const size_t limits[] = {SIZE_MAX, 200000, 50000};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_auto(rm_orthophoto) before = rm_orthophoto_of(&made, limits[i], G_MAXINT),
                              after = rm_orthophoto_of(&loaded, limits[i], G_MAXINT);
        assert_true(rm_raster_size(&after.raster) <= limits[i]);
        assert_near(after.rgba.width * after.raster.cell, 3, 0.05);
        assert_memory_equal(before.rgba.pixels, after.rgba.pixels, rm_image_bytes(&after.rgba));
        assert_near(pixel_at(&after, 1.5, 0.8)[1], 215, 8);
    }
}

/* Two views of equal worth, which disagree except along one line: the seam must run there, wherever that is. */
static void seams_lie_where_the_views_agree(void **state)
{
    const rm_surface *surface = ((showcase *)*state)->reef.surface;
    g_autofree rm_seam_candidates *candidates = g_new(rm_seam_candidates, surface->count);
    for (int cm = 96; cm <= 104; cm += 8) {
        memset(candidates, 0, surface->count * sizeof *candidates);
        for (int i = 0; i < surface->count; i++) {
            double x = 100 * surface->position[i].x;
            if (x < 110)
                rm_seam_candidates_offer(&candidates[i], (rm_seam_candidate){1, 50, 0});
            if (x > 90)
                rm_seam_candidates_offer(&candidates[i], (rm_seam_candidate){2, 50, fabs(x - cm) < 1.5 ? 0 : 30});
        }
        g_autofree int *views = rm_seams_lay(surface, candidates, NULL);
        for (int i = 0; i < surface->count; i++)
            if (fabs(100.0 * surface->position[i].x - cm) > 3)
                assert_int_equal(views[i], 100 * surface->position[i].x > (float)cm);
    }
}

/* Light falls to a ninth along six metres, and one colony of 40 cm is three times as pale as the rest. */
static void a_slope_of_light_is_evened_out_and_a_pale_colony_is_not(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) samples = RM_ARRAY_OF(rm_light_sample);
    for (int x_cm = 0; x_cm < 600; x_cm += 5)
        for (int y_cm = 0; y_cm < 300; y_cm += 5)
            RM_APPEND(samples, rm_light_sample, x_cm / 100.0F, y_cm / 100.0F,
                      0.3F * powf(9, -x_cm / 600.0F) * (hypot(x_cm - 300, y_cm - 150) < 20 ? 3 : 1));
    rm_illumination light = rm_illumination_fit(samples);
    for (int x = 1; x <= 5; x++)
        assert_near(rm_illumination_gain(&light, x, 0.5) * 0.3 * pow(9, -x / 6.0), 0.1, 0.008);
    assert_between(rm_illumination_gain(&light, 3, 1.5), 0.88, 1);
    rm_plane_clear(&light.gain);
}

/* Each vertex on the stripe must find the stripe in its page, and one on plain sand the sand's colour. */
static void a_textured_mesh_shows_the_pictures_in_their_place(void **state)
{
    const showcase *s = *state;
    g_autoptr(rm_surface) surface = rm_surface_copy(s->reef.surface);
    for (int i = 0; i < surface->count; i++)
        surface->crossings[i] = surface->class_id[i] == SAND ? RM_CROSSES_Z | RM_CORNER_INSIDE : 0;
    g_autoptr(GArray) triangles = rm_surface_mesh(surface);
    rm_pictures pictures = rm_pictures_as_filmed(s->reef.map, s->pictures, NULL);
    g_auto(rm_textured_mesh) mesh = {0};
    assert_true(rm_texture_mesh(surface, triangles, &pictures, &mesh, &(rm_job){0}, &(reefmap_error){0}));
    guint all = 0;
    double sums[2] = {0}, counts[2] = {0};
    RM_EACH (const rm_atlas_page, page, mesh.pages) {
        all += page->triangles->len;
        g_auto(rm_image) texture = {0};
        if (!page->jpeg)
            continue;
        assert_true(
            rm_jpeg_decode(g_bytes_get_data(page->jpeg, NULL), g_bytes_get_size(page->jpeg), 3, G_MAXINT, &texture));
        RM_EACH (const rm_textured_vertex, vertex, page->vertices) {
            double y = surface->position[vertex->point].y;
            bool on_stripe = fabs(y - SHOWCASE_STRIPE_Y) < 0.0055;
            if (!on_stripe && y < 0.75)
                continue;
            sums[on_stripe] += texture.pixels[3 * ((size_t)(vertex->v * texture.height) * texture.width +
                                                   (size_t)(vertex->u * texture.width)) +
                                              1];
            counts[on_stripe]++;
        }
    }
    assert_int_equal(all, triangles->len);
    assert_near(sums[0] / counts[0], 215, 4);
    assert_between(sums[1] / counts[1], 0, 170);
}

static void threads_change_no_byte(void **state)
{
    g_auto(rm_orthophoto) one = make(*state, 1), three = make(*state, 3);
    assert_memory_equal(one.rgba.pixels, three.rgba.pixels, rm_image_bytes(&one.rgba));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detail_is_the_pictures_and_colour_the_surfaces),
        cmocka_unit_test(caustics_stay_out),
        cmocka_unit_test(a_saved_mosaic_comes_back_at_any_size),
        cmocka_unit_test(seams_lie_where_the_views_agree),
        cmocka_unit_test(a_slope_of_light_is_evened_out_and_a_pale_colony_is_not),
        cmocka_unit_test(a_textured_mesh_shows_the_pictures_in_their_place),
        cmocka_unit_test(threads_change_no_byte),
    };
    return cmocka_run_group_tests(tests, showcase_setup, showcase_teardown);
}
