/* Dense algebra on a handful of unknowns, where a call into LAPACK costs more than the sums.
 * Matrices are n x n, row by row. */
#pragma once

#include <stdbool.h>

/* Adds the equation row . x = value to the normal equations a x = b. Fills only a's lower triangle. */
static inline void rm_add_equation(double *a, double *b, int n, const double *row, double value, double weight)
{
    for (int i = 0; i < n; i++) {
        double weighted = weight * row[i];
        b[i] += weighted * value;
        for (int j = 0; j <= i; j++)
            a[i * n + j] += weighted * row[j];
    }
}

/* Replaces a's lower triangle with its Cholesky factor. False unless `a` is positive definite. */
bool rm_cholesky(double *a, int n);

/* Replaces b with the solution, given the factor. */
void rm_cholesky_solve(const double *factor, double *b, int n);

/* Both of the above. */
bool rm_solve(double *a, double *b, int n);

/* Eigenvalues in rising order, and their unit eigenvectors as rows. Reads all of `a` and destroys it. */
void rm_symmetric_eigen(double *a, int n, double *values, double *vectors);
