#include "pipeline/stages.h"

#include "base/csv.h"
#include "base/file.h"
#include "camera/lens_file.h"
#include "colonies/segment/segment_steep.h"
#include "loop/loop_closure.h"
#include "metrics/transect.h"
#include "pipeline/control_stage.h"
#include "pipeline/fingerprint.h"
#include "pipeline/keyframes.h"
#include "pipeline/options.h"
#include "pipeline/summary.h"
#include "pipeline/tracking.h"
#include "semantics/label_errors.h"
#include "sfm/drift_cut.h"
#include "sfm/drift_evidence.h"
#include "sfm/global_ba.h"
#include "sfm/map_file.h"
#include "surface/detections.h"
#include "surface/fill_holes.h"
#include "surface/label_fusion.h"
#include "surface/tsdf_fusion.h"

static const char *file_of(const rm_run *run, rm_stage stage, const char *name)
{
    return rm_stage_file(&run->stages, stage, name);
}

static void add_fact(const rm_run *run, rm_stage stage, const char *name, json_t *value)
{
    json_object_set_new(rm_stage_facts(&run->stages, stage), name, value);
}

static bool save_drift(const rm_run *run, rm_stage stage, const rm_drift *drift, reefmap_error *error)
{
    g_autoptr(json_t) json = rm_drift_to_json(drift);
    return rm_json_write(file_of(run, stage, RM_DRIFT_FILE), json, error);
}

/* For a map that no loop will correct any further. */
static bool cut_by_drift(const rm_run *run, rm_stage stage, rm_map *map, const rm_map *open, reefmap_error *error)
{
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    rm_map_cut_by_drift(map, open, &run->session.job, drift);
    return save_drift(run, stage, drift, error);
}

/* ---- path: the footage becomes a map and its keyframes' pictures ---- */

static bool track(rm_run *run, const rm_inputs *inputs, reefmap_error *error)
{
    const reefmap_options *options = &run->options;
    rm_footage *footage = rm_run_footage(run, error);
    if (!footage)
        return false;
    const rm_footage_info *info = rm_footage_about(footage);
    rm_lens lens = inputs->lens;
    if ((options->camera && !rm_lens_fit_frames(options->camera, info->width, info->height, &lens, error)) ||
        !rm_inputs_fit_footage(inputs, options, info, error))
        return false;
    add_fact(run, RM_STAGE_PATH, "footage", rm_summary_of_footage(info));
    rm_tracker_options tracker = {.method = options->tracker,
                                  .lens = options->camera ? &lens : NULL,
                                  .model = options->tracker_model,
                                  .photometric = options->photometric};
    rm_keyframe_store *keyframes = rm_run_keyframes_create(run, footage, error);
    if (!keyframes)
        return false;
    g_autoptr(rm_sightings) sightings = rm_sightings_new();
    rm_sightings_watch(sightings, footage);
    g_autoptr(rm_map) map = rm_track_footage(footage, tracker, keyframes, &run->session.job, error);
    return rm_sightings_finish(sightings, footage, map, &run->session.job, error) &&
           rm_sightings_save(sightings, file_of(run, RM_STAGE_PATH, RM_SIGHTINGS_FILE), error) &&
           rm_run_keyframes_commit(run, error) &&
           (rm_loop_closures_possible(map) || cut_by_drift(run, RM_STAGE_PATH, map, NULL, error)) &&
           rm_map_save(map, file_of(run, RM_STAGE_PATH, RM_MAP_FILE), run->session.job.pool, error);
}

static rm_map *path_stage(rm_run *run, const rm_inputs *inputs, reefmap_error *error)
{
    const reefmap_options *options = &run->options;
    g_autoptr(json_t) clips = json_array();
    json_t *files = rm_footage_digests(options->footage.paths, clips, error);
    if (!files)
        return NULL;
    json_t *key =
        json_pack("[oOboooo]", files, clips, options->footage.no_telemetry, rm_json_number(options->footage.from),
                  rm_json_number(options->footage.to), rm_json_text(options->tracker),
                  options->camera ? rm_lens_to_json(&inputs->lens) : json_null());
    rm_append_tracker_fingerprints(key, options);
    if (rm_stage_due(&run->stages, RM_STAGE_PATH, key, RM_WORK_PATH)) {
        bool tracked = track(run, inputs, error);
        if (!tracked)
            rm_run_keyframes_discard(run);
        if (!rm_stage_finish(&run->stages, RM_STAGE_PATH, tracked, error))
            return NULL;
    }
    return rm_map_load(file_of(run, RM_STAGE_PATH, RM_MAP_FILE), run->session.job.pool, error);
}

