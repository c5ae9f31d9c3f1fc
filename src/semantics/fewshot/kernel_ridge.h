/* The head of a taught model: kernel ridge regression with a parametric mean. The mean maps the prior's probabilities
 * linearly to the taught classes, and a Gaussian kernel on the features fits the residual. Both have a closed form, so
 * cross-validation is cheap. */
#pragma once

#include <stdint.h>

#include "semantics/fewshot/matrix.h"

enum { RM_KERNEL_RIDGE_MAX_CENTRES = 1500, RM_KERNEL_RIDGE_FOLDS = 5 };

/* logit c = sum over k of prior[k] bias[k][c] + sum over j of weights[c][j] exp(-|(x - mean) scale - centres[j]|^2) */
typedef struct {
    rm_matrix mean, scale; /* one row each */
    rm_matrix bias, centres, weights;
} rm_kernel_ridge;

void rm_kernel_ridge_clear(rm_kernel_ridge *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_kernel_ridge, rm_kernel_ridge_clear)

/* The kernel's factorisations. They are most of the work, and serve heads on any prior. */
typedef struct rm_kernel_basis rm_kernel_basis;

/* `features` has a row a sample, and is scaled in place. Folds run from 0 to RM_KERNEL_RIDGE_FOLDS - 1. */
rm_kernel_basis *rm_kernel_basis_new(rm_matrix *features, const uint8_t *class, const uint8_t *fold_of, rm_pool *pool);
void rm_kernel_basis_free(rm_kernel_basis *basis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rm_kernel_basis, rm_kernel_basis_free)

typedef struct {
    const rm_kernel_basis *basis;
    rm_matrix prior;      /* a row a sample */
    const uint8_t *class; /* a column of the affinity */
    const float *weight;  /* positive, about 1: what it adds to its class's share of the area */
    /* A row for each column of the prior, and a column for each class: 1 for the classes that it is expected to be, and
     * 0 for the rest; at least one is 1. The mean is shrunk towards that. */
    rm_matrix affinity;
} rm_training_samples;

/* Learns from all samples. `held_out` gets a row of logits for each sample, from
 * a head that learnt only the other folds' labels. */
rm_kernel_ridge rm_kernel_ridge_fit(const rm_training_samples *samples, rm_pool *pool, rm_matrix *held_out);

/* The kernel's term: a row for each class, with a logit for each row of features. Scales the features in place. */
rm_matrix rm_kernel_ridge_residual(const rm_kernel_ridge *head, rm_matrix *features, rm_pool *pool);

/* Adds the mean's term to such logits, which have a column for each row of the prior. */
void rm_kernel_ridge_add_mean(const rm_kernel_ridge *head, const rm_matrix *prior, rm_matrix *logits);
