#include "pipeline/recall.h"

#include "base/csv.h"
#include "pipeline/given_scale.h"
#include "pipeline/import_survey.h"
#include "pipeline/manifest.h"
#include "pipeline/options.h"
#include "pipeline/part.h"
#include "pipeline/summary.h"
#include "sfm/map_file.h"

static const double SAME_PLACE = 1e-4; /* nominal units */

static json_t *scale_to_json(const reefmap_scale *scale)
{
    reefmap_options options = reefmap_default_options();
    options.scale = *scale;
    return rm_options_to_json(&options);
}

/* Whether `reefmap scale` has replaced the very scale that `map` is given again. Earlier releases kept no record of
 * that, but picked points come only from it, and nobody puts a guessed height in place of a measured length. */
static bool is_overruled(const json_t *earlier, const reefmap_scale *given, const reefmap_scale *kept)
{
    g_autoptr(json_t) now = scale_to_json(given), in_force = scale_to_json(kept);
    const json_t *last = json_object_get(earlier, "map_scale");
    if (json_equal(now, in_force))
        return false;
    return last ? json_equal(now, last) : !isnan(kept->distance) || (!isnan(given->altitude) && !isnan(kept->length));
}

bool rm_recall_open(rm_recall *recall, const reefmap_options *given, reefmap_error *error)
{
    *recall = (rm_recall){.options = *given};
    if (given->output && *given->output && !rm_manifest_read(given->output, &recall->earlier, error))
        return false;
    reefmap_options kept = rm_options_from_json(json_object_get(recall->earlier, "options"));
    json_t *last = json_object_get(recall->earlier, "map_scale");
    bool has_own = rm_scale_is_given(&given->scale);
    recall->map_scale = last && !has_own ? json_incref(last) : scale_to_json(&given->scale);
    recall->scale_overruled = has_own && is_overruled(recall->earlier, &given->scale, &kept.scale);
    recall->scale_kept = rm_scale_is_given(&kept.scale) && (!has_own || recall->scale_overruled);
    if (recall->scale_kept && !has_own && !isnan(given->scale.error_percent))
        kept.scale.error_percent = given->scale.error_percent;
    if (recall->scale_kept && (has_own || isnan(given->scale.ends[0]))) /* --ends alone is then refused */
        recall->options.scale = kept.scale;
    if (given->scale.marks && !recall->scale_overruled)
        recall->options.scale.marks = given->scale.marks;
    rm_field_inherit(&recall->options, &kept);
    if (isnan(given->start[0]) && isnan(given->bearing)) {
        memcpy(recall->options.start, kept.start, sizeof kept.start);
        recall->options.bearing = kept.bearing;
    }
    return true;
}

void rm_recall_clear(rm_recall *recall)
{
    json_decref(recall->earlier);
    json_decref(recall->map_scale);
}

rm_map *rm_recall_map(const rm_recall *recall)
{
    const char *folder = recall->options.output;
    reefmap_error ignored;
    if (rm_manifest_needs_import(recall->earlier)) {
        g_autoptr(json_t) summary = rm_summary_read(folder, &ignored);
        return summary ? rm_import_poses(folder, summary, &ignored) : NULL;
    }
    const char *archive = RM_PATH(folder, RM_ARCHIVE_NAME);
    g_auto(rm_stages) stages = rm_archive_open(archive, json_object_get(recall->earlier, "stages"));
    return rm_map_load(rm_stage_file(&stages, rm_last_map_stage(&stages), RM_MAP_FILE), NULL, &ignored);
}

GArray *rm_common_frames(const rm_map *earlier, const rm_map *now, bool surveyed)
{
    GArray *common = RM_ARRAY_OF(rm_common_frame);
    g_autoptr(GHashTable) by_index = g_hash_table_new(g_int_hash, g_int_equal);
    for (int i = 0; earlier && i < rm_map_frame_count(earlier); i++)
        g_hash_table_insert(by_index, &rm_map_frame_at(earlier, i)->index, rm_map_frame_at(earlier, i));
    RM_EACH (const rm_map_frame, b, now->frames) {
        const rm_map_frame *a = g_hash_table_lookup(by_index, &b->index);
        if (a && (surveyed ? !a->part && !b->part : a->part != RM_UNPOSED && b->part != RM_UNPOSED))
            RM_APPEND(common, rm_common_frame, a, b);
    }
    return common;
}

static rm_vec3 centre_of(const rm_map_frame *frame)
{
    return rm_pose_centre(&frame->cam_from_world);
}

/* The one whose camera was nearest to a place of the earlier map, for `sign` 1, or farthest from it, for -1. */
static const rm_common_frame *extreme_frame(const GArray *common, rm_vec3 place, double sign)
{
    const rm_common_frame *best = &g_array_index(common, rm_common_frame, 0);
    RM_EACH (const rm_common_frame, frame, common)
        if (sign * rm_distance(centre_of(frame->earlier), place) < sign * rm_distance(centre_of(best->earlier), place))
            best = frame;
    return best;
}

