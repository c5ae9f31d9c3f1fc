#include "pipeline/import_survey.h"

#include "base/compare.h"
#include "base/csv.h"
#include "camera/lens_file.h"
#include "colonies/edits/edit.h"
#include "colonies/segment/outlines.h"
#include "export/export.h"
#include "pipeline/load_survey.h"
#include "pipeline/manifest.h"
#include "pipeline/mosaic_stage.h"
#include "pipeline/options.h"
#include "pipeline/part.h"
#include "pipeline/summary.h"
#include "semantics/label_errors.h"
#include "sfm/gravity_align.h"
#include "sfm/map_file.h"

static const double KEY_STEP = 0.12, KEY_TURN = 0.12; /* between keyframes: nominal units, radians */
static const double UNKNOWN_CONFIDENCE = 70;          /* percent: the share of listed colonies that is right */
enum { MAP_POINTS = 20000, USUAL_VIEWS = 6, MAX_PARTS = 1000 };

static double metres_per_unit(const json_t *summary)
{
    double metres = rm_json_number_at(summary, "scale.metres_per_unit");
    return metres > 0 ? metres : 1;
}

/* ---- The map ---- */

RM_DEFINE_ORDER(by_time, rm_map_frame, item->time)

static bool add_poses(rm_map *map, const char *folder, int part, reefmap_error *error)
{
    g_autofree char *own = rm_part_path(folder, part, NULL);
    g_autoptr(json_t) summary = rm_summary_read(own, error);
    guint first = map->frames->len;
    if (!summary || !rm_import_trajectory(RM_PATH(own, "trajectory.tum"), part, map->frames, error))
        return false;
    RM_EACH_OF (rm_map_frame, frame, rm_map_frame_at(map, (int)first), map->frames->len - first)
        frame->cam_from_world.translation = rm_scale(frame->cam_from_world.translation, 1 / metres_per_unit(summary));
    return true;
}

static void add_unposed(rm_map *map, const json_t *gaps)
{
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const json_t *gap = json_array_get(gaps, i);
        double from = rm_json_number_at(gap, "from"), to = rm_json_number_at(gap, "to"),
               frames = rm_json_number_at(gap, "frames");
        bool unposed = !(rm_json_number_at(gap, "part") < map->part_count) && to >= from;
        for (int k = 0; unposed && k < frames && map->frames->len < RM_FOOTAGE_MAX_FRAMES; k++)
            RM_APPEND(map->frames, rm_map_frame, .time = from + k * (to - from) / fmax(frames - 1, 1),
                      .part = RM_UNPOSED, .cam_from_world = rm_pose_identity());
    }
}

/* Frames are counted off, unless some were damaged: then their times tell. */
static void number_frames(rm_map *map, const json_t *summary)
{
    double first = rm_json_number_at(summary, "footage.first_frame"),
           rate = rm_json_number_at(summary, "footage.frames") / rm_json_number_at(summary, "footage.duration");
    bool all = rm_json_number_at(summary, "frames.chosen") == rm_map_frame_count(map);
    for (int i = 0, last = -1; i < rm_map_frame_count(map); i++) {
        rm_map_frame *frame = rm_map_frame_at(map, i);
        double index = all ? first + i : round(frame->time * (map->stills ? 1 : rate));
        last = frame->index = (int)fmax(fmin(index, RM_FOOTAGE_MAX_FRAMES), last + 1);
    }
}

static void choose_keyframes(rm_map *map)
{
    const rm_map_frame *key = NULL;
    for (int i = 0; i < rm_map_frame_count(map); i++) {
        rm_map_frame *frame = rm_map_frame_at(map, i);
        if (frame->part == RM_UNPOSED)
            continue;
        const rm_pose *pose = &frame->cam_from_world;
        frame->key = map->stills || !key || key->part != frame->part ||
                     rm_distance(rm_pose_centre(pose), rm_pose_centre(&key->cam_from_world)) > KEY_STEP ||
                     rm_angle(pose->rotation.row[2], key->cam_from_world.rotation.row[2]) > KEY_TURN;
        key = frame->key ? frame : key;
        if (map->stills || i == 0 || frame[-1].part != frame->part || !(frame->time > frame[-1].time))
            continue;
        rm_pose world_from_cam = rm_pose_inverse(pose);
        rm_pose before_from_now = rm_pose_compose(&frame[-1].cam_from_world, &world_from_cam);
        frame->angular_velocity = rm_scale(rm_so3_log(before_from_now.rotation), 1 / (frame->time - frame[-1].time));
        frame->velocity = rm_scale(before_from_now.translation, 1 / (frame->time - frame[-1].time));
    }
}

