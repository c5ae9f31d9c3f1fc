#include "base/quantile.h"

#include <math.h>

float rm_quantile(float *values, size_t count, double share)
{
    if (!count)
        return NAN;
    ptrdiff_t rank = lround(share * (double)(count - 1)), low = 0, high = (ptrdiff_t)count - 1;
    while (low < high) {
        float pivot = values[rank];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                float swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        if (j < rank)
            low = i;
        if (rank < i)
            high = j;
    }
    return values[rank];
}
