#include "semantics/fewshot/train.h"

#include <math.h>

#include "semantics/fewshot/cover_errors.h"
#include "semantics/fewshot/samples.h"

/* Long sides, in pixels. Photos share a budget of patches, each of which takes about half a millisecond. */
enum { CLOSE_UP_SIDE = 256, FRAME_SIDE = 896, MIN_PHOTO_SIDE = 512, MAX_PHOTO_SIDE = 3584, PATCH_BUDGET = 150000 };

enum { MIN_EVIDENCE = 2 }; /* samples */

static bool has_close_ups(const rm_dataset *dataset)
{
    return rm_dataset_at(dataset, 0)->id != RM_UNLABELLED;
}

static int default_side(const rm_dataset *dataset)
{
    if (has_close_ups(dataset))
        return CLOSE_UP_SIDE;
    double side = RM_BUILTIN_PATCH * sqrt(4.0 / 3 * PATCH_BUDGET / dataset->list->len);
    return dataset->footage ? FRAME_SIDE : (int)CLAMP(side, MIN_PHOTO_SIDE, MAX_PHOTO_SIDE);
}

static bool holds_out_strips(const rm_dataset *dataset)
{
    return dataset->list->len < RM_KERNEL_RIDGE_FOLDS && !has_close_ups(dataset);
}

static int fold_of(const rm_dataset *dataset, const rm_labelled_sample *sample)
{
    int strip = CLAMP((int)(sample->across * RM_KERNEL_RIDGE_FOLDS), 0, RM_KERNEL_RIDGE_FOLDS - 1);
    return holds_out_strips(dataset) ? strip : rm_dataset_at(dataset, sample->item)->fold;
}

/* Gives the classes that have samples their places among the head's outputs, and returns how many they are. */
static int number_classes(const GArray *samples, rm_fewshot_model *model, uint8_t *output_of)
{
    bool used[RM_CLASS_IDS] = {0};
    for (guint i = 0; i < samples->len; i++)
        used[g_array_index(samples, rm_labelled_sample, i).id] = true;
    int count = 0;
    for (int id = 1; id < RM_CLASS_IDS; id++)
        if (used[id]) {
            output_of[id] = (uint8_t)count;
            model->ids[count++] = (uint8_t)id;
        }
    return count;
}

/* A class of the built-in model that the table names stays a class if the samples all but missed it: they are then no
 * evidence against it. Adds those to the model's `count` outputs, and returns the new count. */
static int keep_unmet_classes(const rm_classes *coralscapes, const rm_backbone *backbone, const rm_matrix *prior,
                              rm_fewshot_model *model, int count)
{
    bool outputs[RM_CLASS_IDS] = {0};
    for (int c = 0; c < count; c++)
        outputs[model->ids[c]] = true;
    for (int k = 0; k < prior->columns; k++) {
        int id = rm_classes_find(model->classes, coralscapes->by_id[backbone->prior_ids[k]].name);
        double expected_samples = 0;
        for (int i = 0; i < prior->rows; i++)
            expected_samples += rm_matrix_row(prior, i)[k];
        if (id && !outputs[id] && expected_samples < MIN_EVIDENCE) {
            outputs[id] = true;
            model->ids[count++] = (uint8_t)id;
        }
    }
    return count;
}

/* The higher, the more alike. */
static int kinship(const rm_class *builtin, const rm_class *taught, bool same_name)
{
    bool same_kind = builtin->dropped == taught->dropped && builtin->in_cover == taught->in_cover &&
                     rm_class_is_living_coral(builtin) == rm_class_is_living_coral(taught);
    return same_name ? 3 : same_kind + (same_kind && builtin->growth == taught->growth);
}

/* Each class of the built-in model is related to the taught classes that are most like it. */
static rm_matrix affinity_of(const rm_classes *coralscapes, const rm_backbone *backbone, const rm_fewshot_model *model,
                             int count)
{
    rm_matrix affinity = rm_matrix_new(backbone->prior_count, count);
    for (int k = 0; k < affinity.rows; k++) {
        const rm_class *builtin = &coralscapes->by_id[backbone->prior_ids[k]];
        int namesake = rm_classes_find(model->classes, builtin->name), kinships[RM_CLASS_IDS] = {0}, best = 0;
        for (int c = 0; c < count; c++) {
            kinships[c] = kinship(builtin, &model->classes->by_id[model->ids[c]], model->ids[c] == namesake);
            best = MAX(best, kinships[c]);
        }
        for (int c = 0; c < count; c++)
            rm_matrix_row(&affinity, k)[c] = (float)(kinships[c] == best);
    }
    return affinity;
}