/* ---- depths: multi-view stereo in chosen keyframes ---- */

static bool measure_depths(rm_run *run, const rm_map *tracked, reefmap_error *error)
{
    const rm_keyframe_store *keyframes = rm_run_keyframes(run, error);
    return keyframes && rm_depth_maps_measure(tracked, keyframes, file_of(run, RM_STAGE_DEPTHS, RM_DEPTHS_FILE),
                                              &run->session.job, error);
}

static rm_depth_maps *depths_stage(rm_run *run, const rm_map *tracked, reefmap_error *error)
{
    if (rm_stage_due(&run->stages, RM_STAGE_DEPTHS, NULL, RM_WORK_DEPTHS) &&
        !rm_stage_finish(&run->stages, RM_STAGE_DEPTHS, measure_depths(run, tracked, error), error))
        return NULL;
    return rm_depth_maps_open(file_of(run, RM_STAGE_DEPTHS, RM_DEPTHS_FILE), error);
}

/* ---- joins: loop closure ---- */

static bool close_loops(rm_run *run, const rm_map *tracked, const rm_depth_maps *depths, reefmap_error *error)
{
    g_auto(rm_loop_closures) found = {0};
    g_autoptr(rm_map) joined = rm_map_copy(tracked);
    if (rm_loop_closures_possible(tracked)) {
        const rm_keyframe_store *keyframes = rm_run_keyframes(run, error);
        if (!keyframes || !rm_loop_closures_find(tracked, depths, keyframes, &found, &run->session.job, error))
            return false;
        if (found.constraints->len)
            rm_map_close_loops(joined, (const rm_loop_constraint *)found.constraints->data, (int)found.constraints->len,
                               run->session.job.pool);
        if (!cut_by_drift(run, RM_STAGE_JOINS, joined, tracked, error))
            return false;
    }
    add_fact(run, RM_STAGE_JOINS, "joins", rm_summary_of_joins(&found, joined));
    return rm_map_save(joined, file_of(run, RM_STAGE_JOINS, RM_MAP_FILE), run->session.job.pool, error);
}

static rm_map *joins_stage(rm_run *run, const rm_map *tracked, const rm_depth_maps *depths, reefmap_error *error)
{
    if (rm_stage_due(&run->stages, RM_STAGE_JOINS, NULL, RM_WORK_JOINS) &&
        !rm_stage_finish(&run->stages, RM_STAGE_JOINS, close_loops(run, tracked, depths, error), error))
        return NULL;
    return rm_map_load(file_of(run, RM_STAGE_JOINS, RM_MAP_FILE), run->session.job.pool, error);
}

/* ---- surface: TSDF fusion of each part ---- */

typedef struct {
    const rm_keyframe_store *keyframes;
    const char *path;
    rm_pool *pool;
    reefmap_error error;
} compressing;

static void compress_keyframes(void *context, int unused G_GNUC_UNUSED)
{
    compressing *c = context;
    rm_keyframe_store_compress(c->keyframes, c->path, c->pool, &c->error);
}

