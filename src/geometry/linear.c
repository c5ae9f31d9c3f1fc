#include "geometry/linear.h"

#include <math.h>

/* Turns two rows (step 1) or columns (step n) in their own plane. */
static void turn(double *p, double *q, int n, int step, double cosine, double sine)
{
    for (int k = 0; k < n * step; k += step) {
        double first = p[k];
        p[k] = cosine * first - sine * q[k];
        q[k] = sine * first + cosine * q[k];
    }
}

/* One of Jacobi's sweeps. False once nothing is left off the diagonal. */
static bool sweep(double *a, int n, double *vectors)
{
    bool changed = false;
    for (int p = 0; p < n; p++) {
        for (int q = p + 1; q < n; q++) {
            double off = a[p * n + q], pp = a[p * n + p], qq = a[q * n + q];
            if (!(fabs(off) > 1e-15 * (fabs(pp) + fabs(qq))))
                continue;
            double angle = 0.5 * atan(2 * off / (qq - pp)), cosine = cos(angle), sine = sin(angle);
            turn(&a[p * n], &a[q * n], n, 1, cosine, sine);
            turn(&a[p], &a[q], n, n, cosine, sine);
            turn(&vectors[p * n], &vectors[q * n], n, 1, cosine, sine);
            changed = true;
        }
    }
    return changed;
}

void rm_symmetric_eigen(double *a, int n, double *values, double *vectors)
{
    for (int i = 0; i < n * n; i++)
        vectors[i] = i % (n + 1) == 0;
    for (int round = 0; round < 30 && sweep(a, n, vectors); round++)
        continue;
    for (int i = 0; i < n; i++) {
        values[i] = a[i * n + i];
        for (int j = i; j > 0 && values[j] < values[j - 1]; j--) {
            turn(&values[j - 1], &values[j], 1, 1, 0, 1);
            values[j - 1] = -values[j - 1];
            turn(&vectors[(j - 1) * n], &vectors[j * n], n, 1, 0, 1);
        }
    }
}
