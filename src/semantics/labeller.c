#include "semantics/labeller.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "nn/builtin_model.h"
#include "nn/catalogue.h"
#include "nn/weights.h"
#include "semantics/fewshot/model.h"
#include "semantics/instance_masks.h"
#include "semantics/label_errors.h"
#include "semantics/masks.h"
#include "semantics/segmenter.h"
#include "system/files.h"

enum { SMALL_NETWORK_BYTES = 32 << 20 }; /* so small that several frames may run side by side */
enum { SMALL_NETWORK_SIDE = 672 };       /* pixels: the width of a frame that takes SMALL_NETWORK_SECONDS */
static const double SMALL_NETWORK_SECONDS = 0.4, LARGE_NETWORK_SECONDS = 5;

/* It has masks, a segmenter, a detector, or a taught model with its backbone. */
struct rm_labeller {
    rm_labeller_info info;
    char *name;
    rm_classes *classes;
    GChecksum *fingerprint;
    GHashTable *masks, *instance_masks;
    rm_segmenter *segmenter;
    rm_detector *detector;
    rm_fewshot_model *taught;
    rm_backbone backbone;
    rm_pool *pool;
};

static void stamp_file(rm_labeller *labeller, const char *path)
{
    GStatBuf facts = {0};
    g_stat(path, &facts);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *stamp =
        g_strdup_printf("%s %jd %jd\n", name, (intmax_t)facts.st_size, (intmax_t)rm_modified_ns(path));
    g_checksum_update(labeller->fingerprint, (const guchar *)stamp, -1);
}

/* Reads the first, so that instance masks of the wrong kind are refused before the long work. */
static bool open_instance_masks(rm_labeller *labeller, const char *folder, reefmap_error *error)
{
    labeller->instance_masks = rm_instance_masks_list(folder, error);
    if (!labeller->instance_masks)
        return false;
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_values(labeller->instance_masks), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        stamp_file(labeller, path->data);
    g_auto(rm_image) first = {0};
    return !paths || rm_instance_mask_read(paths->data, &first, error);
}

static bool open_masks(rm_labeller *labeller, const char *folder, const char *classes, reefmap_error *error)
{
    labeller->masks = rm_masks_list(folder, error);
    if (!labeller->masks || !open_instance_masks(labeller, folder, error))
        return false;
    labeller->classes = rm_classes_of_folder(classes, folder, "coralscapes", error);
    stamp_file(labeller, RM_PATH(folder, RM_LABEL_ERRORS_FILE));
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_values(labeller->masks), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        stamp_file(labeller, path->data);
    g_autoptr(GList) frames = g_hash_table_get_keys(labeller->masks);
    labeller->info.first_mask = INT_MAX;
    for (const GList *frame = frames; frame; frame = frame->next) {
        labeller->info.first_mask = MIN(labeller->info.first_mask, GPOINTER_TO_INT(frame->data));
        labeller->info.last_mask = MAX(labeller->info.last_mask, GPOINTER_TO_INT(frame->data));
    }
    g_auto(rm_labels) first = {0}; /* so that masks of the wrong kind are refused before the long work */
    const char *first_path = g_hash_table_lookup(labeller->masks, GINT_TO_POINTER(labeller->info.first_mask));
    if (!labeller->classes || !rm_label_errors_load(labeller->classes, folder, error) ||
        !rm_mask_read(first_path, labeller->classes, &first, error))
        return false;
    labeller->info.mask_width = first.ids.width;
    labeller->info.mask_height = first.ids.height;
    return true;
}

/* A table that is given may rename and regroup a model's classes. But it is read by id, so another model's table would
 * pass water off as coral. */
static bool use_coralscapes_table(rm_labeller *labeller, const char *model, reefmap_error *error)
{
    g_autofree rm_classes *own = rm_classes_open("coralscapes", error);
    if (!labeller->classes) {
        labeller->classes = g_steal_pointer(&own);
        return true;
    }
    for (int id = 1; *own->by_id[id].name; id++)
        if (rm_classes_find(labeller->classes, own->by_id[id].name) == id ||
            (own->by_id[id].dropped && labeller->classes->by_id[id].dropped))
            return true;
    return rm_fail(
        error, REEFMAP_BAD_INPUT,
        "The table of --classes is not for the %s model, whose class 1 is '%s'. Leave it out, or start from the "
        "tables/classes.csv of a survey that this model labelled.",
        model, own->by_id[1].name);
}

static bool use_segmenter(rm_labeller *labeller, rm_segmenter *segmenter, double seconds, reefmap_error *error)
{
    labeller->segmenter = segmenter;
    labeller->info.seconds = seconds;
    return segmenter && rm_segmenter_describe(segmenter, labeller->classes, error);
}

