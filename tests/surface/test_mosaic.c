#include "support/check.h"
#include "support/showcase.h"
#include "surface/mosaic.h"

static rm_mosaic make(const showcase *s, size_t most_pixels, int threads)
{
    rm_mosaic mosaic = {0};
    rm_job job = {.pool = rm_pool_new(threads)};
    assert_true(rm_mosaic_make(s->reef.surface, s->reef.map, s->pictures, NULL, most_pixels, &mosaic, &job,
                               &(reefmap_error){0}));
    rm_pool_free(job.pool);
    return mosaic;
}

static const uint8_t *pixel_at(const rm_mosaic *mosaic, double x, double y)
{
    size_t column = (size_t)((x - mosaic->left) / mosaic->pixel), row = (size_t)((mosaic->top - y) / mosaic->pixel);
    return mosaic->rgba.pixels + 4 * (row * mosaic->rgba.width + column);
}

/* The surface's sand is of one colour. Only the pictures show the stripe, and they show the sand much darker. */
static void detail_is_the_pictures_and_colour_the_surfaces(void **state)
{
    g_auto(rm_mosaic) mosaic = make(*state, SIZE_MAX, 1);
    assert_between(mosaic.pixel, 0.003, 0.0055); /* a pixel of the pictures is 5 mm or more of seabed */
    for (int step = 1; step < 29; step++) {
        double x = 0.1 * step, darkest = 0;
        for (int mm = -30; mm <= 30; mm++)
            if (pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + mm / 1000.0)[1] <
                pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + darkest)[1])
                darkest = mm / 1000.0;
        assert_near(darkest, 0, 0.011);
        assert_true(pixel_at(&mosaic, x, SHOWCASE_STRIPE_Y + darkest)[1] < 200);
        assert_near(pixel_at(&mosaic, x, 0.8)[1], 215, 8);
        assert_int_equal(pixel_at(&mosaic, x, 0.8)[3], 255);
    }
}

static void it_keeps_within_its_pixels(void **state)
{
    const size_t limits[] = {200000, 50000, 5000};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_auto(rm_mosaic) mosaic = make(*state, limits[i], 1);
        assert_between((double)mosaic.rgba.width * mosaic.rgba.height, limits[i] / 4.0, limits[i]);
        assert_near(mosaic.rgba.width * mosaic.pixel, 3, 0.05);
    }
}

static void threads_change_no_byte(void **state)
{
    g_auto(rm_mosaic) one = make(*state, SIZE_MAX, 1), three = make(*state, SIZE_MAX, 3);
    assert_memory_equal(one.rgba.pixels, three.rgba.pixels, rm_image_bytes(&one.rgba));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detail_is_the_pictures_and_colour_the_surfaces),
        cmocka_unit_test(it_keeps_within_its_pixels),
        cmocka_unit_test(threads_change_no_byte),
    };
    return cmocka_run_group_tests(tests, showcase_setup, showcase_teardown);
}
