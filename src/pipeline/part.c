#include "pipeline/part.h"

#include "colonies/edits/taglab_project.h"
#include "export/taglab.h"
#include "pipeline/manifest.h"
#include "semantics/label_errors.h"
#include "sfm/gravity_align.h"

char *rm_part_path(const char *root, int number, const char *name)
{
    g_autofree char *folder = number ? g_strdup_printf("unjoined/%d", number) : g_strdup("");
    return g_build_filename(root, folder, name, NULL);
}

static double metres_or_default(const rm_scale_result *scale, double value)
{
    return scale->known && !isnan(value) ? value : 0;
}

/* An imported survey lacks the colonies that it did not list, so its figures stay within what it did. */
static void limit_to_imported(rm_part *part, const json_t *imported, const rm_scale_result *scale)
{
    rm_ecology_options *options = &part->options;
    double belt = scale->factor * rm_json_number_at(imported, "belt");
    options->belt = fmin(options->belt, belt);
    options->least_diameter = fmax(options->least_diameter > 0 ? options->least_diameter : RM_LEAST_DIAMETER,
                                   scale->factor * rm_json_number_at(imported, "least_diameter"));
    options->history.applied = rm_json_strings(json_object_get(imported, "edits"));
    options->listed = part->listed = RM_ARRAY_OF(rm_listed_sizes);
    const json_t *sizes = json_object_get(imported, "sizes");
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *row = json_array_get(sizes, i);
        rm_listed_sizes listed = {.edited = json_is_true(json_object_get(row, "edited"))};
        for (int k = 0; k < RM_LISTED_SIZES; k++)
            listed.values[k] = rm_json_number_at(row, rm_listed_size_kinds[k].column) *
                               pow(scale->factor, rm_listed_size_kinds[k].power);
        g_array_append_val(part->listed, listed);
    }
}

/* Depths may have levelled the survey. */
static double up_error(const rm_reconstruction *reef, int number)
{
    double levelled = rm_json_number_at(rm_stage_facts(reef->stages, RM_STAGE_CONTROL), "control.up_error_deg");
    return number == 0 && levelled >= 0 ? levelled * M_PI / 180 : rm_map_up_error(reef->map, number);
}

bool rm_part_load(rm_part *part, const rm_reconstruction *reef, int number, const rm_scale_result *scale,
                  const reefmap_options *options, reefmap_error *error)
{
    *part = (rm_part){.map = rm_map_copy(reef->map)};
    rm_map_move_part(part->map, number, &(rm_similarity){.scale = scale->factor, .rotation = rm_mat3_identity()});
    if (!reef->stages->records[RM_STAGE_COLONIES])
        return true;
    g_autoptr(rm_surface) surface = rm_reconstruction_surface(reef, number, error);
    if (!surface)
        return false;
    if (!surface->count)
        return number > 0 || rm_fail(error, REEFMAP_FAILED,
                                     "The labels call the whole surface water, fish or diver. Check them and their "
                                     "class table, or try --model none.");
    part->segmentation =
        rm_segmentation_load(rm_stage_part_file(reef->stages, RM_STAGE_COLONIES, number), surface->count, error);
    if (!part->segmentation)
        return false;
    part->surface = g_steal_pointer(&surface);
    rm_surface_scale(part->surface, scale->factor);
    rm_segmentation_scale(part->segmentation, scale->factor);
    part->edits = rm_part_path(options->output, number, RM_EDITS_NAME);
    part->taglab = rm_part_path(options->output, number, RM_TAGLAB_FOLDER "/" RM_TAGLAB_PROJECT);
    part->options = (rm_ecology_options){.scaled = scale->known,
                                         .scale_error = scale->error,
                                         .local_errors = scale->local,
                                         .up_error = up_error(reef, number),
                                         .belt = metres_or_default(scale, options->belt),
                                         .least_diameter = metres_or_default(scale, options->least_diameter),
                                         .section_length = metres_or_default(scale, options->section_length),
                                         .edits = part->edits,
                                         .taglab = part->taglab,
                                         .labels = reef->labels,
                                         .by_model = rm_labels_are_a_models(rm_saved_labels(reef->stages))};
    part->options.history.blind_deletes =
        rm_json_strings(json_object_get(rm_stage_facts(reef->stages, RM_STAGE_COLONIES), "blind_deletes"));
    if (rm_reconstruction_imported(reef, number))
        limit_to_imported(part, rm_reconstruction_imported(reef, number), scale);
    return true;
}

void rm_part_clear(rm_part *part)
{
    rm_map_free(part->map);
    rm_surface_free(part->surface);
    rm_segmentation_free(part->segmentation);
    g_strfreev(part->options.history.applied);
    g_strfreev(part->options.history.blind_deletes);
    g_clear_pointer(&part->listed, g_array_unref);
    g_free(part->edits);
    g_free(part->taglab);
    *part = (rm_part){0};
}