static int argmax_of_rows(const rm_matrix *logits, int first, int count)
{
    int best = 0;
    double highest = -INFINITY;
    for (int c = 0; c < logits->columns; c++) {
        double sum = 0;
        for (int row = first; row < first + count; row++)
            sum += rm_matrix_row(logits, row)[c];
        best = sum > highest ? c : best;
        highest = fmax(highest, sum);
    }
    return best;
}

/* Each `run` of samples gets one answer: a close-up is judged whole. */
static void score(const rm_fewshot_model *model, int taught_classes, const rm_matrix *held_out, const uint8_t *truth,
                  int run, reefmap_accuracy *accuracy)
{
    int right[RM_CLASS_IDS] = {0}, predicted[RM_CLASS_IDS] = {0}, total = held_out->rows / run;
    for (int first = 0; first < held_out->rows; first += run) {
        int given = argmax_of_rows(held_out, first, run);
        accuracy->classes[truth[first]].samples++;
        predicted[given]++;
        right[given] += given == truth[first];
    }
    accuracy->class_count = taught_classes;
    for (int c = 0; c < taught_classes; c++) {
        reefmap_class_accuracy *class = &accuracy->classes[c];
        g_strlcpy(class->name, model->classes->by_id[model->ids[c]].name, sizeof class->name);
        class->recall_percent = 100.0 * right[c] / class->samples;
        class->precision_percent = predicted[c] ? 100.0 * right[c] / predicted[c] : NAN;
        accuracy->right_percent += 100.0 * right[c] / total;
        accuracy->mean_iou_percent += 100.0 * right[c] / (class->samples + predicted[c] - right[c]) / taught_classes;
    }
}

static void estimate_errors(const rm_dataset *dataset, const GArray *samples, const rm_matrix *held_out,
                            rm_fewshot_model *model)
{
    g_autofree rm_validation_point *points = g_new(rm_validation_point, samples->len);
    for (int i = 0; i < held_out->rows; i++) {
        const rm_labelled_sample *sample = &g_array_index(samples, rm_labelled_sample, i);
        int frame =
            holds_out_strips(dataset) ? sample->item * RM_KERNEL_RIDGE_FOLDS + fold_of(dataset, sample) : sample->item;
        points[i] = (rm_validation_point){frame, (uint8_t)sample->id, model->ids[argmax_of_rows(held_out, i, 1)],
                                          sample->weight};
    }
    rm_cover_errors_estimate(model->classes, points, held_out->rows);
}

typedef struct {
    const rm_sample_set *samples;
    const rm_kernel_basis *basis;
    const uint8_t *classes;
    const float *weights;
    rm_pool *pool;
} training;

static rm_kernel_ridge fit_head(const training *t, rm_matrix prior, rm_matrix affinity, rm_matrix *held_out)
{
    return rm_kernel_ridge_fit(&(rm_training_samples){t->basis, prior, t->classes, t->weights, affinity}, t->pool,
                               held_out);
}

static rm_matrix filled(int rows, int columns, float value)
{
    rm_matrix matrix = rm_matrix_new(rows, columns);
    for (size_t i = 0; i < (size_t)rows * columns; i++)
        matrix.values[i] = value;
    return matrix;
}

/* McNemar's test, one-sided at 5%. */
static bool is_clearly_better(const rm_matrix *held_out, const rm_matrix *rival, const uint8_t *truth)
{
    int wins = 0, losses = 0;
    for (int i = 0; i < held_out->rows; i++) {
        bool right = argmax_of_rows(held_out, i, 1) == truth[i], rival_right = argmax_of_rows(rival, i, 1) == truth[i];
        wins += right && !rival_right;
        losses += rival_right && !right;
    }
    return wins - losses > 1.645 * sqrt(wins + losses);
}

/* On pictures unlike any that the built-in model knows, its answers only mislead. So a head on a uniform prior, with
 * the `count` taught classes alone, takes over where cross-validation shows it to be better. */
