#include "semantics/segmenter.h"

#include <math.h>
#include <string.h>

#include "nn/builtin_model.h"
#include "nn/segformer.h"
#include "semantics/label_errors.h"
#include "semantics/sliding_window.h"

enum { DEFAULT_PIXELS = 1376 * 768, CORALSCAPES_WINDOW = 1024 };
G_STATIC_ASSERT(RM_NETWORK_SIDE_MULTIPLE % RM_SEGFORMER_MULTIPLE == 0);
static const float NEVER = -1e4F; /* a logit; finite, since logits are interpolated */

struct rm_segmenter {
    rm_network *network;
    char *origin;
    double pixels; /* in a picture, where the network leaves its size free */
    int window;    /* the side of its sliding windows; 0 if it sees whole pictures */
    bool channels[RM_CLASS_IDS];
};

bool rm_network_class_ids(const rm_network *network, const char *origin, bool channels[RM_CLASS_IDS],
                          reefmap_error *error)
{
    g_autofree char *text = rm_network_metadata(network, "class_ids");
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    memset(channels, !*words, RM_CLASS_IDS);
    for (char **word = words; *word; word++) {
        guint64 id = 0;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, RM_CLASS_IDS - 1, &id, NULL))
            return rm_fail(error, REEFMAP_BAD_INPUT,
                           "%s has '%.20s' in its metadata class_ids. List ids from 0 to %d, parted by commas.", origin,
                           *word, RM_CLASS_IDS - 1);
        channels[id] = true;
    }
    return true;
}

rm_segmenter *rm_segmenter_new(rm_network *network, const char *origin, reefmap_error *error)
{
    if (!network)
        return NULL;
    g_autoptr(rm_segmenter) segmenter = RM_NEW(rm_segmenter, network, g_strdup(origin), .pixels = DEFAULT_PIXELS);
    g_autofree char *pixels = rm_network_metadata(network, "pixels");
    if (pixels)
        segmenter->pixels = g_ascii_strtod(pixels, NULL);
    bool valid = rm_network_check_size(network, segmenter->pixels, error) &&
                 rm_network_class_ids(network, origin, segmenter->channels, error);
    return valid ? g_steal_pointer(&segmenter) : NULL;
}

rm_network *rm_builtin_network(reefmap_error *error)
{
    rm_model_file file = rm_builtin_model();
    return rm_network_from_bytes(file.onnx, file.size, RM_BUILTIN_ORIGIN, 1, error);
}

static rm_classes *lacks_table(const char *model, const char *path, reefmap_error *error)
{
    rm_fail(error, REEFMAP_BAD_INPUT,
            "%s does not name its classes. Give their table with --classes (`--classes coralscapes` for a model of "
            "Coralscapes' ids), or put it in %s.",
            model, path);
    return NULL;
}

static char *metadata_text(const rm_network *network, const char *key)
{
    g_autofree char *bytes = rm_network_metadata(network, key);
    return bytes ? g_utf8_make_valid(bytes, -1) : NULL;
}

static rm_classes *table_of_metadata(const char *text, const char *origin, reefmap_error *error)
{
    return g_str_equal(text, "coralscapes") ? rm_classes_open(text, error) : rm_classes_from_csv(text, origin, error);
}

rm_classes *rm_classes_of_onnx(const rm_network *network, const char *path, reefmap_error *error)
{
    size_t stem = strlen(path) - (g_str_has_suffix(path, ".onnx") ? strlen(".onnx") : 0);
    g_autofree char *beside = g_strdup_printf("%.*s.csv", (int)stem, path);
    if (g_file_test(beside, G_FILE_TEST_EXISTS))
        return rm_classes_open(beside, error);
    g_autofree char *text = metadata_text(network, "classes");
    return text ? table_of_metadata(text, path, error) : lacks_table(path, beside, error);
}

static bool take_errors(const rm_network *network, const char *model, rm_classes *classes, reefmap_error *error)
{
    g_autofree char *errors = metadata_text(network, "errors");
    g_autofree char *table = metadata_text(network, "classes");
    g_autofree char *origin = g_strconcat(model, " (metadata errors)", NULL);
    if (!errors || !table)
        return !errors || rm_label_errors_from_csv(classes, errors, origin, error);
    /* The errors go by the model's own names, which the table in use may have changed. */
    g_autofree rm_classes *own = table_of_metadata(table, model, error);
    if (!own || !rm_label_errors_from_csv(own, errors, origin, error))
        return false;
    rm_label_errors_copy(classes, own, NULL);
    return true;
}

bool rm_segmenter_describe(const rm_segmenter *segmenter, rm_classes *classes, reefmap_error *error)
{
    bool ids[RM_CLASS_IDS];
    memcpy(ids, segmenter->channels, sizeof ids);
    ids[classes->zero_moved_to] = segmenter->channels[0];
    rm_classes_set_detectable(classes, ids);
    return take_errors(segmenter->network, segmenter->origin, classes, error);
}

bool rm_borrow_builtin_errors(rm_classes *classes, reefmap_error *error)
{
    g_autoptr(rm_network) network = rm_builtin_network(error);
    if (!network || !take_errors(network, RM_BUILTIN_ORIGIN, classes, error))
        return false;
    RM_EACH_OF (rm_label_error, row, classes->errors, classes->error_count) {
        row->cover_bias = NAN;
        row->frames = 0;
    }
    return true;
}