rm_map *rm_import_poses(const char *folder, const json_t *summary, reefmap_error *error)
{
    g_autoptr(rm_map) map = rm_map_new();
    const char *path = RM_PATH(folder, RM_SUMMARY_NAME);
    double width = rm_json_number_at(summary, "footage.working_width"),
           height = rm_json_number_at(summary, "footage.working_height");
    if (!(width >= 2 && height >= 2 && fmax(width, height) <= 2 * RM_STILLS_WORKING_SIDE))
        return rm_fail_null(error, REEFMAP_BAD_INPUT, "%s is damaged: it gives no size of the footage.", path);
    if (!rm_lens_file_read(path, &map->lens, error))
        return NULL;
    map->lens = rm_lens_resized(&map->lens, (int)width, (int)height);
    map->lens_given = !g_strcmp0(rm_json_text_at(summary, "lens.source"), "given");
    map->stills = json_is_true(rm_json_at(summary, "footage.stills"));
    map->part_count = 1 + (int)MIN(json_array_size(json_object_get(summary, "unjoined")), MAX_PARTS);
    for (int part = 0; part < map->part_count; part++)
        if (!add_poses(map, folder, part, error))
            return NULL;
    add_unposed(map, json_object_get(summary, "gaps"));
    g_array_sort(map->frames, by_time);
    number_frames(map, summary);
    choose_keyframes(map);
    return g_steal_pointer(&map);
}

/* A sample of the surface stands in for the tracked points, which give the altitude. */
static void add_points(rm_map *map, const rm_surface *surface)
{
    int anchor = 0;
    while (rm_map_frame_at(map, anchor)->part != surface->part)
        anchor++;
    for (int i = 0; i < surface->count; i += 1 + surface->count / MAP_POINTS) {
        rm_vec3 in_cam =
            rm_pose_apply(&rm_map_frame_at(map, anchor)->cam_from_world, rm_point_vec(surface->position[i]));
        RM_APPEND(map->points, rm_map_point, anchor, rm_unit(in_cam), 1 / rm_norm(in_cam), .rel_sigma = 0);
    }
}

/* Without a surface, a point below each keyframe does. */
static void add_points_below(rm_map *map, int part, double altitude)
{
    enum { REPEATS = 9 };
    for (int i = 0; i < rm_map_frame_count(map); i++) {
        const rm_map_frame *frame = rm_map_frame_at(map, i);
        for (int k = 0; frame->key && frame->part == part && k < REPEATS; k++)
            RM_APPEND(map->points, rm_map_point, i, rm_apply(frame->cam_from_world.rotation, (rm_vec3){0, 0, -1}),
                      1 / altitude, .rel_sigma = 0);
    }
}

/* Raises or lowers a part's points, from number `first` on, until they give the altitude that the survey had. */
static void match_altitude(rm_map *map, int part, guint first, double altitude)
{
    double rise = rm_map_altitude(map, part) - altitude;
    for (guint i = first; isfinite(rise) && i < map->points->len; i++) {
        rm_map_point *point = rm_map_point_at(map, (int)i);
        rm_vec3 in_cam =
            rm_add(rm_scale(point->ray, 1 / point->inv_range),
                   rm_apply(rm_map_frame_at(map, point->anchor)->cam_from_world.rotation, (rm_vec3){0, 0, rise}));
        point->ray = rm_unit(in_cam);
        point->inv_range = 1 / rm_norm(in_cam);
    }
}

/* ---- The colonies ---- */

static double number_in(const rm_csv *csv, int row, const char *name)
{
    double value = NAN;
    return rm_csv_number(csv, row, rm_csv_column(csv, name), 0, G_MAXFLOAT, &value, &(reefmap_error){0}) ? value : NAN;
}

