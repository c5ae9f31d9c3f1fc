/* With K the kernel between samples and centres and L L^T that among the centres, the rows of P = K L^-T are features
 * in which plain ridge regression equals the kernel's (Nystrom's method, Williams and Seeger 2001). It is exact when
 * every sample is a centre. */
#include "semantics/fewshot/kernel_ridge.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/random.h"
#include "semantics/fewshot/features.h"

enum { CHUNK_ROWS = 2048 };
static const float RIDGE = 0.2F, JITTER = 1e-3F;
static const float MEAN_RIDGE = 15; /* the affinity weighs as much as so many samples */
/* Parts of the mean squared distance between two samples, which sets the kernel's width. */
static const double TOKEN_DISTANCE = 0.6, TEXTURE_DISTANCE = 0.45, COLOUR_DISTANCE = 0.15;
/* Regression shrinks rare classes' scores. Dividing by this power of a class's share gives them their area back. */
static const double RARITY_POWER = 0.25, PSEUDO_COUNT = 3; /* added to each class's samples for its share */

void rm_kernel_ridge_clear(rm_kernel_ridge *head)
{
    rm_matrix *parts[] = {&head->mean, &head->scale, &head->bias, &head->centres, &head->weights};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        rm_matrix_clear(parts[i]);
}

static void fit_standardisation(const rm_matrix *features, rm_kernel_ridge *head)
{
    const double min_variance = 1e-4;
    int width = features->columns, colours = width - RM_COLOUR_FEATURES, tokens = colours - RM_TEXTURE_FEATURES;
    g_autofree double *sums = g_new0(double, width), *squares = g_new0(double, width);
    for (int row = 0; row < features->rows; row++)
        for (int k = 0; k < width; k++) {
            double value = rm_matrix_row(features, row)[k];
            sums[k] += value;
            squares[k] += value * value;
        }
    head->mean = rm_matrix_new(1, width);
    head->scale = rm_matrix_new(1, width);
    for (int k = 0; k < width; k++) {
        double mean = sums[k] / features->rows, variance = squares[k] / features->rows - mean * mean;
        double other = k < colours ? TEXTURE_DISTANCE / RM_TEXTURE_FEATURES : COLOUR_DISTANCE / RM_COLOUR_FEATURES;
        double distance = k < tokens ? TOKEN_DISTANCE / tokens : other;
        head->mean.values[k] = (float)mean;
        head->scale.values[k] = (float)sqrt(distance / (2 * (variance + min_variance)));
    }
}

static void standardise(const rm_kernel_ridge *head, rm_matrix *features)
{
    for (int row = 0; row < features->rows; row++) {
        float *values = rm_matrix_row(features, row);
        for (int k = 0; k < features->columns; k++)
            values[k] = (values[k] - head->mean.values[k]) * head->scale.values[k];
    }
}

static rm_matrix kernel(const rm_matrix *features, const rm_matrix *centres, rm_pool *pool)
{
    rm_matrix result = rm_matrix_products(features, centres, pool);
    g_autofree float *squared_norms = g_new(float, centres->rows);
    for (int j = 0; j < centres->rows; j++)
        squared_norms[j] = rm_floats_dot(rm_matrix_row(centres, j), rm_matrix_row(centres, j), centres->columns);
    for (int i = 0; i < features->rows; i++) {
        float squared_norm = rm_floats_dot(rm_matrix_row(features, i), rm_matrix_row(features, i), features->columns);
        float *row = rm_matrix_row(&result, i);
        for (int j = 0; j < centres->rows; j++)
            row[j] = expf(fminf(0, 2 * row[j] - squared_norm - squared_norms[j]));
    }
    return result;
}

typedef struct {
    double key;
    int sample;
} sort_key;

RM_DEFINE_ORDER(by_key, sort_key, item->key)

/* At random, with rare classes favoured. */
static rm_matrix choose_centres(const rm_matrix *features, const uint8_t *class)
{
    int count = features->rows, of_class[UINT8_MAX + 1] = {0};
    for (int i = 0; i < count; i++)
        of_class[class[i]]++;
    g_autofree sort_key *keys = g_new(sort_key, (guint)count);
    rm_random random = {1};
    for (int i = 0; i < count; i++)
        keys[i] = (sort_key){rm_random_between(&random, 0, sqrt(of_class[class[i]])), i};
    qsort(keys, (size_t)count, sizeof *keys, by_key);
    rm_matrix centres = rm_matrix_new(MIN(count, RM_KERNEL_RIDGE_MAX_CENTRES), features->columns);
    for (int j = 0; j < centres.rows; j++)
        memcpy(rm_matrix_row(&centres, j), rm_matrix_row(features, keys[j].sample),
               (size_t)centres.columns * sizeof(float));
    return centres;
}

