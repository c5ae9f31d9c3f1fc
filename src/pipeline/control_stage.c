#include "pipeline/control_stage.h"

#include "base/json.h"
#include "control/solution.h"
#include "pipeline/reconstruction.h"
#include "sfm/map_file.h"
#include "sfm/scale.h"

/* Only the tilt that heights give depends on a length or altitude. Without heights, another one must not cost the
 * surface. */
static void take_given_scale(const rm_run *run, const rm_map *map, const rm_footage_info *footage,
                             rm_control_inputs *inputs)
{
    bool heights = inputs->control->depth_log->len > 0;
    RM_EACH (const rm_control_point, point, inputs->control->points)
        heights |= !isnan(point->at.z);
    reefmap_scale given = run->options.scale;
    given.distance = NAN; /* its points are in other units */
    rm_scale_result scale;
    g_autofree rm_drift *none = g_new0(rm_drift, 1);
    if (heights && rm_scale_find(map, none, footage, &given, &scale, &(rm_job){0}, &(reefmap_error){0}) &&
        scale.known) {
        inputs->scale = scale.factor;
        inputs->scale_sigma = fmax(scale.measurement, 1e-6);
    }
}

/* Ties, levelling and the adjustment move the reef, and the drift's nodes go with their frames. */
static bool carry_drift(const rm_stages *stages, const rm_map *before, const rm_map *after, reefmap_error *error)
{
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    if (!rm_saved_drift(stages, drift, error))
        return false;
    RM_EACH_OF (rm_drift_node, node, drift->nodes, drift->count) {
        const rm_pose *now = &rm_map_frame_at(after, node->frame)->cam_from_world;
        node->camera = rm_pose_centre(now);
        node->place = rm_pose_apply_inverse(
            now, rm_pose_apply(&rm_map_frame_at(before, node->frame)->cam_from_world, node->place));
    }
    g_autoptr(json_t) json = rm_drift_to_json(drift);
    return rm_json_write(rm_stage_file(stages, RM_STAGE_CONTROL, RM_DRIFT_FILE), json, error);
}

/* In silence: the results fit the control again, and make the notes. */
static bool solve(rm_run *run, const rm_field_data *field, const rm_map *joined, rm_control_inputs inputs,
                  reefmap_error *error)
{
    const rm_stages *stages = &run->stages;
    g_autoptr(rm_sightings) sightings =
        rm_sightings_load(rm_stage_file(stages, RM_STAGE_PATH, RM_SIGHTINGS_FILE), error);
    if (!sightings)
        return false;
    g_autoptr(rm_map) map = rm_map_copy(joined);
    inputs.sightings = sightings;
    json_t *control = rm_control_solve(map, &inputs, &(rm_job){.pool = run->session.job.pool});
    json_object_update_new(rm_stage_facts(stages, RM_STAGE_CONTROL),
                           json_pack("{so,so,so,so}", "control", control, "files", rm_field_checksum(field),
                                     "gpx_start", rm_json_text(run->options.gpx_start), "depth_offset",
                                     rm_json_text(run->options.depth_offset)));
    return rm_field_save(field, rm_stage_file(stages, RM_STAGE_CONTROL, NULL), error) &&
           carry_drift(stages, joined, map, error) &&
           rm_map_save(map, rm_stage_file(stages, RM_STAGE_CONTROL, RM_MAP_FILE), run->session.job.pool, error);
}

rm_map *rm_control_stage(rm_run *run, const rm_field_data *field, const rm_map *joined, reefmap_error *error)
{
    rm_footage_info footage = rm_saved_footage_info(&run->stages);
    rm_control_inputs inputs = {field->control, .filmed = {footage.full_width, footage.full_height}};
    take_given_scale(run, joined, &footage, &inputs);
    json_t *key = json_pack("[off]", rm_field_checksum(field), inputs.scale, inputs.scale_sigma);
    if (rm_stage_due(&run->stages, RM_STAGE_CONTROL, key, RM_WORK_CONTROL) &&
        !rm_stage_finish(&run->stages, RM_STAGE_CONTROL, solve(run, field, joined, inputs, error), error))
        return NULL;
    return rm_map_load(rm_stage_file(&run->stages, RM_STAGE_CONTROL, RM_MAP_FILE), run->session.job.pool, error);
}
