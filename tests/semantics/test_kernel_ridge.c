#include "base/random.h"
#include "semantics/fewshot/features.h"
#include "semantics/fewshot/guided_upsampling.h"
#include "semantics/fewshot/kernel_ridge.h"
#include "support/check.h"

static rm_matrix noise(int rows, int columns, rm_random *random)
{
    rm_matrix matrix = rm_matrix_new(rows, columns);
    for (int i = 0; i < rows * columns; i++)
        matrix.values[i] = (float)rm_random_normal(random);
    return matrix;
}

static void products_equal_plain_sums(void **state)
{
    (void)state;
    rm_random random = {1};
    for (int round = 0; round < 30; round++) {
        int columns = rm_random_below(&random, 45);
        g_auto(rm_matrix) a = noise(rm_random_below(&random, 110), columns, &random);
        g_auto(rm_matrix) b = noise(rm_random_below(&random, 11), columns, &random),
                          c = rm_matrix_products(&a, &b, NULL);
        for (int i = 0; i < a.rows; i++)
            for (int j = 0; j < b.rows; j++) {
                double sum = 0;
                for (int k = 0; k < columns; k++)
                    sum += (double)rm_matrix_row(&a, i)[k] * rm_matrix_row(&b, j)[k];
                assert_near(rm_matrix_row(&c, i)[j], sum, 1e-4);
                assert_near(rm_floats_dot(rm_matrix_row(&a, i), rm_matrix_row(&b, j), columns), sum, 1e-4);
            }
    }
}

static void the_factor_solves_a_ridge_system(void **state)
{
    (void)state;
    rm_random random = {2};
    g_auto(rm_matrix) thin = noise(37, 9, &random), gram = rm_matrix_products(&thin, &thin, NULL);
    g_auto(rm_matrix) x = noise(2, 37, &random), b = rm_matrix_products(&x, &gram, NULL);
    for (int i = 0; i < 2 * 37; i++)
        b.values[i] += 0.5F * x.values[i];
    rm_matrix_cholesky(&gram, 0.5F);
    rm_matrix_solve_lower(&gram, &b);
    rm_matrix_solve_upper(&gram, &b);
    for (int i = 0; i < 2 * 37; i++)
        assert_near(b.values[i], x.values[i], 1e-3);
}

enum { SAMPLES = 400, WIDTH = RM_TEXTURE_FEATURES + RM_COLOUR_FEATURES + 3 };

/* Every column repeats one of two numbers, and the class is the sign of their product: no line parts them. */
static rm_matrix crossed(uint8_t *class, rm_random *random)
{
    rm_matrix features = noise(SAMPLES, WIDTH, random);
    for (int i = 0; i < SAMPLES; i++) {
        float *row = rm_matrix_row(&features, i);
        for (int k = 2; k < WIDTH; k++)
            row[k] = 3 * row[k % 2] + 1;
        class[i] = row[0] * row[1] > 0;
    }
    return features;
}

