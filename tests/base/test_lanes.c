#include <glib.h>

#include "base/logarithm.h"
#include "base/random.h"
#include "support/check.h"

static void lanes_are_gathered(void **state)
{
    (void)state;
    float items[3 * 20 + 1];
    for (size_t i = 0; i < G_N_ELEMENTS(items); i++)
        items[i] = (float)i;
    const rm_i8 at = {19, 0, 7, 7, 3, 12, 1, 18};
    rm_f8x4 found = rm_gather4(items, 3 * sizeof(float), at);
    for (int i = 0; i < 8; i++) {
        for (int k = 0; k < 4; k++)
            assert_near(found.member[k][i], 3 * at[i] + k, 0);
        assert_true(rm_i8_any(RM_LANES == i));
    }
    assert_false(rm_i8_any(RM_LANES > 7));
}

static void logarithms_and_powers_are_those_of_the_c_library(void **state)
{
    (void)state;
    rm_random random = {1};
    for (int trial = 0; trial < 1000; trial++) {
        float power = (float)rm_random_below(&random, 40001) / 2000 - 10, number = expf(power);
        assert_near(rm_f8_exp(rm_f8_all(power))[trial % 8], number, 1e-6 * number);
        assert_near(rm_f8_log(rm_f8_all(number))[trial % 8], power, 2e-6);
    }
    assert_between(rm_f8_exp(0.5F * rm_f8_log(rm_f8_all(0)))[0], 0, 1e-18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_are_gathered),
        cmocka_unit_test(logarithms_and_powers_are_those_of_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