/* Gives the instances their risks, and returns their sizes. */
static json_t *read_listed(const rm_csv *csv, const rm_surveyed *survey, double metres, const int *numbers,
                           rm_segmentation *found)
{
    json_t *listed = json_array();
    for (int i = 0; i < found->count; i++)
        json_array_append_new(listed, json_null());
    for (int row = 0; row < survey->colony_count; row++) {
        int number = numbers[(int)number_in(csv, row, "id")];
        if (!number)
            continue;
        double confidence = number_in(csv, row, "confidence_percent");
        const char *check = rm_csv_optional(csv, row, "check");
        float risk = (float)(1 - fmin(isnan(confidence) ? UNKNOWN_CONFIDENCE : confidence, 100) / 100);
        bool spurious = g_str_equal(check, "delete"), fragment = g_str_equal(check, "merge"),
             fused = g_str_equal(check, "split");
        float shared = spurious || fragment || fused ? 0 : 1 - cbrtf(1 - risk);
        rm_instance *instance = &found->instances[number - 1];
        instance->p_spurious = spurious ? risk : shared;
        instance->p_merge = fragment ? risk : shared;
        instance->p_split = fused ? risk : shared;
        double with = number_in(csv, row, "check_with");
        instance->neighbour = with <= survey->colony_count ? numbers[(int)with] : 0;
        json_t *own = json_pack("{sb}", "edited", !g_ascii_strcasecmp(rm_csv_optional(csv, row, "edited"), "true"));
        RM_EACH_OF (const rm_listed_size, size, rm_listed_size_kinds, RM_LISTED_SIZES)
            json_object_set_new(own, size->column,
                                rm_json_number(number_in(csv, row, size->column) / pow(metres, size->power)));
        json_array_set_new(listed, (size_t)number - 1, own);
    }
    return listed;
}

/* An instance for each colony that has points of a class that forms colonies. `numbers` gets each id's. */
static rm_segmentation *instances_of(const rm_surveyed *survey, int *numbers)
{
    const rm_surface *surface = survey->surface;
    rm_segmentation *found =
        RM_NEW(rm_segmentation, .point_count = surface->count, .id = g_new0(uint32_t, surface->count),
               .class_id = g_memdup2(surface->class_id, (size_t)surface->count),
               .instances = g_new0(rm_instance, survey->colony_count));
    g_auto(rm_lists) members = rm_lists_by_key((const int *)surface->colony, surface->count, survey->colony_count + 1);
    for (int id = 1; id <= survey->colony_count; id++) {
        rm_list points = rm_lists_at(&members, id);
        int counts[RM_CLASS_IDS] = {0}, commonest = RM_UNLABELLED;
        for (int k = 0; k < points.count; k++) {
            int class_id = surface->class_id[points.items[k]];
            counts[class_id] += class_id && survey->classes->by_id[class_id].growth != RM_GROWTH_FORM_NONE;
            commonest = counts[class_id] > counts[commonest] ? class_id : commonest;
        }
        if (!commonest)
            continue;
        found->instances[found->count].class_id = commonest;
        numbers[id] = ++found->count;
        for (int k = 0; k < points.count; k++)
            found->id[points.items[k]] = (uint32_t)found->count;
    }
    return found;
}

/* Release 0.1 also listed the heads that stand on a class of ground, whose growth is now read as none. */
static void admit_outcrops(const rm_surveyed *survey)
{
    RM_EACH_OF (const rm_listed_colony, colony, survey->colonies, survey->colony_count)
        RM_EACH_OF (rm_class, class, survey->classes->by_id, RM_CLASS_IDS)
            if (class->growth == RM_GROWTH_FORM_NONE && *class->name &&
                g_str_equal(class->colony_name, colony->class_name))
                class->growth = RM_GROWTH_FORM_OTHER;
}

