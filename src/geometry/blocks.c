#include "geometry/blocks.h"

#include <cholmod.h>
#include <glib.h>
#include <string.h>

struct rm_blocks {
    int side, rows;
    const int *starts;
    cholmod_common common;
    cholmod_sparse *matrix;
    cholmod_factor *factor;
};

rm_blocks *rm_blocks_new_sized(int side, int rows, const int *starts, const int *columns)
{
    rm_blocks *blocks = g_new0(rm_blocks, 1);
    blocks->side = side;
    blocks->rows = rows;
    blocks->starts = starts;
    cholmod_common *common = &blocks->common;
    cholmod_start(common);
    common->print = 0;
    /* The supernodal method would go through BLAS, whose threads are not ours and change the rounding. */
    common->supernodal = CHOLMOD_SIMPLICIAL;
    common->final_ll = true;
    common->nmethods = 1;
    common->method[0].ordering = CHOLMOD_AMD;
    size_t size = (size_t)rows * side;
    blocks->matrix =
        cholmod_allocate_sparse(size, size, (size_t)starts[rows] * side * side, true, true, -1, CHOLMOD_REAL, common);
    if (!blocks->matrix)
        return blocks;
    /* Our rows above the diagonal are CHOLMOD's columns below it. */
    int *first = blocks->matrix->p, *index = blocks->matrix->i, count = 0;
    for (int line = 0; line < rows * side; line++) {
        first[line] = count;
        for (int k = starts[line / side]; k < starts[line / side + 1]; k++)
            for (int c = 0; c < side; c++)
                index[count++] = columns[k] * side + c;
    }
    first[size] = count;
    blocks->factor = cholmod_analyze(blocks->matrix, common);
    return blocks;
}

void rm_blocks_free(rm_blocks *blocks)
{
    cholmod_free_factor(&blocks->factor, &blocks->common);
    cholmod_free_sparse(&blocks->matrix, &blocks->common);
    cholmod_finish(&blocks->common);
    g_free(blocks);
}

bool rm_blocks_solve(rm_blocks *blocks, const double *values, double *b)
{
    if (!blocks->factor)
        return false;
    const int side = blocks->side;
    double *to = blocks->matrix->x;
    for (int line = 0; line < blocks->rows * side; line++)
        for (int k = blocks->starts[line / side]; k < blocks->starts[line / side + 1]; k++, to += side)
            memcpy(to, values + (size_t)k * side * side + line % side * side, side * sizeof *to);
    size_t size = blocks->matrix->nrow;
    if (!cholmod_factorize(blocks->matrix, blocks->factor, &blocks->common) || blocks->factor->minor < size)
        return false;
    cholmod_dense right = {.nrow = size, .ncol = 1, .nzmax = size, .d = size, .x = b, .xtype = CHOLMOD_REAL};
    cholmod_dense *solution = cholmod_solve(CHOLMOD_A, blocks->factor, &right, &blocks->common);
    if (!solution)
        return false;
    memcpy(b, solution->x, size * sizeof *b);
    cholmod_free_dense(&solution, &blocks->common);
    return true;
}
