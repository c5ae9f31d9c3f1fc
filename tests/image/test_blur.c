#include "base/random.h"
#include "image/blur.h"
#include "support/check.h"

static void equals_the_plain_double_sum(void **state)
{
    (void)state;
    rm_random random = {1};
    for (int width = 1; width < 30; width += 7) {
        g_auto(rm_plane) plane = rm_plane_new(width, 6);
        for (int i = 0; i < width * 6; i++)
            plane.values[i] = (float)rm_random_normal(&random);
        g_auto(rm_plane) blurred = rm_plane_blurred(&plane, 1.3);
        for (int i = 0; i < width * 6; i++) {
            double sum = 0, total = 0;
            for (int dy = -4; dy <= 4; dy++)
                for (int dx = -4; dx <= 4; dx++) {
                    double weight = exp(-0.5 * (dx * dx + dy * dy) / (1.3 * 1.3));
                    sum += weight *
                           plane.values[CLAMP(i / width + dy, 0, 5) * width + CLAMP(i % width + dx, 0, width - 1)];
                    total += weight;
                }
            assert_near(blurred.values[i], sum / total, 1e-5);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(equals_the_plain_double_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