static bool open_builtin(rm_labeller *labeller, reefmap_error *error)
{
    g_checksum_update(labeller->fingerprint, (const guchar *)rm_builtin_model().sha256, -1);
    return use_coralscapes_table(labeller, "builtin", error) &&
           use_segmenter(labeller, rm_segmenter_new(rm_builtin_network(error), RM_BUILTIN_ORIGIN, error),
                         SMALL_NETWORK_SECONDS, error);
}

static bool open_folder(rm_labeller *labeller, const char *folder, const rm_job *job, reefmap_error *error)
{
    stamp_file(labeller, RM_PATH(folder, RM_WEIGHTS_FILE));
    stamp_file(labeller, RM_PATH(folder, RM_LABEL_ERRORS_FILE));
    return use_segmenter(labeller, rm_segmenter_from_folder(folder, &labeller->classes, job, error),
                         LARGE_NETWORK_SECONDS, error) &&
           rm_label_errors_load(labeller->classes, folder, error);
}

/* No error in cover is published for these models. The built-in one is the smaller, and learnt from far fewer frames of
 * the same data set, so its errors stand in for theirs. */
static bool open_coralscapes(rm_labeller *labeller, const char *folder, const rm_job *job, reefmap_error *error)
{
    return use_coralscapes_table(labeller, "coralscapes", error) && open_folder(labeller, folder, job, error) &&
           (labeller->classes->error_count || rm_borrow_builtin_errors(labeller->classes, error));
}

static bool open_default(rm_labeller *labeller, const rm_job *job, reefmap_error *error)
{
    reefmap_error why = {0};
    g_autofree char *folder = rm_catalogue_try(rm_catalogue_find(RM_DEFAULT_MODEL), job, &why);
    if (folder)
        return open_coralscapes(labeller, folder, job, error);
    rm_job_note(job, "builtin_model",
                "The built-in model labels the frames, since the Coralscapes model is not on this computer. `reefmap "
                "model get` fetches that where there is a network. (%s)",
                why.message);
    labeller->info.fell_back = true;
    return open_builtin(labeller, error);
}

/* A table that is given may change colours, groups and roles. Its classes are matched to the model's by name. */
static bool open_taught(rm_labeller *labeller, const char *path, const rm_job *job, reefmap_error *error)
{
    rm_fewshot_model *model = labeller->taught = rm_fewshot_model_read(path, error);
    if (!model)
        return false;
    if (!labeller->classes)
        labeller->classes = g_memdup2(model->classes, sizeof(rm_classes));
    uint8_t new_ids[RM_CLASS_IDS] = {0};
    for (int id = 1; id < RM_CLASS_IDS; id++)
        new_ids[id] = (uint8_t)rm_classes_find(labeller->classes, model->classes->by_id[id].name);
    bool taught[RM_CLASS_IDS] = {0};
    for (int i = 0; i < model->head.weights.rows; i++) {
        if (!new_ids[model->ids[i]])
            return rm_fail(error, REEFMAP_BAD_INPUT, "The class table lacks '%s', which %s was taught. Add it.",
                           model->classes->by_id[model->ids[i]].name, path);
        model->ids[i] = new_ids[model->ids[i]];
        taught[model->ids[i]] = true;
    }
    rm_classes_set_detectable(labeller->classes, taught);
    rm_label_errors_copy(labeller->classes, model->classes, new_ids);
    double area = pow((double)model->side / SMALL_NETWORK_SIDE, 2);
    labeller->info.seconds = model->on_dino ? LARGE_NETWORK_SECONDS : SMALL_NETWORK_SECONDS * area;
    labeller->pool = job->pool;
    return rm_backbone_open(&labeller->backbone, model->on_dino, job, error);
}

static bool open_onnx(rm_labeller *labeller, const char *path, const rm_job *job, reefmap_error *error)
{
    size_t size = 0;
    if (!rm_file_size(path, &size, error))
        return false;
    bool small = size <= SMALL_NETWORK_BYTES;
    g_autoptr(rm_network) network = rm_network_from_file(path, small ? 1 : rm_pool_threads(job->pool), error);
    if (network && !labeller->classes)
        labeller->classes = rm_classes_of_onnx(network, path, error);
    if (!network || !labeller->classes)
        return false;
    if (!rm_is_detector(network))
        return use_segmenter(labeller, rm_segmenter_new(g_steal_pointer(&network), path, error),
                             small ? SMALL_NETWORK_SECONDS : LARGE_NETWORK_SECONDS, error);
    labeller->info.seconds = LARGE_NETWORK_SECONDS;
    labeller->info.detector = labeller->detector =
        rm_detector_new(g_steal_pointer(&network), labeller->classes, path, error);
    return labeller->detector != NULL;
}

