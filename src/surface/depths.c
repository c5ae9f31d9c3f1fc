#include "surface/depths.h"

#include "base/file.h"
#include "surface/depth_file.h"
#include "surface/stereo.h"

/* Each lane takes views from the batch until none is left, and keeps its memory from batch to batch. */
enum { VIEWS_A_LANE = 6, MOST_LANES = 16 };

typedef struct {
    const rm_map *map;
    const rm_store *pictures;
    const rm_plan *plans;
    int count, next;
    rm_depth_view views[VIEWS_A_LANE * MOST_LANES]; /* left empty where a picture is missing */
    rm_stereo_memory memory[MOST_LANES];
} batch;

static rm_depth_view measure_view(const batch *b, const rm_plan *plan, rm_stereo_memory *memory)
{
    rm_frame frames[RM_MOST_SOURCES + 1] = {0};
    bool whole = true;
    for (int i = 0; i <= plan->source_count && whole; i++) {
        int index = rm_map_frame_at(b->map, i ? plan->sources[i - 1] : plan->frame)->index;
        whole = rm_store_get(b->pictures, index, &frames[i]) && frames[i].luma.width == b->map->lens.width &&
                frames[i].luma.height == b->map->lens.height;
    }
    rm_depth_view view = whole ? rm_stereo(b->map, plan, frames, memory) : (rm_depth_view){0};
    for (int i = 0; i <= plan->source_count; i++)
        rm_frame_clear(&frames[i]);
    return view;
}

static void run_lane(void *context, int lane)
{
    batch *b = context;
    for (int i; (i = g_atomic_int_add(&b->next, 1)) < b->count;)
        b->views[i] = measure_view(b, &b->plans[i], &b->memory[lane]);
}

static bool write_batch(batch *b, FILE *stream, reefmap_error *error)
{
    bool whole = true;
    for (int i = 0; i < b->count; i++) {
        if (b->views[i].depth)
            rm_depth_file_add(stream, &b->views[i]);
        else
            whole = rm_fail(error, REEFMAP_FAILED,
                            "The saved pictures around frame %d are missing or of another size: map the dive again",
                            rm_map_frame_at(b->map, b->plans[i].frame)->index);
        rm_depth_view_clear(&b->views[i]);
    }
    return whole;
}

bool rm_depths_measure(const rm_map *map, const rm_store *pictures, const char *path, const rm_job *job,
                       reefmap_error *error)
{
    g_auto(rm_output) out = {0};
    if (!rm_output_open(&out, path, error))
        return false;
    rm_depth_file_begin(out.stream);
    g_autoptr(GArray) plans = rm_plan_views(map);
    int lanes = MIN(rm_pool_threads(job->pool), MOST_LANES), total = (int)plans->len;
    batch b = {.map = map, .pictures = pictures};
    bool going = true;
    for (int done = 0; going && done < total; done += b.count) {
        b.plans = &g_array_index(plans, rm_plan, done);
        b.count = MIN(total - done, lanes * VIEWS_A_LANE);
        b.next = 0;
        rm_parallel_for(job->pool, lanes, run_lane, &b);
        going = write_batch(&b, out.stream, error) &&
                rm_job_progress(job, "depth", (double)(done + b.count) / total, error);
    }
    for (int lane = 0; lane < lanes; lane++)
        rm_stereo_memory_clear(&b.memory[lane]);
    return going && rm_output_commit(&out, error);
}