/* With a prior that says nothing. */
static rm_kernel_ridge fit(rm_matrix features, const uint8_t *class, const uint8_t *fold, rm_matrix *held_out)
{
    float ones[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        ones[i] = 1;
    g_autoptr(rm_kernel_basis) basis = rm_kernel_basis_new(&features, class, fold, NULL);
    return rm_kernel_ridge_fit(&(rm_training_samples){basis, {SAMPLES, 1, ones}, class, ones, {1, 2, ones}}, NULL,
                               held_out);
}

static double share_right(const rm_matrix *logits, const uint8_t *class)
{
    int right = 0;
    for (int i = 0; i < SAMPLES; i++)
        right += (rm_matrix_row(logits, i)[1] > rm_matrix_row(logits, i)[0]) == class[i];
    return (double)right / SAMPLES;
}

static void a_head_learns_a_curved_boundary(void **state)
{
    (void)state;
    rm_random random = {3};
    uint8_t class[SAMPLES], fold[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        fold[i] = (uint8_t)(i % RM_KERNEL_RIDGE_FOLDS);
    g_auto(rm_matrix) features = crossed(class, &random), held_out = {0};
    g_auto(rm_kernel_ridge) head = fit(features, class, fold, &held_out);
    assert_between(share_right(&held_out, class), 0.92, 1);
    g_auto(rm_matrix) fresh = crossed(class, &random), planes = rm_kernel_ridge_residual(&head, &fresh, NULL);
    g_auto(rm_matrix) logits = rm_matrix_transposed(&planes);
    assert_between(share_right(&logits, class), 0.92, 1);
}

static void held_out_answers_know_nothing_of_their_labels(void **state)
{
    (void)state;
    rm_random random = {4};
    uint8_t class[SAMPLES], fold[SAMPLES];
    g_auto(rm_matrix) features = noise(SAMPLES, 60, &random), held_out = {0};
    for (int i = 0; i < SAMPLES; i++) {
        class[i] = (uint8_t)rm_random_below(&random, 2);
        fold[i] = (uint8_t)(i % RM_KERNEL_RIDGE_FOLDS);
    }
    g_auto(rm_kernel_ridge) head = fit(features, class, fold, &held_out);
    assert_between(share_right(&held_out, class), 0.4, 0.6);
}

/* The features are noise. The prior's class k is the taught class 1 - k, whatever the affinity expects. */
static void the_mean_learns_what_the_priors_classes_are(void **state)
{
    (void)state;
    rm_random random = {5};
    uint8_t class[SAMPLES], fold[SAMPLES];
    float weights[SAMPLES];
    g_auto(rm_matrix) features = noise(SAMPLES, 60, &random), prior = rm_matrix_new(SAMPLES, 2), held_out = {0};
    for (int i = 0; i < SAMPLES; i++) {
        class[i] = (uint8_t)rm_random_below(&random, 2);
        fold[i] = (uint8_t)(i % RM_KERNEL_RIDGE_FOLDS);
        weights[i] = rm_matrix_row(&prior, i)[1 - class[i]] = 1;
    }
    g_autoptr(rm_kernel_basis) basis = rm_kernel_basis_new(&features, class, fold, NULL);
    g_auto(rm_kernel_ridge) head = rm_kernel_ridge_fit(
        &(rm_training_samples){basis, prior, class, weights, {2, 2, (float[]){1, 0, 0, 1}}}, NULL, &held_out);
    assert_near(share_right(&held_out, class), 1, 0);
    g_auto(rm_matrix) fresh = noise(SAMPLES, 60, &random), planes = rm_kernel_ridge_residual(&head, &fresh, NULL);
    rm_kernel_ridge_add_mean(&head, &prior, &planes);
    g_auto(rm_matrix) logits = rm_matrix_transposed(&planes);
    assert_near(share_right(&logits, class), 1, 0);
}

static void refining_moves_an_edge_onto_the_pictures(void **state)
{
    (void)state;
    enum { CELLS = 12, FINE = RM_UPSAMPLING * CELLS, EDGE = FINE / 2 + 1 };
    g_auto(rm_image) rgb = rm_image_new(FINE, FINE, 3);
    g_auto(rm_matrix) logits = rm_matrix_new(1, CELLS * CELLS);
    for (int i = 0; i < FINE * FINE; i++)
        rgb.pixels[3 * i + (i % FINE < EDGE)] = 200;
    for (int i = 0; i < CELLS * CELLS; i++)
        logits.values[i] = i % CELLS < CELLS / 2 ? 1 : -1;
    g_auto(rm_matrix) fine = rm_logits_upsample(&logits, CELLS, CELLS, &rgb);
    for (int i = 0; i < FINE * FINE; i++)
        assert_int_equal(fine.values[i] > 0, i % FINE < EDGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_equal_plain_sums),
                                       cmocka_unit_test(the_factor_solves_a_ridge_system),
                                       cmocka_unit_test(a_head_learns_a_curved_boundary),
                                       cmocka_unit_test(held_out_answers_know_nothing_of_their_labels),
                                       cmocka_unit_test(the_mean_learns_what_the_priors_classes_are),
                                       cmocka_unit_test(refining_moves_an_edge_onto_the_pictures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
