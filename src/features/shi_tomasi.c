#include "features/shi_tomasi.h"

#include <math.h>

#include "base/simd.h"
#include "features/highpass_pyramid.h"

enum { BLOCK = RM_TENSOR_BLOCK, MARGIN = 3 /* blocks */ };

static const float MIN_RESPONSE = 0.04F;

typedef struct {
    float response;
    int block;
} candidate;

void rm_structure_tensors_clear(rm_structure_tensors *tensors)
{
    rm_plane_clear(&tensors->xx);
    rm_plane_clear(&tensors->xy);
    rm_plane_clear(&tensors->yy);
}

/* Down each column of one row of blocks. */
RM_INLINE void sum_products(const uint8_t *restrict p, ptrdiff_t width, int32_t *restrict xx, int32_t *restrict xy,
                            int32_t *restrict yy)
{
    for (ptrdiff_t x = 0; x < width; x++) {
        int32_t sum[3] = {0};
        for (ptrdiff_t y = 0; y < BLOCK; y++) {
            const uint8_t *at = p + y * width + x;
            int16_t gx = (int16_t)(at[1] - at[-1]), gy = (int16_t)(at[width] - at[-width]);
            sum[0] += gx * gx;
            sum[1] += gx * gy;
            sum[2] += gy * gy;
        }
        xx[x] = sum[0];
        xy[x] = sum[1];
        yy[x] = sum[2];
    }
}

RM_INLINE void sum_across(const int32_t *restrict products, rm_plane *blocks, ptrdiff_t row)
{
    float *restrict sums = blocks->values + row * blocks->width;
    for (ptrdiff_t column = 0, columns = blocks->width; column < columns; column++) {
        int32_t sum = 0;
        for (int x = 0; x < BLOCK; x++)
            sum += products[column * BLOCK + x];
        sums[column] = (float)sum;
    }
}

RM_KERNEL(rm_structure_tensors, rm_structure_tensors_of, (highpass), const rm_image *highpass)
{
    int width = highpass->width, columns = width / BLOCK, rows = highpass->height / BLOCK;
    rm_structure_tensors t = {rm_plane_new(columns, rows), rm_plane_new(columns, rows), rm_plane_new(columns, rows)};
    g_autofree int32_t *xx = g_new0(int32_t, (size_t)3 * width);
    int32_t *xy = xx + width, *yy = xy + width;
    for (ptrdiff_t row = 1; row < rows - 1; row++) {
        sum_products(highpass->pixels + row * BLOCK * width, width, xx, xy, yy);
        sum_across(xx, &t.xx, row);
        sum_across(xy, &t.xy, row);
        sum_across(yy, &t.yy, row);
    }
    return t;
}

RM_INLINE float sum_around(const float *restrict block, ptrdiff_t columns)
{
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        sum += block[dy * columns - 1] + block[dy * columns] + block[dy * columns + 1];
    return sum;
}

RM_KERNEL(rm_plane, rm_shi_tomasi_responses, (highpass), const rm_image *highpass)
{
    g_auto(rm_structure_tensors) t = rm_structure_tensors_of(highpass);
    rm_plane responses = rm_plane_new(t.xx.width, t.xx.height);
    float *restrict out = responses.values;
    for (ptrdiff_t row = MARGIN, columns = responses.width; row < responses.height - MARGIN; row++) {
        for (ptrdiff_t i = row * columns + MARGIN; i < (row + 1) * columns - MARGIN; i++) {
            float xx = sum_around(t.xx.values + i, columns), xy = sum_around(t.xy.values + i, columns),
                  yy = sum_around(t.yy.values + i, columns), half_gap = (xx - yy) / 2;
            out[i] = ((xx + yy) / 2 - sqrtf(half_gap * half_gap + xy * xy)) /
                     (9.0F * BLOCK * BLOCK * 4 * RM_HIGHPASS_UNIT * RM_HIGHPASS_UNIT);
        }
    }
    return responses;
}

static int strongest_first(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->response != second->response)
        return first->response > second->response ? -1 : 1;
    return first->block - second->block;
}

/* What a picture of any size holds at one of the blocks. */
static uint8_t at_block(const rm_image *picture, const rm_image *blocks, int block)
{
    int row = block / blocks->width * picture->height / blocks->height;
    return picture->pixels[row * picture->width + block % blocks->width * picture->width / blocks->width];
}

static void suppress_around(rm_image *taken, rm_vec2f corner, const rm_image *spacing)
{
    int block = (int)corner.y / BLOCK * taken->width + (int)corner.x / BLOCK;
    float x = (corner.x + 0.5F) / BLOCK - 0.5F, y = (corner.y + 0.5F) / BLOCK - 0.5F,
          radius = (float)at_block(spacing, taken, block) / BLOCK;
    for (int row = MAX(0, (int)ceilf(y - radius)); row < taken->height && (float)row <= y + radius; row++) {
        float half = sqrtf(fmaxf(0, radius * radius - ((float)row - y) * ((float)row - y)));
        for (int column = MAX(0, (int)ceilf(x - half)); column < taken->width && (float)column <= x + half; column++)
            taken->pixels[row * taken->width + column] = 1;
    }
}

/* Non-maximum suppression: the free blocks that are no weaker than their four neighbours, strongest first. */
static GArray *find_maxima(const rm_plane *responses, const rm_image *taken, const rm_image *spacing)
{
    int columns = taken->width, rows = taken->height;
    g_autofree float *response = g_new0(float, (size_t)columns *rows);
    for (int i = 0; i < columns * rows; i++)
        response[i] = taken->pixels[i] ? 0 : responses->values[i];
    GArray *peaks = RM_ARRAY_OF(candidate);
    for (int i = columns; i < (rows - 1) * columns; i++) {
        float s = response[i];
        if (s > MIN_RESPONSE && s >= response[i - 1] && s >= response[i + 1] && s >= response[i - columns] &&
            s >= response[i + columns])
            RM_APPEND(peaks, candidate, s / (float)at_block(spacing, taken, i), i);
    }
    g_array_sort(peaks, strongest_first);
    return peaks;
}

void rm_shi_tomasi_detect(const rm_plane *responses, const rm_image *dynamic, const rm_image *spacing, int max_count,
                          GArray *corners)
{
    g_auto(rm_image) taken = rm_image_new(responses->width, responses->height, 1);
    for (int i = 0; dynamic && i < taken.width * taken.height; i++)
        taken.pixels[i] = at_block(dynamic, &taken, i);
    for (guint i = 0; i < corners->len; i++)
        suppress_around(&taken, g_array_index(corners, rm_vec2f, i), spacing);
    g_autoptr(GArray) peaks = find_maxima(responses, &taken, spacing);
    for (guint i = 0; i < peaks->len && max_count > 0; i++) {
        int block = g_array_index(peaks, candidate, i).block, row = block / taken.width;
        if (taken.pixels[block])
            continue;
        rm_vec2f corner = {(float)(block % taken.width * BLOCK) + 1.5F, (float)(row * BLOCK) + 1.5F};
        g_array_append_val(corners, corner);
        suppress_around(&taken, corner, spacing);
        max_count--;
    }
}
