/* Worker threads. Results stay independent of their number as long as each index writes only its own
 * output, the indices do not depend on the thread count, and partial sums are merged in index order. */
#pragma once

typedef struct rm_pool rm_pool;
typedef struct rm_task rm_task;
typedef void rm_work(void *context, int index);

/* `threads` counts the caller. Everywhere, a NULL pool runs the work on the calling thread. */
rm_pool *rm_pool_new(int threads);
void rm_pool_free(rm_pool *pool);
int rm_pool_threads(const rm_pool *pool);

/* Runs work(context, 0 .. count-1) and returns when all are done. Work may itself use the pool. */
void rm_parallel_for(rm_pool *pool, int count, rm_work *work, void *context);

/* Runs work(context, 0) beside the caller, at the latest during rm_task_finish, which frees the task.
 * Finishing NULL does nothing. */
rm_task *rm_task_start(rm_pool *pool, rm_work *work, void *context);
void rm_task_finish(rm_task *task);