static void choose_head(const training *t, const rm_backbone *backbone, int count, rm_fewshot_model *model,
                        rm_matrix *held_out)
{
    reefmap_error never;
    g_autofree rm_classes *coralscapes = rm_classes_open("coralscapes", &never);
    const rm_matrix *prior = &t->samples->prior;
    int outputs = keep_unmet_classes(coralscapes, backbone, prior, model, count);
    g_auto(rm_matrix) affinity = affinity_of(coralscapes, backbone, model, outputs);
    model->head = fit_head(t, *prior, affinity, held_out);

    g_auto(rm_matrix) uniform = filled(prior->rows, prior->columns, 1.0F / (float)prior->columns);
    g_auto(rm_matrix) unrelated = filled(prior->columns, count, 1), plain_held_out = {0};
    g_auto(rm_kernel_ridge) plain = fit_head(t, uniform, unrelated, &plain_held_out);
    if (is_clearly_better(&plain_held_out, held_out, t->classes)) {
        rm_kernel_ridge_clear(&model->head);
        rm_matrix_clear(held_out);
        model->head = plain;
        *held_out = plain_held_out;
        plain = (rm_kernel_ridge){0};
        plain_held_out = (rm_matrix){0};
    }
    bool detectable[RM_CLASS_IDS] = {0};
    for (int c = 0; c < held_out->columns; c++)
        detectable[model->ids[c]] = true;
    rm_classes_set_detectable(model->classes, detectable);
}

static double mean_positive_weight(const GArray *samples)
{
    double sum = 0, count = 0;
    for (guint i = 0; i < samples->len; i++) {
        sum += g_array_index(samples, rm_labelled_sample, i).weight;
        count += g_array_index(samples, rm_labelled_sample, i).weight > 0;
    }
    return sum / count;
}

static rm_fewshot_model *fit_model(const rm_dataset *dataset, const rm_backbone *backbone, rm_sample_set *samples,
                                   rm_pool *pool, reefmap_accuracy *accuracy, reefmap_error *error)
{
    g_autoptr(rm_fewshot_model) model = g_new0(rm_fewshot_model, 1);
    model->classes = g_memdup2(dataset->classes, sizeof(rm_classes));
    uint8_t output_of[RM_CLASS_IDS] = {0};
    int count = number_classes(samples->list, model, output_of), total = samples->features.rows;
    if (count < 2)
        return rm_fail_null(error, REEFMAP_BAD_INPUT,
                            "The labels hold %d class, and a model needs two or more. Label the seabed too.", count);
    bool close_ups = has_close_ups(dataset);
    model->side = close_ups ? FRAME_SIDE : MAX(RM_FEWSHOT_MODEL_MIN_SIDE, samples->median_side);
    g_autofree uint8_t *classes = g_new0(uint8_t, total), *folds = g_new0(uint8_t, total);
    g_autofree float *weights = g_new0(float, total);
    double mean_weight = mean_positive_weight(samples->list);
    for (int i = 0; i < total; i++) {
        const rm_labelled_sample *sample = &g_array_index(samples->list, rm_labelled_sample, i);
        classes[i] = output_of[sample->id];
        folds[i] = (uint8_t)fold_of(dataset, sample);
        weights[i] = sample->weight > 0 ? (float)(sample->weight / mean_weight) : 1;
    }
    g_auto(rm_matrix) held_out = {0};
    g_autoptr(rm_kernel_basis) basis = rm_kernel_basis_new(&samples->features, classes, folds, pool);
    choose_head(&(training){samples, basis, classes, weights, pool}, backbone, count, model, &held_out);
    *accuracy = (reefmap_accuracy){.unit = close_ups ? "close-ups" : "points",
                                   .held_out = holds_out_strips(dataset) ? "strips of the pictures" : "pictures"};
    score(model, count, &held_out, classes, close_ups ? total / (int)dataset->list->len : 1, accuracy);
    estimate_errors(dataset, samples->list, &held_out, model);
    return g_steal_pointer(&model);
}

rm_fewshot_model *rm_fewshot_train(const rm_dataset *dataset, int side, const rm_job *job, reefmap_accuracy *accuracy,
                                   reefmap_error *error)
{
    g_auto(rm_backbone) backbone = {0};
    g_auto(rm_sample_set) samples = {0};
    bool sampled = rm_backbone_open(&backbone, false, job, error) &&
                   rm_dataset_sample(dataset, &backbone, side ? side : default_side(dataset), job, &samples, error) &&
                   rm_job_progress(job, "learning", 0.9, error);
    return sampled ? fit_model(dataset, &backbone, &samples, job->pool, accuracy, error) : NULL;
}