struct rm_kernel_basis {
    rm_kernel_ridge shape; /* its mean, scale and centres */
    rm_matrix factor;      /* L */
    GArray *members[RM_KERNEL_RIDGE_FOLDS];
    rm_matrix whitened[RM_KERNEL_RIDGE_FOLDS]; /* P: a row a member */
    rm_matrix
        without[RM_KERNEL_RIDGE_FOLDS + 1]; /* Cholesky factors of P^T P + ridge I without each fold, and with all */
};

/* One fold's part of the normal equations. Y holds the classes' indicators, and Q the prior. */
typedef struct {
    rm_matrix prior;                /* Q: a row a member */
    rm_matrix ytp, qtp, qtq, ytq;   /* Y^T P, and so on */
    double of_class[UINT8_MAX + 1]; /* summed weights */
} fold;

static rm_matrix rows_of(const rm_matrix *matrix, const GArray *indices)
{
    rm_matrix rows = rm_matrix_new((int)indices->len, matrix->columns);
    for (int i = 0; i < rows.rows; i++)
        memcpy(rm_matrix_row(&rows, i), rm_matrix_row(matrix, g_array_index(indices, int, i)),
               (size_t)rows.columns * sizeof(float));
    return rows;
}

static void gather_fold(const rm_training_samples *samples, int number, rm_pool *pool, fold *f)
{
    const GArray *members = samples->basis->members[number];
    f->prior = rows_of(&samples->prior, members);
    g_auto(rm_matrix) pt = rm_matrix_transposed(&samples->basis->whitened[number]),
                      qt = rm_matrix_transposed(&f->prior);
    g_auto(rm_matrix) yt = rm_matrix_new(samples->affinity.columns, f->prior.rows);
    for (int i = 0; i < f->prior.rows; i++) {
        int sample = g_array_index(members, int, i), class = samples->class[sample];
        f->of_class[class] += samples->weight[sample];
        rm_matrix_row(&yt, class)[i] = 1;
    }
    f->ytp = rm_matrix_products(&yt, &pt, pool);
    f->qtp = rm_matrix_products(&qt, &pt, pool);
    f->qtq = rm_matrix_products(&qt, &qt, pool);
    f->ytq = rm_matrix_products(&yt, &qt, pool);
}

