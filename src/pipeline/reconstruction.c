#include "pipeline/reconstruction.h"

#include "semantics/label_errors.h"
#include "sfm/map_file.h"

rm_footage_info rm_saved_footage_info(const rm_stages *stages)
{
    rm_footage_info info = {0};
    int stills = 0;
    json_unpack(json_object_get(rm_stage_facts(stages, RM_STAGE_PATH), "footage"), "{sb,si,si,si,si,si,sF,si,si}",
                "stills", &stills, "width", &info.full_width, "height", &info.full_height, "working_width", &info.width,
                "working_height", &info.height, "frames", &info.frame_count, "duration", &info.duration, "first_frame",
                &info.first, "last_frame", &info.end);
    info.stills = stills;
    info.end++;
    return info;
}

bool rm_saved_drift(const rm_stages *stages, rm_drift *drift, reefmap_error *error)
{
    g_autoptr(json_t) json = NULL;
    for (int stage = RM_STAGES - 1; stage >= 0 && !json; stage--) {
        const char *path = rm_stage_file(stages, (rm_stage)stage, RM_DRIFT_FILE);
        if (stages->records[stage] && g_file_test(path, G_FILE_TEST_EXISTS) && !(json = rm_json_read(path, error)))
            return false;
    }
    rm_drift_from_json(json, drift);
    return true;
}

const json_t *rm_saved_labels(const rm_stages *stages)
{
    return rm_json_at(rm_stage_facts(stages, RM_STAGE_LABELS), "labels");
}

static bool load_labels(rm_reconstruction *reef, reefmap_error *error)
{
    const char *classes = rm_stage_file(reef->stages, RM_STAGE_LABELS, RM_CLASSES_FILE);
    const char *boxes = rm_stage_file(reef->stages, RM_STAGE_LABELS, RM_BOXES_FILE);
    if (!reef->stages->records[RM_STAGE_LABELS]) {
        reef->classes = g_new0(rm_classes, 1);
        return true;
    }
    if (g_file_test(boxes, G_FILE_TEST_EXISTS)) {
        reef->boxes = rm_boxes_read(boxes, classes, error);
        reef->classes = reef->boxes ? g_memdup2(reef->boxes->classes, sizeof(rm_classes)) : NULL;
    } else {
        reef->labels = rm_label_cache_load(rm_stage_file(reef->stages, RM_STAGE_LABELS, RM_LABELS_FILE), error);
        reef->classes = reef->labels ? rm_classes_open(classes, error) : NULL;
    }
    return reef->classes &&
           rm_label_errors_load_saved(reef->classes, rm_stage_file(reef->stages, RM_STAGE_LABELS, NULL),
                                      rm_saved_labels(reef->stages), error);
}

static bool load_control(rm_reconstruction *reef, reefmap_error *error)
{
    const json_t *facts = rm_stage_facts(reef->stages, RM_STAGE_CONTROL);
    rm_field_clocks clocks = {rm_json_text_at(facts, "gpx_start"), rm_json_text_at(facts, "depth_offset")};
    reef->sightings = rm_sightings_load(rm_stage_file(reef->stages, RM_STAGE_PATH, RM_SIGHTINGS_FILE), error);
    return reef->sightings &&
           rm_field_load(&reef->field, rm_stage_file(reef->stages, RM_STAGE_CONTROL, NULL), clocks, error);
}

rm_stage rm_last_map_stage(const rm_stages *stages)
{
    if (stages->records[RM_STAGE_CONTROL])
        return RM_STAGE_CONTROL;
    return stages->records[RM_STAGE_JOINS] ? RM_STAGE_JOINS : RM_STAGE_PATH;
}

const json_t *rm_reconstruction_imported(const rm_reconstruction *reef, int part)
{
    return json_array_get(rm_json_at(rm_stage_facts(reef->stages, RM_STAGE_PATH), "imported.parts"), (size_t)part);
}

bool rm_reconstruction_load(rm_reconstruction *reef, const rm_stages *stages, rm_pool *pool, reefmap_error *error)
{
    rm_stage last_map = rm_last_map_stage(stages);
    *reef = (rm_reconstruction){stages, pool, .footage = rm_saved_footage_info(stages)};
    reef->keyframes = rm_keyframe_store_open(rm_stage_file(stages, RM_STAGE_PATH, RM_KEYFRAMES_FILE), error);
    reef->map = reef->keyframes ? rm_map_load(rm_stage_file(stages, last_map, RM_MAP_FILE), pool, error) : NULL;
    return reef->map && rm_saved_drift(stages, &reef->drift, error) && load_labels(reef, error) &&
           load_control(reef, error);
}

void rm_reconstruction_clear(rm_reconstruction *reef)
{
    rm_keyframe_store_free(reef->keyframes);
    rm_map_free(reef->map);
    g_free(reef->classes);
    rm_label_cache_free(reef->labels);
    rm_boxes_free(reef->boxes);
    rm_sightings_free(reef->sightings);
    rm_field_clear(&reef->field);
}

rm_surface *rm_reconstruction_surface(const rm_reconstruction *reef, int part, reefmap_error *error)
{
    rm_stage stage = reef->labels ? RM_STAGE_LABELS : RM_STAGE_SURFACE;
    return rm_surface_load(rm_stage_part_file(reef->stages, stage, part), reef->pool, error);
}
