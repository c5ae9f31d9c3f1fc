#include "pipeline/summary.h"

#include "camera/lens_file.h"
#include "colonies/edits/reference.h"
#include "colonies/priors.h"
#include "control/navigation.h"
#include "pipeline/control_results.h"
#include "pipeline/given_scale.h"
#include "pipeline/options.h"
#include "semantics/label_errors.h"
#include "sfm/gravity_align.h"
#include "sfm/obstructed.h"

enum { FORMAT = 1 };

json_t *rm_summary_read(const char *folder, reefmap_error *error)
{
    rm_folder_recover(folder);
    const char *path = RM_PATH(folder, RM_SUMMARY_NAME);
    g_autoptr(json_t) summary = rm_json_read(path, error);
    if (g_strcmp0(json_string_value(json_object_get(summary, "program")), "reefmap") != 0)
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "%s holds no finished survey. Give a folder that `reefmap map` wrote.", folder);
    if (!(rm_json_number_at(summary, "format") <= FORMAT))
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "%s has format %g, and this reefmap reads up to %d. Update reefmap.", path,
                            rm_json_number_at(summary, "format"), FORMAT);
    return g_steal_pointer(&summary);
}

/* Six digits say all that was measured. */
static json_t *figure(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return rm_json_number(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.6g", value), NULL));
}

json_t *rm_summary_of_footage(const rm_footage_info *info)
{
    return json_pack("{sb,si,si,si,si,si,so,si,si}", "stills", info->stills, "width", info->full_width, "height",
                     info->full_height, "working_width", info->width, "working_height", info->height, "frames",
                     info->frame_count, "duration", figure(info->duration), "first_frame", info->first, "last_frame",
                     info->end - 1);
}

static json_t *time_span(const rm_map *map, int first, int last)
{
    double from = INFINITY, to = -INFINITY;
    for (int i = MIN(first, last); i <= MAX(first, last); i++) { /* stills may be in any order */
        from = fmin(from, rm_map_frame_at(map, i)->time);
        to = fmax(to, rm_map_frame_at(map, i)->time);
    }
    return json_pack("{so,so}", "from", figure(from), "to", figure(to));
}

json_t *rm_summary_of_joins(const rm_loop_closures *joins, const rm_map *map)
{
    static const char *const kinds[] = {[RM_LOOP_CLOSURE_OPPOSITE] = "opposite",
                                        [RM_LOOP_CLOSURE_LOOP] = "loop",
                                        [RM_LOOP_CLOSURE_RECOVERY] = "recovery",
                                        [RM_LOOP_CLOSURE_RECORDINGS] = "recordings"};
    json_t *list = json_array();
    for (guint i = 0; joins->closures && i < joins->closures->len; i++) {
        const rm_loop_closure *closure = &g_array_index(joins->closures, rm_loop_closure, i);
        json_array_append_new(list, json_pack("{ss,so,so,si,so}", "kind", kinds[closure->kind], "earlier",
                                              time_span(map, closure->first[0], closure->last[0]), "later",
                                              time_span(map, closure->first[1], closure->last[1]), "ties",
                                              closure->constraints, "drift_altitudes",
                                              figure(closure->drift / RM_NOMINAL_ALTITUDE)));
    }
    return list;
}

static json_t *describe_crops(const rm_map *map)
{
    const double least_turn = 0.005; /* radians; telemetry records about that with stabilisation off */
    const double least_zoom = 0.005;
    bool turn = false, shift = false, zoom = false;
    RM_EACH (const rm_map_frame, frame, map->frames) {
        const rm_crop *crop = frame->key ? &frame->crop : &(rm_crop){0};
        turn |= hypot(crop->port.x, crop->port.y) > least_turn;
        shift |= crop->shift.x != 0 || crop->shift.y != 0;
        zoom |= fabs(crop->zoom) > least_zoom;
    }
    return json_pack("[s*s*s*]", turn ? "turn" : NULL, shift ? "shift" : NULL, zoom ? "zoom" : NULL);
}

static json_t *describe_lens(const rm_reconstruction *reef, int index)
{
    rm_lens lens = rm_lens_resized(&reef->map->lenses[index], reef->footage.full_width, reef->footage.full_height);
    double across = rm_angle(rm_lens_ray(&lens, (rm_vec2){-0.5, lens.cy}),
                             rm_lens_ray(&lens, (rm_vec2){lens.width - 0.5, lens.cy}));
    json_t *json = rm_lens_to_json(&lens);
    json_object_set_new(
        json, "source",
        json_string(reef->map->lens_given && !reef->map->lens_suspect && !index ? "given" : "calibrated"));
    json_object_set_new(json, "changes", describe_crops(reef->map));
    json_object_set_new(json, "obstructed_percent", figure(100 * rm_obstructed_share(reef->map->obstructed)));
    json_object_set_new(json, "field_of_view_deg", figure(across * 180 / M_PI));
    return json;
}

static json_t *describe_other_lenses(const rm_reconstruction *reef)
{
    json_t *list = json_array();
    for (int index = 1; index < reef->map->lens_count; index++) {
        json_t *lens = describe_lens(reef, index), *frames = json_array();
        RM_EACH (const rm_map_frame, frame, reef->map->frames)
            if (frame->lens == index)
                json_array_append_new(frames, json_integer(frame->index));
        json_object_set_new(lens, "frames", frames);
        json_array_append_new(list, lens);
    }
    return list;
}

static json_t *describe_up(const rm_map *map, int part)
{
    static const char *const names[] = {[RM_UP_FROM_GRAVITY] = "gravity",
                                        [RM_UP_FROM_CAMERA] = "camera",
                                        [RM_UP_FROM_SWIM] = "swim",
                                        [RM_UP_FROM_SEABED] = "seabed"};
    rm_up_source source = RM_UP_FROM_SWIM;
    rm_map_up(map, part, &source);
    return json_pack("{ss,so}", "source", names[source], "error_deg", figure(rm_map_up_error(map, part) * 180 / M_PI));
}

static json_t *describe_scale(const rm_scale_result *scale)
{
    return json_pack("{ss,so,so,so,so}", "source", scale->source, "metres_per_unit",
                     rm_json_number(scale->known ? scale->factor : NAN), "error_percent", figure(100 * scale->error),
                     "volume_error_percent", figure(3 * 100 * scale->error), "drift_percent",
                     figure(100 * rm_scale_drift(scale)));
}

/* The RMS angle between the gyro's and the poses' relative rotation over one second, in degrees. */
static double gyro_disagreement(const rm_map *map, int part)
{
    double sum = 0, count = 0;
    for (int i = 0, j = 0; i < rm_map_frame_count(map); i++) {
        const rm_map_frame *a = rm_map_frame_at(map, i);
        while (j + 1 < rm_map_frame_count(map) && rm_map_frame_at(map, j)->time < a->time + 1)
            j++;
        const rm_map_frame *b = rm_map_frame_at(map, j);
        if (a->part != part || b->part != part || a->clip != b->clip || !a->attitude.has_turn || !b->attitude.has_turn)
            continue;
        rm_mat3 visual = rm_multiply(b->cam_from_world.rotation, rm_transpose(a->cam_from_world.rotation));
        rm_mat3 inertial = rm_multiply(b->attitude.cam_from_start, rm_transpose(a->attitude.cam_from_start));
        sum += pow(rm_norm(rm_so3_log(rm_multiply(visual, rm_transpose(inertial)))), 2);
        count++;
    }
    return sqrt(sum / count) * 180 / M_PI;
}

static void add_frames(json_t *summary, const rm_reconstruction *reef, int part)
{
    int posed = 0, elsewhere = 0, keyframes = 0, with_gravity = 0, with_gyro = 0;
    int chosen = reef->footage.end - reef->footage.first;
    RM_EACH (const rm_map_frame, frame, reef->map->frames) {
        posed += frame->part == part;
        elsewhere += frame->part != part && frame->part != RM_UNPOSED;
        keyframes += frame->part == part && frame->key;
        with_gravity += frame->attitude.has_down;
        with_gyro += frame->attitude.has_turn;
    }
    json_object_set_new(summary, "frames",
                        json_pack("{si,si,si,so,si,si}", "chosen", chosen, "read", rm_map_frame_count(reef->map),
                                  "posed", posed, "posed_percent", figure(100.0 * posed / chosen), "in_other_parts",
                                  elsewhere, "keyframes", keyframes));
    const char *used = with_gravity && with_gyro ? "gravity and gyro"
                       : with_gravity            ? "gravity"
                       : with_gyro               ? "gyro"
                                                 : "none";
    json_object_set_new(summary, "telemetry",
                        json_pack("{ss,si,si,so}", "used", used, "gravity_frames", with_gravity, "gyro_frames",
                                  with_gyro, "gyro_disagreement_deg", figure(gyro_disagreement(reef->map, part))));
}

/* Runs of frames that are not in this part, split where they pass from one other part to the next. */
static json_t *list_gaps(const rm_map *map, int part)
{
    json_t *gaps = json_array();
    for (int first = 0, end = 0; first < rm_map_frame_count(map); first = end) {
        int owner = rm_map_frame_at(map, first)->part;
        while (end < rm_map_frame_count(map) && rm_map_frame_at(map, end)->part == owner)
            end++;
        if (owner == part)
            continue;
        json_t *gap = time_span(map, first, end - 1);
        json_object_set_new(gap, "frames", json_integer(end - first));
        json_object_set_new(gap, "part", owner == RM_UNPOSED ? json_null() : json_integer(owner));
        json_array_append_new(gaps, gap);
    }
    return gaps;
}

static json_t *list_unjoined(const rm_map *map, int of_part)
{
    json_t *list = json_array();
    for (int part = 1; of_part == 0 && part < map->part_count; part++) {
        rm_swim swim = rm_swim_of(map, part);
        json_array_append_new(list, json_pack("{so,si,so,so}", "folder", json_sprintf("unjoined/%d", part), "frames",
                                              swim.frames, "from", figure(swim.from), "to", figure(swim.to)));
    }
    return list;
}

static json_t *describe_swim(const rm_reconstruction *reef, int part, const rm_scale_result *scale)
{
    rm_swim swim = rm_swim_of(reef->map, part);
    double metres = scale->known ? scale->factor : NAN;
    bool ordered = !reef->footage.stills || rm_photos_are_in_time_order(reef->map, part, reef->sightings->photos);
    return json_pack("{so,so,so,so,so,so}", "from", figure(swim.from), "to", figure(swim.to), "length_m",
                     figure(metres * swim.extent), "swum_m", figure(ordered ? metres * swim.swum : NAN), "altitude_m",
                     figure(metres * rm_map_altitude(reef->map, part)), "speed_m_s",
                     figure(reef->footage.stills ? NAN : metres * swim.speed));
}

static json_t *describe_labels(const rm_reconstruction *reef)
{
    const json_t *fused = rm_saved_labels(reef->stages);
    json_t *labels = fused ? json_deep_copy(fused) : json_pack("{ss,sb}", "name", "none", "fell_back", false);
    json_object_set_new(labels, "has_coral", json_boolean(rm_classes_have_coral(reef->classes)));
    json_object_update_new(labels, rm_label_errors_describe(reef->classes));
    return labels;
}

json_t *rm_summary_of_path(const rm_run *run, const rm_reconstruction *reef, const json_t *manifest, int part,
                           const rm_scale_result *scale)
{
    const reefmap_options *options = &run->options;
    json_t *inputs = json_array(), *joins = json_object_get(rm_stage_facts(reef->stages, RM_STAGE_JOINS), "joins");
    for (const char *const *path = options->footage.paths; *path; path++)
        json_array_append_new(inputs, rm_json_text(*path));
    json_t *summary = json_pack("{ss,ss,si,si,so,so,sO}", "program", "reefmap", "version", REEFMAP_VERSION, "format",
                                FORMAT, "part", part, "inputs", inputs, "options", rm_options_to_json(options),
                                "footage", json_object_get(rm_stage_facts(reef->stages, RM_STAGE_PATH), "footage"));
    json_object_set_new(summary, "lens", describe_lens(reef, 0));
    if (reef->map->lens_count > 1)
        json_object_set_new(summary, "other_lenses", describe_other_lenses(reef));
    json_object_set_new(summary, "up", describe_up(reef->map, part));
    json_object_set_new(summary, "scale", describe_scale(scale));
    if (run->distances->len && part == 0)
        json_object_set_new(json_object_get(summary, "scale"), "distances",
                            rm_picked_distances_describe(run->distances, scale));
    json_object_set_new(summary, "control", rm_control_describe(reef, part, scale));
    if (json_is_number(rm_json_at(summary, "control.up_error_deg")))
        json_object_set_new(
            summary, "up",
            json_pack("{ss,sO}", "source", "depths", "error_deg", rm_json_at(summary, "control.up_error_deg")));
    add_frames(summary, reef, part);
    json_object_set_new(summary, "swim", describe_swim(reef, part, scale));
    json_object_set_new(summary, "gaps", list_gaps(reef->map, part));
    json_object_set_new(summary, "joins", joins ? json_incref(joins) : json_array());
    json_object_set_new(summary, "unjoined", list_unjoined(reef->map, part));
    json_object_set_new(summary, "labels", describe_labels(reef));
    json_object_set(summary, "footage_id", rm_json_at(manifest, "footage.digests.0"));
    json_object_update(summary, json_object_get(rm_reconstruction_imported(reef, part), "summary"));
    json_object_set(summary, "measured_by", rm_json_at(manifest, "stages.path.imported.version"));
    return summary;
}

static json_t *describe_priors(void)
{
    json_t *priors = json_object();
    RM_EACH_OF (const rm_prior, prior, rm_priors, RM_PRIORS)
        json_object_set_new(priors, prior->name, json_pack("{sf,ss}", "value", prior->value, "source", prior->source));
    return priors;
}

static json_t *describe_edits(const rm_map *map, const rm_ecology *ecology)
{
    g_autofree char *reference = rm_reference_of(map, ecology->surface->part);
    json_t *edits = json_pack("{si,ss,ss?}", "unmatched", ecology->edits.unmatched, "reference", reference, "checksum",
                              ecology->edits_checksum);
    for (rm_edit_action action = 0; action < RM_EDIT_ACTIONS; action++)
        json_object_set_new(edits, rm_edit_count_name(action), json_integer(ecology->edits.applied[action]));
    return edits;
}

void rm_summary_add_results(json_t *summary, const rm_map *map, const rm_classes *classes, const rm_ecology *ecology)
{
    const rm_surface *surface = ecology->surface;
    double metre = ecology->scaled ? 1 : NAN;
    bool corals = rm_classes_have_coral(classes);
    json_object_set_new(summary, "surface",
                        json_pack("{si,so,so,so,so}", "points", surface->count, "spacing_m",
                                  figure(metre * surface->voxel_size), "mapped_area_m2",
                                  figure(metre * ecology->cover.mapped_area), "labelled_percent",
                                  figure(100 * ecology->cover.labelled_area / ecology->cover.mapped_area), "belt_m",
                                  figure(ecology->belt > 0 ? ecology->belt : NAN)));
    json_object_set_new(json_object_get(summary, "surface"), "on_face_percent",
                        figure(100 * ecology->face_area / ecology->cover.mapped_area));
    json_object_set_new(summary, "colonies",
                        json_pack("{si,so,so,si,si}", "listed", ecology->colony_count, "corals",
                                  corals ? json_integer(ecology->census.corals.count) : json_null(), "corals_per_m2",
                                  figure(corals ? metre * ecology->census.corals.density : NAN), "too_small",
                                  ecology->too_small, "outside_belt", ecology->outside));
    json_t *colonies = json_object_get(summary, "colonies");
    json_object_set_new(colonies, "corals_low", corals ? json_integer(ecology->census.corals.count_low) : json_null());
    json_object_set_new(colonies, "corals_high",
                        corals ? json_integer(ecology->census.corals.count_high) : json_null());
    json_object_set_new(summary, "priors", describe_priors());
    json_object_set_new(summary, "edits", describe_edits(map, ecology));
}

json_t *rm_summary_of_timings(const rm_run *run)
{
    json_t *seconds = json_object(), *reused = json_array();
    for (rm_stage stage = 0; stage < RM_STAGES; stage++) {
        if (run->stages.records[stage])
            json_object_set_new(seconds, rm_stage_name(stage),
                                figure(rm_json_number_at(run->stages.records[stage], "seconds")));
        if (run->stages.reused[stage])
            json_array_append_new(reused, json_string(rm_stage_name(stage)));
    }
    return json_pack("{so,so,so,si}", "seconds",
                     figure((double)(g_get_monotonic_time() - run->started) / G_USEC_PER_SEC), "stage_seconds", seconds,
                     "reused", reused, "threads", rm_pool_threads(run->session.job.pool));
}