/* The summary counts the rows that the survey has seen, and the report adds new ones after them. */
static json_t *applied_edits(const char *folder, const json_t *summary)
{
    json_t *applied = json_array();
    double seen = fmax(rm_json_number_at(summary, "edits.unmatched"), 0);
    for (rm_edit_action action = 0; action < RM_EDIT_ACTIONS; action++)
        seen += fmax(rm_json_number_at(json_object_get(summary, "edits"), rm_edit_count_name(action)), 0);
    g_autoptr(rm_csv) csv = rm_csv_read(RM_PATH(folder, RM_EDITS_NAME), "action,?colony", &(reefmap_error){0});
    for (int row = 0; csv && row < rm_csv_rows(csv) && row < seen; row++) {
        g_autofree char *key =
            g_strjoin(" ", rm_csv_optional(csv, row, "action"), rm_csv_optional(csv, row, "colony"), NULL);
        json_array_append_new(applied, rm_json_text(key));
    }
    return applied;
}

static json_t *unchanging_keys(const json_t *summary)
{
    static const char *const keys[] = {"lens", "up", "frames", "telemetry", "gaps", "labels"};
    json_t *kept = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(kept, keys[i], json_object_get(summary, keys[i]));
    return kept;
}

static const char *surface_file(const rm_stages *stages, int part)
{
    return rm_stage_part_file(stages, stages->records[RM_STAGE_LABELS] ? RM_STAGE_LABELS : RM_STAGE_SURFACE, part);
}

static bool import_surface(const char *folder, const json_t *summary, rm_map *map, int part, const rm_stages *stages,
                           json_t *facts, const rm_job *job, reefmap_error *error)
{
    g_auto(rm_surveyed) survey = {0};
    g_autoptr(rm_csv) csv =
        rm_load_survey(folder, &survey, error) ? rm_csv_read(RM_PATH(folder, "colonies.csv"), "id", error) : NULL;
    if (!csv)
        return false;
    double metres = metres_per_unit(summary), least = rm_json_number_at(summary, "options.least-diameter");
    rm_surface *surface = survey.surface;
    rm_surface_scale(surface, 1 / metres);
    surface->part = part;
    surface->unit = 1;
    surface->voxel_size = RM_VOXEL_SIZE;
    memset(surface->views, USUAL_VIEWS, (size_t)surface->count);
    memset(surface->confidence, UINT8_MAX, (size_t)surface->count);
    add_points(map, surface);

    admit_outcrops(&survey);
    g_autofree int *numbers = g_new0(int, survey.colony_count + 1);
    g_autoptr(rm_segmentation) found = instances_of(&survey, numbers);
    rm_trace_point_outlines(found, survey.surface, survey.classes, job->pool);
    json_object_update_new(
        facts, json_pack("{so,so,so,so}", "sizes", read_listed(csv, &survey, metres, numbers, found), "belt",
                         rm_json_number(rm_json_number_at(summary, "surface.belt_m") / metres), "least_diameter",
                         rm_json_number((least > 0 && survey.scaled ? least : RM_LEAST_DIAMETER) / metres), "edits",
                         applied_edits(folder, summary)));
    memset(surface->colony, 0, (size_t)surface->count * sizeof *surface->colony);
    return rm_surface_save(surface, surface_file(stages, part), error) &&
           rm_segmentation_save(found, rm_stage_part_file(stages, RM_STAGE_COLONIES, part), error) &&
           (part > 0 || !stages->records[RM_STAGE_LABELS] ||
            rm_classes_save(survey.classes, rm_stage_file(stages, RM_STAGE_LABELS, NULL), error));
}

static bool import_part(const char *survey, rm_map *map, int part, const rm_stages *stages, json_t *parts,
                        const rm_job *job, reefmap_error *error)
{
    g_autofree char *folder = rm_part_path(survey, part, NULL);
    g_autoptr(json_t) summary = rm_summary_read(folder, error);
    if (!summary)
        return false;
    json_t *facts = json_pack("{so}", "summary", unchanging_keys(summary));
    json_array_append_new(parts, facts);
    double altitude = rm_json_number_at(summary, "swim.altitude_m") / metres_per_unit(summary);
    guint first = map->points->len;
    if (json_object_get(summary, "surface")) {
        if (!import_surface(folder, summary, map, part, stages, facts, job, error))
            return false;
    } else {
        g_autoptr(rm_surface) empty = rm_surface_new(0);
        add_points_below(map, part, RM_NOMINAL_ALTITUDE);
        if (stages->records[RM_STAGE_SURFACE] && !rm_surface_save(empty, surface_file(stages, part), error))
            return false;
    }
    match_altitude(map, part, first, altitude > 0 ? altitude : RM_NOMINAL_ALTITUDE);
    return true;
}