static bool open_named(rm_labeller *labeller, const char *model, const rm_job *job, reefmap_error *error)
{
    if (strcmp(model, "builtin") == 0)
        return open_builtin(labeller, error);
    const rm_catalogue_entry *published = rm_catalogue_find(model);
    if (published && strcmp(published->name, RM_FEATURE_MODEL) != 0 && strcmp(published->name, RM_OUTLINE_MODEL) != 0) {
        g_autofree char *folder = rm_catalogue_get(published, job, error);
        return folder && open_coralscapes(labeller, folder, job, error);
    }
    if (g_file_test(model, G_FILE_TEST_IS_DIR))
        return open_folder(labeller, model, job, error);
    if (!g_file_test(model, G_FILE_TEST_IS_REGULAR))
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "There is no model '%s'. Give coralscapes, coralscapes-b5, builtin, a file of `reefmap teach`, "
                       "an ONNX file, or a SegFormer's folder.",
                       model);
    stamp_file(labeller, model);
    if (rm_is_fewshot_model_file(model))
        return open_taught(labeller, model, job, error);
    return open_onnx(labeller, model, job, error);
}

static bool open_model(rm_labeller *labeller, const rm_labeller_options *options, const rm_job *job,
                       reefmap_error *error)
{
    if (options->classes) {
        labeller->classes = rm_classes_open(options->classes, error);
        if (!labeller->classes)
            return false;
    }
    return options->model ? open_named(labeller, options->model, job, error) : open_default(labeller, job, error);
}

rm_labeller *rm_labeller_open(const rm_labeller_options *options, const rm_job *job, reefmap_error *error)
{
    g_autoptr(rm_labeller) labeller = g_new0(rm_labeller, 1);
    labeller->fingerprint = g_checksum_new(G_CHECKSUM_MD5);
    if (options->masks ? !open_masks(labeller, options->masks, options->classes, error)
                       : !open_model(labeller, options, job, error))
        return NULL;
    if (labeller->segmenter || labeller->taught)
        rm_label_errors_mark_unmeasured(labeller->classes);
    const char *unnamed = labeller->info.fell_back ? "builtin" : RM_DEFAULT_MODEL;
    const char *model = options->model ? options->model : unnamed;
    g_autofree char *table = rm_classes_to_csv(labeller->classes);
    g_checksum_update(labeller->fingerprint, (const guchar *)table, -1);
    labeller->info.name = labeller->name = g_strdup(options->masks ? "masks" : model);
    labeller->info.fingerprint = g_checksum_get_string(labeller->fingerprint);
    labeller->info.classes = labeller->classes;
    return g_steal_pointer(&labeller);
}

void rm_labeller_free(rm_labeller *labeller)
{
    if (!labeller)
        return;
    g_clear_pointer(&labeller->masks, g_hash_table_unref);
    g_clear_pointer(&labeller->instance_masks, g_hash_table_unref);
    rm_segmenter_free(labeller->segmenter);
    rm_detector_free(labeller->detector);
    rm_fewshot_model_free(labeller->taught);
    rm_backbone_clear(&labeller->backbone);
    g_checksum_free(labeller->fingerprint);
    g_free(labeller->classes);
    g_free(labeller->name);
    g_free(labeller);
}

const rm_labeller_info *rm_labeller_about(const rm_labeller *labeller)
{
    return &labeller->info;
}

bool rm_labeller_picture_size(const rm_labeller *labeller, int filmed_width, int filmed_height, int *width, int *height)
{
    if (labeller->segmenter)
        rm_segmenter_picture_size(labeller->segmenter, filmed_width, filmed_height, width, height);
    if (labeller->taught)
        rm_backbone_picture_size(&labeller->backbone, filmed_width, filmed_height, labeller->taught->side, width,
                                 height);
    return !labeller->masks;
}

bool rm_labeller_has(const rm_labeller *labeller, int frame_index)
{
    return !labeller->masks || g_hash_table_contains(labeller->masks, GINT_TO_POINTER(frame_index));
}

bool rm_labeller_run(rm_labeller *labeller, int frame_index, const rm_image *rgb, rm_labels *labels,
                     reefmap_error *error)
{
    *labels = (rm_labels){0};
    if (labeller->detector)
        return rm_fail(error, REEFMAP_BAD_INPUT, "%s gives boxes, not masks. Use `reefmap detect` or `reefmap map`.",
                       labeller->name);
    if (labeller->masks) {
        const char *path = g_hash_table_lookup(labeller->masks, GINT_TO_POINTER(frame_index));
        const char *instances = g_hash_table_lookup(labeller->instance_masks, GINT_TO_POINTER(frame_index));
        return !path || (rm_mask_read(path, labeller->classes, labels, error) &&
                         (!instances || rm_instance_mask_read(instances, &labels->instances, error)));
    }
    if (labeller->taught)
        return rm_fewshot_model_run(labeller->taught, &labeller->backbone, rgb, labeller->pool, labels, error);
    if (rm_segmenter_run(labeller->segmenter, rgb, labels, error) &&
        rm_labels_adopt(&labels->ids, labeller->classes, labeller->name, error))
        return true;
    rm_labels_clear(labels);
    return false;
}