static const json_t *label_of(const rm_weights *weights, int id)
{
    g_autofree char *key = g_strdup_printf("%d", id);
    return json_object_get(json_object_get(rm_weights_config(weights), "id2label"), key);
}

static bool has_coralscapes_outputs(const rm_weights *weights)
{
    return json_object_size(json_object_get(rm_weights_config(weights), "id2label")) == RM_CORALSCAPES_OUTPUTS;
}

/* A configuration's names say nothing of what is water or forms colonies, so only Coralscapes' are enough. The
 * published models have none: they map each of their 40 ids to itself. */
static rm_classes *table_of_folder(const rm_weights *weights, const rm_job *job, reefmap_error *error)
{
    const char *folder = rm_weights_folder(weights);
    const char *own = RM_PATH(folder, RM_CLASSES_FILE);
    if (g_file_test(own, G_FILE_TEST_EXISTS))
        return rm_classes_open(own, error);
    g_autofree rm_classes *classes = rm_classes_open("coralscapes", error);
    bool named = true, numbered = has_coralscapes_outputs(weights);
    for (int id = 1; id < RM_CORALSCAPES_OUTPUTS; id++) {
        const json_t *label = label_of(weights, id);
        g_autofree char *digits = g_strdup_printf("%d", id);
        named &= json_is_string(label) && rm_classes_find(classes, json_string_value(label)) == id;
        numbered &= json_integer_value(label) == id || g_strcmp0(json_string_value(label), digits) == 0;
    }
    if (numbered)
        rm_job_note(job, "assumed_coralscapes",
                    "%s numbers its 40 classes as the published Coralscapes models do, and is taken for one.", folder);
    return named || numbered ? g_steal_pointer(&classes) : lacks_table(folder, own, error);
}

rm_segmenter *rm_segmenter_from_folder(const char *folder, rm_classes **classes, const rm_job *job,
                                       reefmap_error *error)
{
    g_autoptr(rm_weights) weights = rm_weights_open(folder, error);
    if (!weights)
        return NULL;
    const char *type = json_string_value(json_object_get(rm_weights_config(weights), "model_type"));
    if (g_strcmp0(type, "segformer") != 0)
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "%s holds a model of type '%s', not a SegFormer. Export other segmenters to ONNX.", folder,
                            type ? type : "");
    if (!*classes)
        *classes = table_of_folder(weights, job, error);
    rm_segmenter *segmenter =
        *classes ? rm_segmenter_new(rm_segformer_new(weights, rm_pool_threads(job->pool), error), folder, error) : NULL;
    if (segmenter && has_coralscapes_outputs(weights))
        segmenter->window = CORALSCAPES_WINDOW;
    return segmenter;
}

void rm_segmenter_free(rm_segmenter *segmenter)
{
    if (!segmenter)
        return;
    rm_network_free(segmenter->network);
    g_free(segmenter->origin);
    g_free(segmenter);
}

void rm_segmenter_picture_size(const rm_segmenter *segmenter, int frame_width, int frame_height, int *width,
                               int *height)
{
    if (segmenter->window)
        rm_sliding_window_size(segmenter->window, frame_width, frame_height, width, height);
    else
        rm_network_fit_size(segmenter->network, segmenter->pixels, frame_width, frame_height, width, height);
}

static bool infer(rm_segmenter *segmenter, const rm_image *rgb, rm_tensor *logits, reefmap_error *error)
{
    if (segmenter->window)
        return rm_sliding_window_run(segmenter->network, segmenter->window, rgb, logits, error);
    g_auto(rm_tensor) input = rm_tensor_from_box(rgb, 0, 0, rgb->width, rgb->height);
    return rm_network_run(segmenter->network, &input, logits, 1, error);
}

bool rm_segmenter_run(rm_segmenter *segmenter, const rm_image *rgb, rm_labels *labels, reefmap_error *error)
{
    g_auto(rm_tensor) logits = {0};
    if (!infer(segmenter, rgb, &logits, error))
        return false;
    const int64_t *shape = logits.shape;
    if (logits.rank != 4 || shape[0] != 1 || shape[1] < 2 || shape[1] > RM_CLASS_IDS || shape[2] < 1 ||
        shape[2] > rgb->height || shape[3] < 1 || shape[3] > rgb->width)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "%s is no segmenter: its first output must be 1 x classes x rows x columns, with 2 to %d "
                       "classes, and no larger than its input.",
                       segmenter->origin, RM_CLASS_IDS);
    float *logit = logits.values;
    for (int channel = 0; channel < shape[1]; channel++)
        for (const float *end = logit + shape[2] * shape[3]; logit < end; logit++) {
            *logit = segmenter->channels[channel] ? *logit : NEVER;
            if (isnan(*logit))
                return rm_fail(error, REEFMAP_BAD_INPUT,
                               "%s gives values that are not numbers. Are its weights damaged?", segmenter->origin);
        }
    *labels =
        rm_labels_from_logits(logits.values, (int)shape[1], (int)shape[3], (int)shape[2], rgb->width, rgb->height);
    return true;
}
