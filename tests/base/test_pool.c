#include "base/pool.h"
#include "support/check.h"

enum { SIDE = 40 };

typedef struct {
    rm_pool *pool;
    int visits[SIDE][SIDE];
} grid;

static void visit_cell(void *row, int column)
{
    ((int *)row)[column]++;
}

static void visit_row(void *context, int row)
{
    grid *g = context;
    rm_parallel_for(g->pool, SIDE, visit_cell, g->visits[row]);
}

static void visit_grid(void *context, int unused)
{
    (void)unused;
    rm_parallel_for(((grid *)context)->pool, SIDE, visit_row, context);
}

static void nested_work_runs_each_index_once(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 5; threads++) {
        grid beside = {.pool = rm_pool_new(threads)}, here = {.pool = beside.pool};
        assert_int_equal(rm_pool_threads(here.pool), threads);
        rm_task *task = rm_task_start(here.pool, visit_grid, &beside);
        visit_grid(&here, 0);
        rm_task_finish(task);
        for (int i = 0; i < SIDE * SIDE; i++) {
            assert_int_equal(here.visits[i / SIDE][i % SIDE], 1);
            assert_int_equal(beside.visits[i / SIDE][i % SIDE], 1);
        }
        rm_pool_free(here.pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nested_work_runs_each_index_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