/* Each pair of points keeps its place before the nearest camera. `ratio` is new nominal units for each old one. */
static void carry_points(GArray *distances, const GArray *common, double ratio)
{
    bool moved = false;
    RM_EACH (const rm_common_frame, frame, common)
        moved |= rm_distance(centre_of(frame->earlier), centre_of(frame->now)) > SAME_PLACE;
    RM_EACH (rm_picked_distance, picked, distances) {
        const rm_common_frame *near = extreme_frame(common, picked->ends[0], 1);
        for (int end = 0; moved && end < 2; end++) {
            rm_vec3 in_cam = rm_pose_apply(&near->earlier->cam_from_world, picked->ends[end]);
            picked->ends[end] = rm_pose_apply_inverse(&near->now->cam_from_world, rm_scale(in_cam, ratio));
        }
    }
}

static bool has_camera_at(const rm_map *map, double time)
{
    const double tolerance = 0.2; /* seconds, or stills */
    bool found = false;
    RM_EACH (const rm_map_frame, frame, map->frames)
        found |= frame->part == 0 && fabs(frame->time - time) <= tolerance;
    return found;
}

/* Whether the new map has the places between which the length was measured. */
static bool holds_length(const rm_recall *recall, const reefmap_scale *scale, const rm_reconstruction *reef)
{
    if (!isnan(scale->ends[0]))
        return has_camera_at(reef->map, scale->ends[0]) && has_camera_at(reef->map, scale->ends[1]);
    return rm_json_number_at(recall->earlier, "stages.path.footage.first_frame") == reef->footage.first &&
           rm_json_number_at(recall->earlier, "stages.path.footage.last_frame") == reef->footage.end - 1;
}

/* False if the two maps have too little in common. */
static bool carry(const rm_recall *recall, rm_run *run, const rm_reconstruction *reef)
{
    reefmap_scale *scale = &run->options.scale;
    if (!isnan(scale->altitude) || (!run->distances->len && isnan(scale->length)) ||
        (!run->distances->len && holds_length(recall, scale, reef)))
        return true;
    g_autoptr(rm_map) earlier = rm_recall_map(recall);
    g_autoptr(GArray) common = rm_common_frames(earlier, reef->map, true);
    double metres = rm_json_number_at(recall->earlier, "scale.metres_per_unit");
    if (common->len < 2 || !(metres > 0))
        return false;
    const rm_common_frame *b = extreme_frame(common, centre_of(g_array_index(common, rm_common_frame, 0).earlier), -1),
                          *a = extreme_frame(common, centre_of(b->earlier), -1);
    double before = rm_distance(centre_of(a->earlier), centre_of(b->earlier));
    if (before < RM_NOMINAL_ALTITUDE / 3)
        return false;
    if (run->distances->len) {
        carry_points(run->distances, common, rm_distance(centre_of(a->now), centre_of(b->now)) / before);
        return true;
    }
    scale->length = metres * before;
    scale->ends[0] = fmin(a->now->time, b->now->time);
    scale->ends[1] = fmax(a->now->time, b->now->time);
    scale->error_percent = fmin(rm_json_number_at(recall->earlier, "scale.error_percent"), 100);
    return true;
}

void rm_recall_carry_scale(const rm_recall *recall, rm_run *run, const rm_reconstruction *reef)
{
    if (!recall->scale_kept)
        return;
    g_array_unref(run->distances);
    run->distances = rm_picked_distances_from_json(json_object_get(recall->earlier, "distances"));
    if (!carry(recall, run, reef)) {
        reefmap_scale none = reefmap_default_options().scale;
        none.bars = run->options.scale.bars;
        none.marks = run->options.scale.marks;
        run->options.scale = none;
        run->options.start[0] = run->options.start[1] = run->options.bearing = NAN;
        g_array_set_size(run->distances, 0);
        rm_job_note(&run->session.job, "scale_not_kept",
                    "The earlier scale was measured on a part of the footage that this map does not share, so it "
                    "cannot be kept. Give one with `reefmap scale`.");
    } else if (recall->scale_overruled) {
        rm_job_note(&run->session.job, "later_scale_kept",
                    "The survey keeps the scale that `reefmap scale` gave it later, and not this command's. To change "
                    "it, use `reefmap scale`.");
    }
}

const json_t *rm_recall_colonies(const rm_recall *recall, const rm_run *run)
{
    reefmap_options kept = rm_options_from_json(json_object_get(recall->earlier, "options"));
    g_autoptr(json_t) before = scale_to_json(&kept.scale), now = scale_to_json(&run->options.scale);
    return json_equal(before, now) && !run->options.redo ? rm_json_at(recall->earlier, "stages.colonies") : NULL;
}

json_t *rm_recall_blind_deletes(const rm_recall *recall, const rm_reconstruction *reef)
{
    json_t *anchors = json_array();
    json_array_extend(anchors, rm_json_at(recall->earlier, "stages.colonies.blind_deletes"));
    bool blind = json_is_false(rm_json_at(recall->earlier, "stages.labels.labels.has_coral"));
    for (int part = 0; blind && part < reef->map->part_count; part++) {
        g_autofree char *path = rm_part_path(recall->options.output, part, RM_EDITS_NAME);
        g_autoptr(rm_csv) csv = rm_csv_read(path, "action,colony", &(reefmap_error){0});
        for (int row = 0; csv && row < rm_csv_rows(csv); row++)
            if (!g_ascii_strcasecmp(rm_csv_optional(csv, row, "action"), "delete"))
                json_array_append_new(anchors, rm_json_text(rm_csv_optional(csv, row, "colony")));
    }
    return anchors;
}