static bool fuse(rm_run *run, const rm_map *tracked, const rm_map *joined, reefmap_error *error)
{
    g_autoptr(rm_depth_maps) depths = rm_depth_maps_open(file_of(run, RM_STAGE_DEPTHS, RM_DEPTHS_FILE), error);
    const rm_keyframe_store *keyframes = depths ? rm_run_keyframes(run, error) : NULL;
    if (!keyframes)
        return false;
    rm_depth_maps_follow(depths, tracked, joined);
    compressing archived = {keyframes, file_of(run, RM_STAGE_SURFACE, RM_KEYFRAMES_FILE),
                            .pool = run->session.job.pool};
    for (int part = 0; part < joined->part_count; part++) {
        g_autoptr(rm_surface) surface = rm_tsdf_fuse(joined, part, depths, &run->session.job, error);
        if (surface && part == 0 && !surface->count)
            return rm_fail(error, REEFMAP_FAILED,
                           "The camera's path was found, but no surface: the reef was too far, too hazy or seen too "
                           "briefly. Film from 1 to 2 m above it. With --until path you get the path alone.");
        if (!surface)
            return false;
        /* Beside two steps that are mostly serial. */
        rm_task *beside = part == 0 ? rm_task_start(archived.pool, compress_keyframes, &archived) : NULL;
        bool saved = rm_surface_fill_holes(surface, joined, depths, keyframes, &run->session.job, error) &&
                     rm_surface_save_compact(surface, rm_stage_part_file(&run->stages, RM_STAGE_SURFACE, part),
                                             run->session.job.pool, error);
        rm_task_finish(beside);
        if (!saved || !rm_first_error(&archived.error, 1, error))
            return false;
    }
    return true;
}

static bool surface_stage(rm_run *run, const rm_map *tracked, const rm_map *joined, reefmap_error *error)
{
    return !rm_stage_due(&run->stages, RM_STAGE_SURFACE, NULL, RM_WORK_SURFACE) ||
           rm_stage_finish(&run->stages, RM_STAGE_SURFACE, fuse(run, tracked, joined, error), error);
}

/* ---- labels: a class table, with labelled surfaces or with boxes ---- */

static bool check_tape(const rm_run *run, const rm_surface *surface, const rm_classes *classes, const rm_map *map,
                       reefmap_error *error)
{
    g_auto(rm_transect) line = rm_transect_find(surface, classes, map, 0);
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    if (!line.taped || !rm_saved_drift(&run->stages, drift, error))
        return !line.taped;
    rm_drift_check_tape(drift, line.corners, line.count);
    return save_drift(run, RM_STAGE_LABELS, drift, error);
}

static bool label_surfaces(rm_run *run, rm_labeller *labeller, const rm_map *map, reefmap_error *error)
{
    const rm_labeller_info *info = rm_labeller_about(labeller);
    rm_footage_info filmed = rm_saved_footage_info(&run->stages);
    rm_pictures pictures = {.map = map, .store = rm_run_keyframes(run, error)};
    if (!pictures.store)
        return false;
    rm_labeller_picture_size(labeller, filmed.full_width, filmed.full_height, &pictures.width, &pictures.height);
    if (MIN(pictures.width, filmed.full_width) > filmed.width && !(pictures.footage = rm_run_footage(run, error)))
        return false;
    g_autoptr(rm_label_cache) labels = rm_label_cache_new();
    for (int part = 0; part < map->part_count; part++) {
        g_autoptr(rm_surface) surface =
            rm_surface_load(rm_stage_part_file(&run->stages, RM_STAGE_SURFACE, part), run->session.job.pool, error);
        if (!surface ||
            !rm_surface_fuse_labels(surface, &pictures, filmed.stills, labeller, labels, &run->session.job, error) ||
            (part == 0 && !check_tape(run, surface, info->classes, map, error)) ||
            !rm_surface_save_compact(surface, rm_stage_part_file(&run->stages, RM_STAGE_LABELS, part),
                                     run->session.job.pool, error))
            return false;
    }
    add_fact(run, RM_STAGE_LABELS, "labels",
             json_pack("{so,sb,si}", "name", rm_json_text(info->name), "fell_back", info->fell_back, "frames",
                       rm_label_cache_count(labels)));
    return rm_label_cache_save(labels, file_of(run, RM_STAGE_LABELS, RM_LABELS_FILE), error);
}

