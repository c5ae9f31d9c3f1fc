/* Algebra on matrices of floats with thousands of rows, stored row by row. */
#pragma once

#include <glib.h>

#include "base/pool.h"

typedef struct {
    int rows, columns;
    float *values;
} rm_matrix;

rm_matrix rm_matrix_new(int rows, int columns); /* of zeros */
void rm_matrix_clear(rm_matrix *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_matrix, rm_matrix_clear)

static inline float *rm_matrix_row(const rm_matrix *matrix, int row)
{
    return matrix->values + (size_t)row * (size_t)matrix->columns;
}

/* Some rows, borrowed. */
static inline rm_matrix rm_matrix_rows(const rm_matrix *matrix, int first, int count)
{
    return (rm_matrix){count, matrix->columns, rm_matrix_row(matrix, first)};
}

float rm_floats_dot(const float *a, const float *b, int count);
rm_matrix rm_matrix_transposed(const rm_matrix *matrix);

/* a b^T: the dot product of each row of a with each row of b. */
rm_matrix rm_matrix_products(const rm_matrix *a, const rm_matrix *b, rm_pool *pool);

/* The same in half the time, for a lower triangular b. */
rm_matrix rm_matrix_triangular_products(const rm_matrix *a, const rm_matrix *lower, rm_pool *pool);

/* a a^T, of which only the lower triangle holds. */
rm_matrix rm_matrix_lower_gram(const rm_matrix *a, rm_pool *pool);

/* Cholesky: replaces a symmetric matrix with the lower triangular L for which L L^T = matrix + ridge I. The ridge must
 * be positive and the matrix positive semi-definite. */
void rm_matrix_cholesky(rm_matrix *matrix, float ridge);

/* Replaces each row b with L^-1 b, or with L^-T b. */
void rm_matrix_solve_lower(const rm_matrix *factor, rm_matrix *rows);
void rm_matrix_solve_upper(const rm_matrix *factor, rm_matrix *rows);
