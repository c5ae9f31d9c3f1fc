#include "semantics/fewshot/matrix.h"

#include <math.h>
#include <stdbool.h>

#include "base/simd.h"

/* Twelve sums and the four vectors that feed them fill AVX2's sixteen registers. */
enum { LANES = 8, BLOCK_A = 3, BLOCK_B = 4, BAND_ROWS = 16 * BLOCK_A };

rm_matrix rm_matrix_new(int rows, int columns)
{
    return (rm_matrix){rows, columns, g_new0(float, (size_t)rows *(size_t)columns + 1)};
}

void rm_matrix_clear(rm_matrix *matrix)
{
    g_free(matrix->values);
    *matrix = (rm_matrix){0};
}

RM_KERNEL(float, rm_floats_dot, (a, b, count), const float *a, const float *b, int count)
{
    rm_f8 even = {0}, odd = {0};
    int i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even += rm_f8_load(a + i) * rm_f8_load(b + i);
        odd += rm_f8_load(a + i + LANES) * rm_f8_load(b + i + LANES);
    }
    float sum = rm_f8_sum(even + odd);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

rm_matrix rm_matrix_transposed(const rm_matrix *matrix)
{
    rm_matrix transposed = rm_matrix_new(matrix->columns, matrix->rows);
    for (int row = 0; row < matrix->rows; row++)
        for (int column = 0; column < matrix->columns; column++)
            rm_matrix_row(&transposed, column)[row] = rm_matrix_row(matrix, row)[column];
    return transposed;
}

typedef struct {
    const rm_matrix *a, *b;
    rm_matrix result;
    bool lower_b, lower_result;
} product;

/* Rows beyond the last repeat it, and their sums are not stored. */
RM_INLINE void multiply_block(const product *p, int first_a, int first_b)
{
    const float *a[BLOCK_A], *b[BLOCK_B];
    for (int i = 0; i < BLOCK_A; i++)
        a[i] = rm_matrix_row(p->a, MIN(first_a + i, p->a->rows - 1));
    for (int j = 0; j < BLOCK_B; j++)
        b[j] = rm_matrix_row(p->b, MIN(first_b + j, p->b->rows - 1));
    rm_f8 sums[BLOCK_A][BLOCK_B] = {0};
    int whole = p->a->columns / LANES * LANES;
    int end = p->lower_b ? MIN(whole, first_b + BLOCK_B) : whole;
    for (int k = 0; k < end; k += LANES)
        for (int j = 0; j < BLOCK_B; j++)
            for (int i = 0; i < BLOCK_A; i++)
                sums[i][j] += rm_f8_load(a[i] + k) * rm_f8_load(b[j] + k);
    float totals[BLOCK_A][BLOCK_B];
    for (int i = 0; i < BLOCK_A; i++)
        for (int j = 0; j < BLOCK_B; j++)
            totals[i][j] = rm_f8_sum(sums[i][j]);
    for (int i = 0; i < MIN(BLOCK_A, p->a->rows - first_a); i++)
        for (int j = 0; j < MIN(BLOCK_B, p->b->rows - first_b); j++) {
            for (int k = whole; k < p->a->columns; k++)
                totals[i][j] += a[i][k] * b[j][k];
            rm_matrix_row(&p->result, first_a + i)[first_b + j] = totals[i][j];
        }
}

static RM_KERNEL(void, multiply_band, (context, band), void *context, int band)
{
    const product *p = context;
    int end = p->lower_result ? MIN(p->b->rows, (band + 1) * BAND_ROWS) : p->b->rows;
    for (int j = 0; j < end; j += BLOCK_B)
        for (int i = band * BAND_ROWS; i < MIN(p->a->rows, (band + 1) * BAND_ROWS); i += BLOCK_A)
            multiply_block(p, i, j);
}

static rm_matrix multiplied(product p, rm_pool *pool)
{
    p.result = rm_matrix_new(p.a->rows, p.b->rows);
    rm_parallel_for(pool, (p.a->rows + BAND_ROWS - 1) / BAND_ROWS, multiply_band, &p);
    return p.result;
}

rm_matrix rm_matrix_products(const rm_matrix *a, const rm_matrix *b, rm_pool *pool)
{
    return multiplied((product){.a = a, .b = b}, pool);
}

rm_matrix rm_matrix_triangular_products(const rm_matrix *a, const rm_matrix *lower, rm_pool *pool)
{
    return multiplied((product){a, lower, .lower_b = true}, pool);
}

rm_matrix rm_matrix_lower_gram(const rm_matrix *a, rm_pool *pool)
{
    return multiplied((product){a, a, .lower_result = true}, pool);
}

/* The first `count` unknowns of L x = b, in place. */
static void substitute(const rm_matrix *factor, float *b, int count)
{
    for (int i = 0; i < count; i++)
        b[i] = (b[i] - rm_floats_dot(rm_matrix_row(factor, i), b, i)) / rm_matrix_row(factor, i)[i];
}

void rm_matrix_cholesky(rm_matrix *matrix, float ridge)
{
    for (int i = 0; i < matrix->rows; i++) {
        float *row = rm_matrix_row(matrix, i);
        substitute(matrix, row, i);
        row[i] = sqrtf(ridge + fmaxf(0, row[i] - rm_floats_dot(row, row, i))); /* below 0 only by rounding */
        memset(row + i + 1, 0, (size_t)(matrix->columns - i - 1) * sizeof(float));
    }
}

void rm_matrix_solve_lower(const rm_matrix *factor, rm_matrix *rows)
{
    for (int row = 0; row < rows->rows; row++)
        substitute(factor, rm_matrix_row(rows, row), factor->rows);
}

void rm_matrix_solve_upper(const rm_matrix *factor, rm_matrix *rows)
{
    for (int row = 0; row < rows->rows; row++) {
        float *b = rm_matrix_row(rows, row);
        for (int i = factor->rows - 1; i >= 0; i--) {
            const float *line = rm_matrix_row(factor, i);
            float x = b[i] /= line[i];
            for (int k = 0; k < i; k++)
                b[k] -= x * line[k];
        }
    }
}