static bool detect_boxes(rm_run *run, const rm_labeller_info *info, const rm_map *map, reefmap_error *error)
{
    rm_pictures pictures = {.map = map, .store = rm_run_keyframes(run, error)};
    if (!pictures.store || !(pictures.footage = rm_run_footage(run, error)))
        return false;
    const rm_footage_info *filmed = rm_footage_about(pictures.footage);
    rm_detector_picture_size(info->detector, filmed->width, filmed->height, &pictures.width, &pictures.height);
    g_autoptr(GArray) boxes = RM_ARRAY_OF(rm_box);
    int frames = 0;
    for (int part = 0; part < map->part_count; part++) {
        g_autoptr(rm_surface) surface =
            rm_surface_load(rm_stage_part_file(&run->stages, RM_STAGE_SURFACE, part), run->session.job.pool, error);
        if (!surface || !rm_surface_detect(surface, info->detector, &pictures, filmed->full_width, filmed->full_height,
                                           boxes, &frames, &run->session.job, error))
            return false;
    }
    for (guint i = 0; i < boxes->len; i++) {
        const rm_class *kind = &info->classes->by_id[g_array_index(boxes, rm_box, i).class_id];
        if (kind->growth == RM_GROWTH_FORM_NONE)
            rm_job_note(&run->session.job, "class_not_counted",
                        "'%s' was detected but is not counted: the class table gives it no growth.", kind->name);
    }
    add_fact(run, RM_STAGE_LABELS, "labels",
             json_pack("{so,sb,si,sb}", "name", rm_json_text(info->name), "fell_back", false, "frames", frames,
                       "detector", true));
    return rm_boxes_write(file_of(run, RM_STAGE_LABELS, RM_BOXES_FILE), boxes, NULL, info->classes, error);
}

static bool copy_boxes(const rm_run *run, reefmap_error *error)
{
    size_t size = 0;
    g_autofree char *bytes = rm_read_file(run->options.boxes, RM_CSV_MAX_BYTES, &size, error);
    add_fact(run, RM_STAGE_LABELS, "labels", json_pack("{ss,sb}", "name", "boxes", "fell_back", false));
    return bytes && rm_write_file(file_of(run, RM_STAGE_LABELS, RM_BOXES_FILE), bytes, size, error);
}

static double labelling_work(const rm_inputs *inputs)
{
    if (!inputs->labeller)
        return 0;
    return rm_labeller_is_slow(rm_labeller_about(inputs->labeller)) ? RM_WORK_LARGE_MODEL : RM_WORK_LABELS;
}

static bool labels_stage(rm_run *run, const rm_inputs *inputs, const rm_map *map, reefmap_error *error)
{
    if (!inputs->labeller && !inputs->boxes)
        return true;
    const rm_labeller_info *info = inputs->labeller ? rm_labeller_about(inputs->labeller) : NULL;
    const rm_classes *classes = info ? info->classes : inputs->boxes->classes;
    g_autofree char *table = rm_classes_to_csv(classes), *errors = rm_label_errors_to_csv(classes);
    json_t *source =
        info ? json_pack("[oob]", rm_json_text(info->name), rm_json_text(info->fingerprint), info->fell_back)
             : rm_path_fingerprint(run->options.boxes);
    if (!rm_stage_due(&run->stages, RM_STAGE_LABELS,
                      json_pack("[ooo]", source, rm_json_text(table), rm_json_text(errors)), labelling_work(inputs)))
        return true;
    bool made = !info            ? copy_boxes(run, error)
                : info->detector ? detect_boxes(run, info, map, error)
                                 : label_surfaces(run, inputs->labeller, map, error);
    made = made && rm_classes_save(classes, file_of(run, RM_STAGE_LABELS, NULL), error);
    return rm_stage_finish(&run->stages, RM_STAGE_LABELS, made, error);
}

/* ---- colonies: instance segmentation of each part ---- */

/* Rounded, so that a scale read back from the summary gives the same. */
static float metres_per_unit(const rm_scale_result *scale, int part)
{
    rm_scale_result own = rm_scale_of_part(scale, part);
    return own.known ? (float)own.factor : 0;
}

/* Whether colonies that were found at the `metres` of a stage's facts will do at this scale. */
static bool suits_scale(const json_t *metres, const rm_scale_result *scale)
{
    const double greatest_ratio = 2;
    double then = json_number_value(json_array_get(metres, 0));
    return fabs(log(scale->factor / (then > 0 ? then : 1))) < log(greatest_ratio);
}

static json_t *metres_of_parts(const rm_scale_result *scale)
{
    return json_pack("[ff]", metres_per_unit(scale, 0), metres_per_unit(scale, 1));
}