static void clear_fold(fold *f)
{
    rm_matrix *parts[] = {&f->prior, &f->ytp, &f->qtp, &f->qtq, &f->ytq};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        rm_matrix_clear(parts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fold, clear_fold)

static void add_scaled(rm_matrix *sum, const rm_matrix *term, float factor)
{
    if (!sum->values)
        *sum = rm_matrix_new(term->rows, term->columns);
    for (size_t i = 0; i < (size_t)term->rows * term->columns; i++)
        sum->values[i] += factor * term->values[i];
}

static fold sum_of_folds(const fold *folds, int left_out)
{
    fold sum = {0};
    for (int i = 0; i < RM_KERNEL_RIDGE_FOLDS; i++) {
        const fold *f = &folds[i];
        float included = i == left_out ? 0 : 1;
        add_scaled(&sum.ytp, &f->ytp, included);
        add_scaled(&sum.qtp, &f->qtp, included);
        add_scaled(&sum.qtq, &f->qtq, included);
        add_scaled(&sum.ytq, &f->ytq, included);
        for (int c = 0; c < f->ytp.rows; c++)
            sum.of_class[c] += included * f->of_class[c];
    }
    return sum;
}

/* Replaces each row b with (factor factor^T)^-1 b. */
static void solve(const rm_matrix *factor, rm_matrix *rows)
{
    rm_matrix_solve_lower(factor, rows);
    rm_matrix_solve_upper(factor, rows);
}

/* A row a class. Each column of the prior is expected to be its related classes, in proportion to their samples. */
static rm_matrix regress_mean(fold *sum, const rm_matrix *affinity)
{
    rm_matrix mean = {0};
    add_scaled(&mean, &sum->ytq, 1);
    for (int k = 0; k < affinity->rows; k++) {
        const float *related = rm_matrix_row(affinity, k);
        double total = 0;
        for (int c = 0; c < mean.rows; c++)
            total += related[c] * (sum->of_class[c] + JITTER);
        for (int c = 0; c < mean.rows; c++)
            rm_matrix_row(&mean, c)[k] += (float)(MEAN_RIDGE * related[c] * (sum->of_class[c] + JITTER) / total);
    }
    rm_matrix_cholesky(&sum->qtq, MEAN_RIDGE);
    solve(&sum->qtq, &mean);
    return mean;
}

static void multiply(rm_matrix matrix, float factor)
{
    for (size_t i = 0; i < (size_t)matrix.rows * matrix.columns; i++)
        matrix.values[i] *= factor;
}

/* Fits each class's indicator on all folds but one. Gives the weights of P and of Q, each with a row a class. */
static void regress(const fold *folds, int left_out, const rm_training_samples *samples, rm_matrix *weights,
                    rm_matrix *mean)
{
    g_auto(fold) sum = sum_of_folds(folds, left_out);
    *mean = regress_mean(&sum, &samples->affinity);
    g_auto(rm_matrix) ptq = rm_matrix_transposed(&sum.qtp), explained = rm_matrix_products(mean, &ptq, NULL);
    add_scaled(weights, &sum.ytp, 1);
    add_scaled(weights, &explained, -1);
    solve(&samples->basis->without[left_out], weights);
    double count = 0;
    for (int c = 0; c < mean->rows; c++)
        count += sum.of_class[c];
    for (int c = 0; c < mean->rows; c++) {
        float gain = (float)pow((sum.of_class[c] + PSEUDO_COUNT) / (count + PSEUDO_COUNT), -RARITY_POWER);
        multiply(rm_matrix_rows(weights, c, 1), gain);
        multiply(rm_matrix_rows(mean, c, 1), gain);
    }
}

typedef struct {
    fold folds[RM_KERNEL_RIDGE_FOLDS];
    const rm_training_samples *samples;
    rm_kernel_ridge *head;
    rm_matrix *held_out;
} cross_validation;

/* The index after the last fold leaves none out, and gives the head itself. */
static void fit_without(void *context, int left_out)
{
    const cross_validation *cv = context;
    g_auto(rm_matrix) weights = {0}, mean = {0};
    regress(cv->folds, left_out, cv->samples, &weights, &mean);
    if (left_out == RM_KERNEL_RIDGE_FOLDS) {
        add_scaled(&cv->head->weights, &weights, 1);
        cv->head->bias = rm_matrix_transposed(&mean);
        return;
    }
    const rm_kernel_basis *basis = cv->samples->basis;
    g_auto(rm_matrix) scores = rm_matrix_products(&basis->whitened[left_out], &weights, NULL),
                      of_prior = rm_matrix_products(&cv->folds[left_out].prior, &mean, NULL);
    add_scaled(&scores, &of_prior, 1);
    for (int i = 0; i < scores.rows; i++)
        memcpy(rm_matrix_row(cv->held_out, g_array_index(basis->members[left_out], int, i)), rm_matrix_row(&scores, i),
               (size_t)scores.columns * sizeof(float));
}

/* Temperature scaling (Guo et al. 2017): the factor that makes the softmax of held-out scores most likely. */
static float inverse_temperature(const rm_matrix *scores, const uint8_t *class)
{
    enum { STEPS = 16 };
    double best = 1, min_loss = INFINITY;
    for (int step = 0; step < STEPS; step++) {
        double factor = pow(1.2, step), loss = 0;
        for (int i = 0; i < scores->rows; i++) {
            const float *row = rm_matrix_row(scores, i);
            double sum = 0;
            for (int c = 0; c < scores->columns; c++)
                sum += exp(factor * (row[c] - row[class[i]]));
            loss += log(sum);
        }
        best = loss < min_loss ? factor : best;
        min_loss = fmin(loss, min_loss);
    }
    return (float)best;
}

static rm_matrix invert_lower(const rm_matrix *factor)
{
    g_auto(rm_matrix) columns = rm_matrix_new(factor->rows, factor->rows);
    for (int i = 0; i < factor->rows; i++)
        rm_matrix_row(&columns, i)[i] = 1;
    rm_matrix_solve_lower(factor, &columns);
    return rm_matrix_transposed(&columns);
}

static void factorise(void *without, int left_out)
{
    rm_matrix_cholesky((rm_matrix *)without + left_out, RIDGE);
}

rm_kernel_basis *rm_kernel_basis_new(rm_matrix *features, const uint8_t *class, const uint8_t *fold_of, rm_pool *pool)
{
    rm_kernel_basis *basis = g_new0(rm_kernel_basis, 1);
    fit_standardisation(features, &basis->shape);
    standardise(&basis->shape, features);
    basis->shape.centres = choose_centres(features, class);
    basis->factor = kernel(&basis->shape.centres, &basis->shape.centres, pool);
    rm_matrix_cholesky(&basis->factor, JITTER);
    g_auto(rm_matrix) whitening = invert_lower(&basis->factor);
    for (int f = 0; f < RM_KERNEL_RIDGE_FOLDS; f++) {
        basis->members[f] = RM_ARRAY_OF(int);
        for (int i = 0; i < features->rows; i++)
            if (fold_of[i] == f)
                g_array_append_val(basis->members[f], i);
        g_auto(rm_matrix) own = rows_of(features, basis->members[f]), gram = kernel(&own, &basis->shape.centres, pool);
        basis->whitened[f] = rm_matrix_triangular_products(&gram, &whitening, pool);
        g_auto(rm_matrix) pt = rm_matrix_transposed(&basis->whitened[f]), ptp = rm_matrix_lower_gram(&pt, pool);
        for (int left_out = 0; left_out <= RM_KERNEL_RIDGE_FOLDS; left_out++)
            if (left_out != f)
                add_scaled(&basis->without[left_out], &ptp, 1);
    }
    rm_parallel_for(pool, RM_KERNEL_RIDGE_FOLDS + 1, factorise, basis->without);
    return basis;
}

void rm_kernel_basis_free(rm_kernel_basis *basis)
{
    rm_kernel_ridge_clear(&basis->shape);
    rm_matrix_clear(&basis->factor);
    for (int f = 0; f < RM_KERNEL_RIDGE_FOLDS; f++) {
        g_array_unref(basis->members[f]);
        rm_matrix_clear(&basis->whitened[f]);
    }
    for (int f = 0; f <= RM_KERNEL_RIDGE_FOLDS; f++)
        rm_matrix_clear(&basis->without[f]);
    g_free(basis);
}

rm_kernel_ridge rm_kernel_ridge_fit(const rm_training_samples *samples, rm_pool *pool, rm_matrix *held_out)
{
    const rm_kernel_basis *basis = samples->basis;
    rm_kernel_ridge head = {0};
    add_scaled(&head.mean, &basis->shape.mean, 1);
    add_scaled(&head.scale, &basis->shape.scale, 1);
    add_scaled(&head.centres, &basis->shape.centres, 1);
    *held_out = rm_matrix_new(samples->prior.rows, samples->affinity.columns);
    cross_validation cv = {.samples = samples, .head = &head, .held_out = held_out};
    for (int f = 0; f < RM_KERNEL_RIDGE_FOLDS; f++)
        gather_fold(samples, f, pool, &cv.folds[f]);
    rm_parallel_for(pool, RM_KERNEL_RIDGE_FOLDS + 1, fit_without, &cv);
    for (int f = 0; f < RM_KERNEL_RIDGE_FOLDS; f++)
        clear_fold(&cv.folds[f]);
    rm_matrix_solve_upper(&basis->factor, &head.weights); /* from weights of P to weights of K */
    float logit_scale = inverse_temperature(held_out, samples->class);
    multiply(head.weights, logit_scale);
    multiply(head.bias, logit_scale);
    multiply(*held_out, logit_scale);
    return head;
}

rm_matrix rm_kernel_ridge_residual(const rm_kernel_ridge *head, rm_matrix *features, rm_pool *pool)
{
    standardise(head, features);
    rm_matrix logits = rm_matrix_new(head->weights.rows, features->rows);
    for (int first = 0; first < features->rows; first += CHUNK_ROWS) {
        rm_matrix chunk = rm_matrix_rows(features, first, MIN(CHUNK_ROWS, features->rows - first));
        g_auto(rm_matrix) gram = kernel(&chunk, &head->centres, pool);
        g_auto(rm_matrix) scores = rm_matrix_products(&head->weights, &gram, NULL);
        for (int c = 0; c < logits.rows; c++)
            memcpy(rm_matrix_row(&logits, c) + first, rm_matrix_row(&scores, c), (size_t)chunk.rows * sizeof(float));
    }
    return logits;
}

void rm_kernel_ridge_add_mean(const rm_kernel_ridge *head, const rm_matrix *prior, rm_matrix *logits)
{
    g_auto(rm_matrix) by_class = rm_matrix_transposed(&head->bias), mean = rm_matrix_products(&by_class, prior, NULL);
    for (size_t i = 0; i < (size_t)mean.rows * mean.columns; i++)
        logits->values[i] += mean.values[i];
}
