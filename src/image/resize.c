#include "image/resize.h"

#include <math.h>

#include "base/lanes.h"

enum { SLACK = 8 }; /* items past the end of an array, which a vector may read */

/* Along one axis, output i is the sum over t < count of weights[i * count + t] times input first[i] + t. */
typedef struct {
    int count;
    int *first;
    float *weights;
} taps;

/* Each output averages a box as wide as itself, or as one input if that is wider, which is linear interpolation. */
static taps make_taps(int from, int to)
{
    double step = (double)from / to, box = fmax(step, 1);
    int count = from % to == 0 ? from / to : MIN((int)ceil(box) + 1, from);
    taps made = {count, g_new0(int, to + SLACK), g_new0(float, (size_t)(to + SLACK) * (size_t)count + SLACK)};
    for (int i = 0; i < to; i++) {
        double centre = (i + 0.5) * step, low = fmax(centre - box / 2, 0), high = fmin(centre + box / 2, from);
        int first = made.first[i] = MIN((int)low, from - count);
        for (int t = 0; t < count; t++)
            made.weights[i * count + t] =
                (float)(fmax(fmin(high, first + t + 1) - fmax(low, first + t), 0) / (high - low));
    }
    return made;
}

static void clear_taps(taps *t)
{
    g_free(t->first);
    g_free(t->weights);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(taps, clear_taps)

RM_INLINE int sample_at(const void *row, bool words, ptrdiff_t x)
{
    return words ? ((const uint16_t *)row)[x] : ((const uint8_t *)row)[x];
}

RM_INLINE void add_row(float *restrict sum, const void *restrict row, bool words, bool first, float weight, int length)
{
    for (int x = 0; x < length; x++) {
        int sample = sample_at(row, words, x);
        sum[x] = first ? weight * (float)sample : sum[x] + weight * (float)sample;
    }
}

static RM_KERNEL(void, blend_rows, (samples, down, y, length, sum), const rm_samples *samples, const taps *down, int y,
                 int length, float *sum)
{
    for (int t = 0; t < down->count; t++) {
        const uint8_t *row = samples->data + (down->first[y] + t) * samples->stride;
        float weight = samples->gain * down->weights[y * down->count + t];
        if (samples->words)
            add_row(sum, row, true, t == 0, weight, length);
        else
            add_row(sum, row, false, t == 0, weight, length);
    }
}

/* As for chroma. */
RM_INLINE void enlarge_twice(const float *restrict row, float offset, ptrdiff_t from, uint8_t *restrict out)
{
    out[0] = rm_byte(row[0] + offset);
    for (ptrdiff_t x = 0; x + 1 < from; x++) {
        out[2 * x + 1] = rm_byte(offset + 0.75F * row[x] + 0.25F * row[x + 1]);
        out[2 * x + 2] = rm_byte(offset + 0.25F * row[x] + 0.75F * row[x + 1]);
    }
    out[2 * from - 1] = rm_byte(row[from - 1] + offset);
}

RM_INLINE void blend_by_taps(const float *restrict row, const taps *across, int channels, float offset, int width,
                             uint8_t *restrict out)
{
    const int *first = across->first, count = across->count;
    const float *weights = across->weights;
    for (ptrdiff_t x = 0; x < width; x++)
        for (int c = 0; c < channels; c++) {
            float sum = offset;
            for (int t = 0; t < count; t++)
                sum += weights[x * count + t] * row[(first[x] + t) * channels + c];
            out[x * channels + c] = rm_byte(sum);
        }
}

/* The same for one channel, eight outputs at a time. */
RM_INLINE void blend_grey_by_taps(const float *restrict row, const taps *across, float offset, int width,
                                  uint8_t *restrict out)
{
    for (ptrdiff_t x = 0; x < width; x += 8) {
        rm_i8 first;
        memcpy(&first, across->first + x, sizeof first);
        rm_f8 sum = rm_f8_all(offset);
        for (int t = 0; t < across->count; t += 4) {
            rm_f8x4 inputs = rm_gather4(row + t, sizeof(float), first);
            rm_f8x4 weights =
                rm_gather4(across->weights + x * across->count + t, sizeof(float), RM_LANES * across->count);
            for (int k = 0; k < 4; k++)
                sum = t + k < across->count ? sum + weights.member[k] * inputs.member[k] : sum;
        }
        rm_i8 bytes = rm_i8_from(rm_f8_clamp(sum + 0.5F, UINT8_MAX));
        for (int k = 0; k < MIN(8, width - x); k++)
            out[x + k] = (uint8_t)bytes[k];
    }
}

static RM_KERNEL(void, blend_columns, (row, samples, across, image, out), const float *row, const rm_samples *samples,
                 const taps *across, const rm_image *image, uint8_t *out)
{
    int width = image->width, channels = image->channels;
    if (channels == 1 && width == 2 * samples->width)
        enlarge_twice(row, samples->offset, samples->width, out);
    else if (channels == 1)
        blend_grey_by_taps(row, across, samples->offset, width, out);
    else
        blend_by_taps(row, across, channels, samples->offset, width, out);
}

RM_INLINE void average_blocks(const rm_samples *samples, int factor, bool words, rm_image *image)
{
    const ptrdiff_t width = image->width, stride = samples->stride;
    const float gain = samples->gain / (float)(factor * factor), offset = samples->offset;
    for (ptrdiff_t y = 0; y < image->height; y++) {
        const uint8_t *restrict top = samples->data + y * factor * stride;
        uint8_t *restrict out = image->pixels + y * width;
        for (ptrdiff_t x = 0; x < width; x++) {
            int sum = 0;
            for (int down = 0; down < factor; down++)
                for (int across = 0; across < factor; across++)
                    sum += sample_at(top + down * stride, words, x * factor + across);
            out[x] = rm_byte(gain * (float)sum + offset);
        }
    }
}

RM_INLINE bool shrink_by(const rm_samples *samples, int factor, rm_image *image)
{
    if (samples->width != factor * image->width || samples->height != factor * image->height)
        return false;
    if (samples->words)
        average_blocks(samples, factor, true, image);
    else
        average_blocks(samples, factor, false, image);
    return true;
}

/* As for every frame of 1080p or 4K. The factors are spelled out so that the compiler sees them. */
static RM_KERNEL(bool, shrink_evenly, (samples, image), const rm_samples *samples, rm_image *image)
{
    return shrink_by(samples, 1, image) || shrink_by(samples, 2, image) || shrink_by(samples, 4, image);
}

void rm_resample(const rm_samples *samples, rm_image *image)
{
    if (image->channels == 1 && shrink_evenly(samples, image))
        return;
    g_auto(taps) across = make_taps(samples->width, image->width);
    g_auto(taps) down = make_taps(samples->height, image->height);
    int length = samples->width * image->channels;
    g_autofree float *row = g_new0(float, length + SLACK);
    for (int y = 0; y < image->height; y++) {
        blend_rows(samples, &down, y, length, row);
        blend_columns(row, samples, &across, image, image->pixels + (ptrdiff_t)y * image->width * image->channels);
    }
}

rm_image rm_image_resize(const rm_image *image, int width, int height)
{
    if (image->width == width && image->height == height)
        return rm_image_copy(image);
    rm_image resized = rm_image_new(width, height, image->channels);
    rm_samples samples = {image->pixels, (ptrdiff_t)image->width * image->channels, image->width, image->height,
                          .gain = 1};
    rm_resample(&samples, &resized);
    return resized;
}

rm_image rm_image_resize_nearest(const rm_image *image, int width, int height)
{
    ptrdiff_t channels = image->channels;
    rm_image resized = rm_image_new(width, height, image->channels);
    g_autofree int *source = g_new(int, (size_t)(width * channels));
    for (ptrdiff_t i = 0; i < width * channels; i++)
        source[i] = (int)((2 * (i / channels) + 1) * image->width / (2L * width) * channels + i % channels);
    for (ptrdiff_t y = 0; y < height; y++) {
        const uint8_t *row = image->pixels + (2 * y + 1) * image->height / (2L * height) * image->width * channels;
        uint8_t *out = resized.pixels + y * width * channels;
        for (ptrdiff_t i = 0; i < width * channels; i++)
            out[i] = row[source[i]];
    }
    return resized;
}

rm_image rm_image_turn(const rm_image *image, int quarter_turns, bool mirror)
{
    ptrdiff_t channels = image->channels, start = 0, right = channels, down = image->width * channels;
    int width = image->width, height = image->height;
    if (mirror) {
        start = (width - 1) * right;
        right = -right;
    }
    for (int turn = 0; turn < (quarter_turns & 3); turn++) { /* the bottom left corner becomes the top left */
        ptrdiff_t up = -down;
        int old_height = height;
        start += (height - 1) * down;
        down = right;
        right = up;
        height = width;
        width = old_height;
    }
    rm_image turned = rm_image_new(width, height, image->channels);
    for (ptrdiff_t y = 0; y < height; y++)
        for (ptrdiff_t c = 0; c < channels; c++) {
            const uint8_t *from = image->pixels + start + y * down + c;
            uint8_t *to = turned.pixels + y * width * channels + c;
            for (ptrdiff_t x = 0; x < width; x++)
                to[x * channels] = from[x * right];
        }
    return turned;
}
