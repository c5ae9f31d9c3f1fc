#include "mvs/depth_maps.h"

#include "base/channel.h"
#include "mvs/depth_file.h"
#include "mvs/plane_sweep.h"
#include "mvs/view_pictures.h"

enum { VIEWS_PER_THREAD = 8, MAX_THREADS = 32 };

typedef struct {
    rm_depth_map views[VIEWS_PER_THREAD * MAX_THREADS]; /* left empty where a picture is missing */
    const rm_stereo_plan *plans;
    int count;
} batch;

typedef struct {
    const rm_map *map;
    const rm_view_pictures *pictures;
    rm_output *output;
    batch *measuring, *writing; /* one batch is written while the next is measured */
    rm_channel *spare;          /* rm_stereo_memory that no thread is using */
    reefmap_error error;
} stereo_job;

static rm_depth_map measure_view(const stereo_job *b, const rm_stereo_plan *plan, rm_stereo_memory *memory)
{
    rm_frame frames[RM_MAX_SOURCES + 1];
    return rm_view_pictures_of(b->pictures, plan, frames) ? rm_plane_sweep_stereo(b->map, plan, frames, memory)
                                                          : (rm_depth_map){0};
}

static void write_views(stereo_job *b)
{
    batch *done = b->writing;
    for (int i = 0; i < done->count; i++) {
        if (done->views[i].depth)
            rm_depth_file_add(b->output, &done->views[i]);
        else
            rm_fail(&b->error, REEFMAP_FAILED,
                    "The saved pictures around frame %d are missing or of another size: map the dive again",
                    rm_map_frame_at(b->map, done->plans[i].frame)->index);
        rm_depth_map_clear(&done->views[i]);
    }
    done->count = 0;
}

static void measure_or_write(void *context, int i)
{
    stereo_job *b = context;
    if (i == b->measuring->count) { /* last, to fill the time in which the others finish */
        write_views(b);
        return;
    }
    rm_stereo_memory *memory = rm_channel_take(b->spare, 0);
    memory = memory ? memory : g_new0(rm_stereo_memory, 1);
    b->measuring->views[i] = measure_view(b, &b->measuring->plans[i], memory);
    rm_channel_put(b->spare, memory);
}

static void free_memory(void *memory)
{
    rm_stereo_memory_clear(memory);
    g_free(memory);
}

bool rm_depth_maps_measure(const rm_map *map, const rm_keyframe_store *pictures, const char *path, const rm_job *job,
                           reefmap_error *error)
{
    g_auto(rm_output) out = {0};
    if (!rm_array_file_create(&out, path, error))
        return false;
    g_autoptr(rm_view_pictures) held = rm_view_pictures_new(map, pictures);
    map = rm_view_pictures_map(held);
    g_autoptr(GArray) plans = rm_stereo_select_views(map);
    int size = VIEWS_PER_THREAD * MIN(rm_pool_threads(job->pool), MAX_THREADS), total = (int)plans->len;
    batch batches[2] = {0};
    stereo_job b = {map, held, &out, &batches[0], &batches[1], .spare = rm_channel_new(free_memory)};
    bool going = true;
    for (int done = 0; going && done < total; done += size) {
        b.measuring->plans = &g_array_index(plans, rm_stereo_plan, done);
        b.measuring->count = MIN(total - done, size);
        rm_view_pictures_hold(held, b.measuring->plans, b.measuring->count, job->pool);
        rm_parallel_for(job->pool, b.measuring->count + 1, measure_or_write, &b);
        batch *written = b.writing;
        b.writing = b.measuring;
        b.measuring = written;
        going = !b.error.status && rm_job_progress(job, "depth", (double)(done + b.writing->count) / total, error);
    }
    write_views(&b);
    rm_channel_free(b.spare);
    return rm_first_error(&b.error, 1, error) && going && rm_output_commit(&out, error);
}