/* `metres` has those in a nominal unit of part 0 and of the others. */
static bool segment(const rm_run *run, const rm_reconstruction *reef, const rm_keyframe_store *pictures, json_t *metres,
                    reefmap_error *error)
{
    json_object_set(rm_stage_facts(reef->stages, RM_STAGE_COLONIES), "metres_per_unit", metres);
    for (int part = 0; part < reef->map->part_count; part++) {
        g_autoptr(rm_surface) surface = rm_reconstruction_surface(reef, part, error);
        rm_segmentation_inputs inputs = {.surface = surface,
                                         .map = reef->map,
                                         .classes = reef->classes,
                                         .metres_per_unit = (float)json_number_value(json_array_get(metres, part > 0)),
                                         .pictures = pictures,
                                         .labels = reef->labels,
                                         .boxes = reef->boxes,
                                         .filmed = {reef->footage.full_width, reef->footage.full_height}};
        g_autoptr(rm_segmentation) found = surface ? rm_segment_any_slope(&inputs, &run->session.job, error) : NULL;
        if (!found || !rm_segmentation_save(found, rm_stage_part_file(reef->stages, RM_STAGE_COLONIES, part), error))
            return false;
    }
    return true;
}

bool rm_colonies_stage(rm_run *run, const rm_reconstruction *reef, const rm_scale_result *scale, const json_t *known,
                       reefmap_error *error)
{
    const json_t *earlier = json_object_get(known, "metres_per_unit");
    g_autoptr(json_t) metres = metres_of_parts(scale);
    for (size_t i = 0; earlier && suits_scale(earlier, scale) && i < json_array_size(metres); i++)
        json_real_set(json_array_get(metres, i), (float)json_number_value(json_array_get(earlier, i)));
    if (!rm_stage_due(&run->stages, RM_STAGE_COLONIES, json_incref(metres), RM_WORK_COLONIES))
        return true;
    const rm_keyframe_store *pictures = rm_run_keyframes(run, error);
    return rm_stage_finish(&run->stages, RM_STAGE_COLONIES, pictures && segment(run, reef, pictures, metres, error),
                           error);
}

bool rm_colonies_follow_scale(rm_run *run, const rm_reconstruction *reef, const rm_scale_result *scale,
                              reefmap_error *error)
{
    const json_t *earlier = json_object_get(rm_stage_facts(reef->stages, RM_STAGE_COLONIES), "metres_per_unit");
    if (!earlier || suits_scale(earlier, scale)) {
        rm_session_skip(&run->session, RM_WORK_COLONIES);
        return true;
    }
    rm_session_step(&run->session, RM_WORK_COLONIES);
    g_autoptr(json_t) metres = metres_of_parts(scale);
    return segment(run, reef, reef->keyframes, metres, error);
}

/* ---- The stages up to the labels, in order ---- */

bool rm_reconstruct(rm_run *run, const rm_inputs *inputs, reefmap_error *error)
{
    bool path_only = run->options.until != NULL;
    rm_session_plan(&run->session, RM_WORK_PATH + RM_WORK_DEPTHS + RM_WORK_JOINS + RM_WORK_CONTROL +
                                       (rm_options_fine(&run->options) ? RM_WORK_DETAIL : 0) +
                                       (path_only ? 0
                                                  : RM_WORK_SURFACE + labelling_work(inputs) + RM_WORK_MOSAIC +
                                                        RM_WORK_COLONIES + RM_WORK_RESULTS));

    g_autoptr(rm_map) tracked = path_stage(run, inputs, error);
    rm_footage_info footage = rm_saved_footage_info(&run->stages);
    if (!tracked || !rm_inputs_fit_footage(inputs, &run->options, &footage, error))
        return false;
    if (path_only && !rm_loop_closures_possible(tracked)) {
        g_autoptr(rm_map) controlled = rm_control_stage(run, &inputs->field, tracked, error);
        return controlled != NULL;
    }
    g_autoptr(rm_depth_maps) depths = depths_stage(run, tracked, error);
    g_autoptr(rm_map) joined = depths ? joins_stage(run, tracked, depths, error) : NULL;
    g_autoptr(rm_map) map = joined ? rm_control_stage(run, &inputs->field, joined, error) : NULL;
    if (!map || path_only)
        return map != NULL;
    return surface_stage(run, tracked, map, error) && labels_stage(run, inputs, map, error);
}
