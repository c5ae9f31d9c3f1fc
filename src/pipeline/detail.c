#include "pipeline/detail.h"

#include "metrics/ecology.h"
#include "pipeline/keyframes.h"
#include "pipeline/options.h"
#include "pipeline/part.h"
#include "surface/fine/depths.h"
#include "surface/fine/fusion.h"
#include "system/files.h"

enum { MAX_SIDE = 4096 };               /* pixels */
static const double COLONY_MARGIN = 12; /* voxels */

static const char *tile_file(const rm_stages *stages, int tile)
{
    g_autofree char *name = g_strdup_printf("tile-%d.bin", tile);
    return rm_stage_file(stages, RM_STAGE_DETAIL, name);
}

int rm_detail_tile_count(const rm_stages *stages)
{
    json_int_t count = json_integer_value(json_object_get(rm_stage_facts(stages, RM_STAGE_DETAIL), "tiles"));
    return (int)CLAMP(count, 0, G_MAXINT);
}

rm_surface *rm_detail_tile(const rm_stages *stages, int tile, reefmap_error *error)
{
    return rm_surface_load(tile_file(stages, tile), NULL, error);
}

static bool save_tile(void *context, const rm_surface *tile, reefmap_error *error)
{
    const rm_stages *stages = context;
    int number = rm_detail_tile_count(stages);
    json_object_set_new(rm_stage_facts(stages, RM_STAGE_DETAIL), "tiles", json_integer(number + 1));
    return rm_surface_save(tile, tile_file(stages, number), error);
}

/* Appends the box of each colony that --colony names, in nominal units. */
static bool find_regions(rm_run *run, const rm_reconstruction *reef, const rm_scale_result *scale, GArray *regions,
                         reefmap_error *error)
{
    g_autoptr(GArray) ids = rm_options_colonies(&run->options);
    if (!ids->len)
        return true;
    g_auto(rm_part) part = {0};
    rm_scale_result own = rm_scale_of_part(scale, 0);
    if (!rm_part_load(&part, reef, 0, &own, &run->options, error))
        return false;
    g_autoptr(rm_ecology) ecology = rm_ecology_measure(part.surface, part.segmentation, part.map, reef->classes,
                                                       &part.options, &(rm_job){.pool = run->session.job.pool}, error);
    if (!ecology)
        return false;
    const rm_surface *surface = ecology->surface;
    RM_EACH (const int, id, ids) {
        if (*id > ecology->colony_count)
            return rm_fail(error, REEFMAP_BAD_INPUT,
                           "--colony names %d, but the survey lists %d colonies. Take the id from colonies.csv.", *id,
                           ecology->colony_count);
        rm_bounds box = RM_NO_BOUNDS;
        for (int i = 0; i < surface->count; i++)
            if (surface->colony[i] == (uint32_t)*id)
                rm_bounds_add(&box, rm_vec_point(rm_scale(rm_point_vec(surface->position[i]), 1 / own.factor)));
        box = rm_bounds_grown(box, COLONY_MARGIN * RM_VOXEL_SIZE);
        g_array_append_val(regions, box);
    }
    return true;
}

/* In whole voxels, so that another scale gives the same. */
static json_t *key_of(const GArray *regions)
{
    json_t *key = json_array();
    RM_EACH (const rm_bounds, box, regions)
        RM_EACH_OF (const rm_vec3, corner, ((const rm_vec3[]){box->low, box->high}), 2)
            json_array_append_new(key, json_pack("[fff]", floor(corner->x / RM_VOXEL_SIZE),
                                                 floor(corner->y / RM_VOXEL_SIZE), floor(corner->z / RM_VOXEL_SIZE)));
    return key;
}

static bool refine(rm_run *run, const rm_reconstruction *reef, const GArray *regions, reefmap_error *error)
{
    const rm_job *job = &run->session.job;
    g_autoptr(rm_surface) surface = rm_reconstruction_surface(reef, 0, error);
    const rm_footage_info *filmed = &reef->footage;
    double shrink = fmin((double)MAX_SIDE / MAX(filmed->full_width, filmed->full_height), 1);
    rm_pictures pictures = {reef->map, surface ? rm_run_keyframes(run, error) : NULL,
                            .width = (int)lround(shrink * filmed->full_width),
                            .height = (int)lround(shrink * filmed->full_height)};
    if (!pictures.store || (pictures.width > filmed->width && !(pictures.footage = rm_run_footage(run, error))))
        return false;
    g_auto(rm_fine_plan) plan = rm_fine_plan_new(surface, reef->map, regions, pictures.width, job->pool);
    const char *prepared = rm_stage_file(&run->stages, RM_STAGE_DETAIL, RM_KEYFRAMES_FILE);
    const char *measured = rm_stage_file(&run->stages, RM_STAGE_DETAIL, RM_DEPTHS_FILE);
    rm_session_step(&run->session, 0.15 * RM_WORK_DETAIL);
    if (!rm_fine_pictures_prepare(&plan, &pictures, prepared, job, error))
        return false;
    rm_session_step(&run->session, 0.5 * RM_WORK_DETAIL);
    g_autoptr(rm_depth_maps) depths = rm_fine_depths_measure(surface, reef->map, &plan, prepared, measured, job, error)
                                          ? rm_depth_maps_open(measured, error)
                                          : NULL;
    rm_remove(prepared);
    rm_remove(measured);
    rm_session_step(&run->session, 0.35 * RM_WORK_DETAIL);
    if (!depths || !rm_fine_fuse(reef->map, depths, plan.voxel_size, save_tile, &run->stages, job, error))
        return false;
    if (!rm_detail_tile_count(&run->stages))
        rm_job_note(job, "no_fine_detail",
                    "No fine detail could be made: too few frames show the same reef. Film closer and more slowly.");
    return true;
}

bool rm_detail_stage(rm_run *run, const rm_reconstruction *reef, const rm_scale_result *scale, reefmap_error *error)
{
    if (!rm_options_fine(&run->options))
        return true;
    g_autoptr(GArray) regions = RM_ARRAY_OF(rm_bounds);
    if (!find_regions(run, reef, scale, regions, error))
        return false;
    if (rm_stage_due(&run->stages, RM_STAGE_DETAIL, key_of(regions), 0))
        return rm_stage_finish(&run->stages, RM_STAGE_DETAIL, refine(run, reef, regions, error), error);
    rm_session_skip(&run->session, RM_WORK_DETAIL);
    return true;
}