/* ---- The pictures ---- */

static rm_footage *open_if_same(char **paths, const json_t *summary, const rm_job *job)
{
    reefmap_footage given = rm_options_from_json(json_object_get(summary, "options")).footage;
    given.paths = (const char *const *)paths;
    rm_footage_options options = rm_footage_options_from(&given);
    g_autoptr(rm_footage) footage =
        *paths && g_file_test(*paths, G_FILE_TEST_EXISTS) ? rm_footage_open(&options, job, &(reefmap_error){0}) : NULL;
    const rm_footage_info *info = footage ? rm_footage_about(footage) : NULL;
    bool same = info && info->width == rm_json_number_at(summary, "footage.working_width") &&
                info->height == rm_json_number_at(summary, "footage.working_height") &&
                info->frame_count == rm_json_number_at(summary, "footage.frames");
    return same ? g_steal_pointer(&footage) : NULL;
}

/* The summary has the paths as they were typed, which was most likely here or beside the survey. */
static rm_footage *find_footage(const char *folder, const json_t *summary, json_t *manifest, const rm_job *job)
{
    const char *bases[] = {".", RM_PATH(folder, "..")};
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        g_autofree char *base = g_canonicalize_filename(bases[i], NULL);
        g_auto(GStrv) paths = rm_json_strings(json_object_get(summary, "inputs"));
        g_autoptr(json_t) absolute = json_array();
        for (char **path = paths; *path; path++) {
            g_autofree char *typed = *path;
            *path = g_canonicalize_filename(typed, base);
            json_array_append_new(absolute, rm_json_text(*path));
        }
        rm_footage *footage = open_if_same(paths, summary, job);
        if (footage) {
            json_object_set(json_object_get(manifest, "footage"), "paths", absolute);
            return footage;
        }
    }
    return NULL;
}

static bool import_pictures(rm_footage *footage, const rm_map *map, const char *path, const rm_job *job,
                            reefmap_error *error)
{
    g_autoptr(rm_keyframe_store) store = rm_keyframe_store_create_compressed(path, error);
    int next = 0, count = rm_map_frame_count(map);
    for (const rm_frame *frame = NULL; store && footage && (frame = rm_footage_next(footage));) {
        while (next + 1 < count && rm_map_frame_at(map, next)->index < frame->index)
            next++;
        bool key = rm_map_frame_at(map, next)->key && rm_map_frame_at(map, next)->index == frame->index;
        if ((key && !rm_keyframe_store_put(store, frame, error)) ||
            !rm_job_progress(job, "reading the footage", (double)next / count, error))
            return false;
    }
    return store && rm_keyframe_store_commit(store, error);
}

/* ---- The whole ---- */

static void add_note(json_t *manifest, const char *code, json_t *text)
{
    json_array_append_new(json_object_get(manifest, "notes"), text);
    json_array_append_new(json_object_get(manifest, "note_codes"), json_string(code));
}

/* All but those about the scale, the edits and the check points, which are made anew. Release 0.1 has no codes. */
static void keep_notes(json_t *manifest, const json_t *summary)
{
    static const char anew[] = "--length|--altitude|--belt|[Cc]heck the scale|edits\\.csv|taglab|verified_cover|"
                               "could not be joined to the rest|reefmap scale";
    const json_t *notes = json_object_get(summary, "notes");
    json_object_update_new(manifest, json_pack("{s[],s[]}", "notes", "note_codes"));
    for (size_t i = 0; json_is_string(json_array_get(notes, i)); i++) {
        const char *code = json_string_value(json_array_get(json_object_get(summary, "note_codes"), i));
        if (!g_regex_match_simple(anew, json_string_value(json_array_get(notes, i)), 0, 0))
            add_note(manifest, code ? code : "earlier_note", json_incref(json_array_get(notes, i)));
    }
}

