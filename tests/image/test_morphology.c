#include <stdbool.h>

#include "base/random.h"
#include "image/morphology.h"
#include "support/check.h"

static bool any_near(const rm_image *mask, int x, int y, int radius)
{
    for (int row = MAX(y - radius, 0); row <= MIN(y + radius, mask->height - 1); row++)
        for (int column = MAX(x - radius, 0); column <= MIN(x + radius, mask->width - 1); column++)
            if (mask->pixels[row * mask->width + column])
                return true;
    return false;
}

static void closing_sets_the_pixels_that_no_empty_square_covers(void **state)
{
    (void)state;
    rm_random random = {1};
    for (int radius = 0; radius < 5; radius++) {
        g_auto(rm_image) mask = rm_image_new(31, 17, 1);
        for (size_t i = 0; i < rm_image_bytes(&mask); i++)
            mask.pixels[i] = rm_random_below(&random, 12) == 0;
        g_auto(rm_image) closed = rm_image_copy(&mask);
        rm_mask_close(&closed, radius);
        for (int i = 0, side = 2 * radius + 1; i < mask.width * mask.height; i++) {
            bool expected = true;
            for (int k = 0; k < side * side; k++)
                expected &=
                    any_near(&mask, i % mask.width + k % side - radius, i / mask.width + k / side - radius, radius);
            assert_int_equal(closed.pixels[i], expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closing_sets_the_pixels_that_no_empty_square_covers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