/* What cannot be made again without the footage is put by. */
static bool keep_pictures(const char *folder, const char *archive, json_t *manifest, reefmap_error *error)
{
    static const char *const names[] = {"report.html", "layers/orthomosaic.tif", "layers/orthomosaic_full.tif"};
    add_note(
        manifest, "pictures_missing",
        json_string("An earlier release mapped this survey, and its footage was not found, so the mosaic is "
                    "coarser and the colonies have no photos. The earlier report and mosaic, at the earlier scale, "
                    "are in " RM_ARCHIVE_NAME "/earlier/. Mapping the dive again brings the pictures back."));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_file_test(RM_PATH(folder, names[i]), G_FILE_TEST_EXISTS) &&
            !rm_archive_file(RM_PATH(folder, names[i]), RM_PATH(archive, "earlier", names[i]), error))
            return false;
    return true;
}

/* From the pictures just kept, so that later commands need not draw it again. */
static bool draw_mosaics(const rm_stages *stages, json_t *manifest, const rm_job *job, reefmap_error *error)
{
    g_auto(rm_reconstruction) reef = {0};
    bool drawn = rm_reconstruction_load(&reef, stages, NULL, error) &&
                 rm_make_folder(rm_stage_file(stages, RM_STAGE_MOSAIC, NULL), error);
    for (int part = 0; drawn && part < reef.map->part_count; part++) {
        g_auto(rm_orthomosaic) mosaic = {0};
        drawn = !json_object_get(rm_reconstruction_imported(&reef, part), "sizes") ||
                (rm_reconstruction_mosaic(&reef, part, 1, &mosaic, job, error) &&
                 rm_orthomosaic_save(&mosaic, rm_stage_part_file(stages, RM_STAGE_MOSAIC, part), error));
    }
    json_object_set_new(json_object_get(manifest, "stages"), rm_stage_name(RM_STAGE_MOSAIC), json_object());
    return drawn;
}

bool rm_import_survey(const char *folder, json_t *manifest, const char *archive, const rm_job *job,
                      reefmap_error *error)
{
    g_autoptr(json_t) summary = rm_summary_read(folder, error), parts = json_array();
    g_autoptr(rm_map) map = summary ? rm_import_poses(folder, summary, error) : NULL;
    g_auto(rm_stages) stages = rm_archive_open(archive, json_object_get(manifest, "stages"));
    bool made = map != NULL, surveyed = rm_manifest_has_surface(manifest);
    for (rm_stage stage = 0; made && stage < RM_STAGES; stage++)
        made = !stages.records[stage] || rm_make_folder(rm_stage_file(&stages, stage, NULL), error);
    for (int part = 0; made && part < map->part_count; part++)
        made = import_part(folder, map, part, &stages, parts, job, error);
    if (!made)
        return false;
    const json_t *version =
        json_object_get(summary, json_object_get(summary, "measured_by") ? "measured_by" : "version");
    json_object_set_new(rm_stage_facts(&stages, RM_STAGE_PATH), "imported",
                        json_pack("{sO?,sO}", "version", version, "parts", parts));
    keep_notes(manifest, summary);
    const rm_job silent = {.pool = job->pool};
    g_autoptr(rm_footage) footage = surveyed ? find_footage(folder, summary, manifest, &silent) : NULL;
    g_autoptr(rm_label_cache) none = rm_label_cache_new();
    return rm_map_save(map, rm_stage_file(&stages, rm_last_map_stage(&stages), RM_MAP_FILE), NULL, error) &&
           import_pictures(footage, map, rm_stage_file(&stages, RM_STAGE_PATH, RM_KEYFRAMES_FILE), job, error) &&
           (!stages.records[RM_STAGE_LABELS] ||
            rm_label_cache_save(none, rm_stage_file(&stages, RM_STAGE_LABELS, RM_LABELS_FILE), error)) &&
           (!surveyed || draw_mosaics(&stages, manifest, job, error)) &&
           (!surveyed || footage || keep_pictures(folder, archive, manifest, error));
}
