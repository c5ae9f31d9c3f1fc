#include "features/sift.h"

#include <math.h>

#include "base/lists.h"
#include "base/simd.h"
#include "geometry/vector.h"
#include "image/blur.h"
#include "system/machine.h"

enum {
    STEPS = 3, /* scales searched per octave */
    LEVELS = STEPS + 3,
    OCTAVES = 4,
    BORDER = 6,    /* pixels of an octave */
    REGIONS = 120, /* over which the keypoints are spread */
    MAX_KEYPOINTS = 3600,
    BATCH = 64
};
static const double BASE_SIZE = 1.3, CAMERA_BLUR = 0.5; /* pixels */
static const double EDGE_RATIO = 10;                    /* of the curvatures, beyond which a keypoint is an edge */
static const float DESCRIPTOR_REACH = 9;                /* sizes */
static const float MIN_CONTRAST = 0.08F;                /* grey levels: what rounding to bytes alone gives */

typedef struct {
    int octave, level;
    float x, y, size; /* pixels of the octave */
    float response;
    int region;
} peak;

typedef struct {
    rm_plane level[OCTAVES][LEVELS];
    GArray *peaks[OCTAVES], *chosen, *keypoints;
    const int *order; /* in which the chosen are described */
} scale_space;

static double size_at(double level)
{
    return BASE_SIZE * exp2(level / STEPS);
}

static void take_every_other_pixel(const rm_plane *plane, const rm_plane *half)
{
    for (ptrdiff_t y = 0; y < half->height; y++)
        for (ptrdiff_t x = 0; x < half->width; x++)
            half->values[y * half->width + x] = plane->values[2 * (y * plane->width + x)];
}

/* The planes follow each other in `memory`. Returns how many values they take. */
static size_t lay_out_levels(const rm_image *luma, float *memory, scale_space *space)
{
    size_t used = 0;
    for (int octave = 0; octave < OCTAVES; octave++) {
        int width = ((luma->width - 1) >> octave) + 1, height = ((luma->height - 1) >> octave) + 1;
        for (int k = 0; k < LEVELS; k++, used += (size_t)width * (size_t)height)
            space->level[octave][k] =
                (rm_plane){.width = width, .height = height, .values = memory ? memory + used : NULL};
    }
    return used + RM_IMAGE_SLACK / sizeof *memory;
}

static void build_levels(const rm_image *luma, rm_sift_memory *memory, scale_space *space)
{
    size_t needed = lay_out_levels(luma, NULL, space);
    if (needed > memory->count) {
        g_free(memory->values);
        *memory = (rm_sift_memory){g_new0(float, needed), needed};
        rm_advise_large_block(memory->values, needed * sizeof(float));
    }
    lay_out_levels(luma, memory->values, space);
    const rm_plane *sharp = &space->level[0][1]; /* until that is made */
    for (size_t i = 0, count = rm_image_bytes(luma); i < count; i++)
        sharp->values[i] = luma->pixels[i];
    for (int octave = 0; octave < OCTAVES; octave++) {
        const rm_plane *level = space->level[octave];
        if (octave)
            take_every_other_pixel(&space->level[octave - 1][STEPS], level);
        else
            rm_plane_blur_into(sharp, sqrt(BASE_SIZE * BASE_SIZE - CAMERA_BLUR * CAMERA_BLUR), level->values);
        for (int k = 1; k < LEVELS; k++)
            rm_plane_blur_into(&level[k - 1], sqrt(pow(size_at(k), 2) - pow(size_at(k - 1), 2)), level[k].values);
    }
}

RM_INLINE rm_f8 difference_at(const rm_plane *level, ptrdiff_t at)
{
    return rm_f8_load(level[1].values + at) - rm_f8_load(level[0].values + at);
}

RM_INLINE bool any(rm_i8 mask)
{
    uint64_t words[4];
    memcpy(words, &mask, sizeof words);
    return words[0] | words[1] | words[2] | words[3];
}

/* Lists the columns of a row where the difference of `level` and the next is an extremum among its eight neighbours and
 * in scale, and returns how many. */
static RM_KERNEL(int, list_extrema, (level, y, columns), const rm_plane *level, int y, int *columns)
{
    const int width = level->width, around[] = {-width - 1, -width, -width + 1, width - 1, width, width + 1};
    int count = 0;
    for (int x = BORDER; x < width - BORDER; x += 8) {
        ptrdiff_t at = (ptrdiff_t)y * width + x;
        rm_f8 centre = difference_at(level, at);
        const rm_f8 first[] = {difference_at(level - 1, at), difference_at(level + 1, at), difference_at(level, at - 1),
                               difference_at(level, at + 1)};
        rm_i8 highest = centre > MIN_CONTRAST, lowest = centre < -MIN_CONTRAST;
        for (int k = 0; k < 4; k++) {
            highest &= centre > first[k];
            lowest &= centre < first[k];
        }
        for (int k = 0; k < 6; k++) {
            rm_f8 other = difference_at(level, at + around[k]);
            highest &= centre > other;
            lowest &= centre < other;
        }
        rm_i8 either = highest | lowest;
        if (!any(either))
            continue;
        for (int k = 0; k < 8; k++) {
            columns[count] = x + k;
            count += either[k] & (x + k < width - BORDER);
        }
    }
    return count;
}

/* Fits a quadric to the differences around an extremum. False on an edge, or if the peak is not near. */
static bool refine_peak(const rm_plane *level, int x, int y, peak *p)
{
    double d[3][3][3]; /* scale, row, column */
    for (int s = 0; s < 3; s++)
        for (int row = 0; row < 3; row++)
            for (int column = 0; column < 3; column++) {
                int at = (y + row - 1) * level->width + x + column - 1;
                d[s][row][column] = level[p->level + s].values[at] - level[p->level + s - 1].values[at];
            }
    double centre = d[1][1][1];
    rm_vec3 gradient = {(d[1][1][2] - d[1][1][0]) / 2, (d[1][2][1] - d[1][0][1]) / 2, (d[2][1][1] - d[0][1][1]) / 2};
    double xx = d[1][1][2] + d[1][1][0] - 2 * centre, yy = d[1][2][1] + d[1][0][1] - 2 * centre;
    double ss = d[2][1][1] + d[0][1][1] - 2 * centre, xy = (d[1][2][2] + d[1][0][0] - d[1][2][0] - d[1][0][2]) / 4;
    double xs = (d[2][1][2] + d[0][1][0] - d[2][1][0] - d[0][1][2]) / 4;
    double ys = (d[2][2][1] + d[0][0][1] - d[2][0][1] - d[0][2][1]) / 4;
    if ((xx + yy) * (xx + yy) * EDGE_RATIO >= (xx * yy - xy * xy) * (EDGE_RATIO + 1) * (EDGE_RATIO + 1))
        return false;
    rm_vec3 a = {xx, xy, xs}, b = {xy, yy, ys}, c = {xs, ys, ss};
    rm_mat3 adjugate = {{rm_cross(b, c), rm_cross(c, a), rm_cross(a, b)}};
    rm_vec3 step = rm_scale(rm_apply(adjugate, gradient), -1 / rm_dot(a, adjugate.row[0]));
    if (!(fabs(step.x) < 1 && fabs(step.y) < 1 && fabs(step.z) < 1))
        return false;
    p->x = (float)(x + step.x);
    p->y = (float)(y + step.y);
    p->size = (float)size_at(p->level + step.z);
    p->response = (float)fabs(centre + rm_dot(gradient, step) / 2);
    return true;
}

static void find_peaks(void *context, int octave)
{
    scale_space *space = context;
    const rm_plane *level = space->level[octave];
    g_autofree int *columns = g_new0(int, level->width + 8);
    space->peaks[octave] = RM_ARRAY_OF(peak);
    for (int k = 1; k <= STEPS; k++)
        for (int y = BORDER; y < level->height - BORDER; y++) {
            int count = list_extrema(&level[k], y, columns);
            for (int i = 0; i < count; i++) {
                peak p = {.octave = octave, .level = k};
                if (refine_peak(level, columns[i], y, &p))
                    g_array_append_val(space->peaks[octave], p);
            }
        }
}

/* A radix sort, since floats that are not negative rank as their bits do. Equals keep their order. */
static void sort_strongest_first(GArray *peaks)
{
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    int count = (int)peaks->len;
    g_autofree int *keys = g_new0(int, count + 1);
    for (int shift = 0; shift < 32 && count; shift += DIGIT_BITS) {
        g_autofree peak *before = g_memdup2(peaks->data, (size_t)count * sizeof(peak));
        for (int i = 0; i < count; i++) {
            uint32_t bits;
            memcpy(&bits, &before[i].response, sizeof bits);
            keys[i] = (int)((~bits >> shift) % DIGITS);
        }
        g_auto(rm_lists) by_digit = rm_lists_by_key(keys, count, DIGITS);
        for (int i = 0; i < count; i++)
            g_array_index(peaks, peak, i) = before[by_digit.items[i]];
    }
}

/* The strongest peaks, with each one's response discounted by its rank in its region. */
static GArray *choose_peaks(const scale_space *space, const rm_image *luma, const rm_image *dynamic)
{
    double side = sqrt((double)luma->width * luma->height / REGIONS);
    int columns = (int)(luma->width / side) + 1, rows = (int)(luma->height / side) + 1;
    GArray *chosen = RM_ARRAY_OF(peak);
    for (int octave = 0; octave < OCTAVES; octave++)
        for (guint i = 0; i < space->peaks[octave]->len; i++) {
            peak p = g_array_index(space->peaks[octave], peak, i);
            double x = ldexp(p.x, octave), y = ldexp(p.y, octave);
            p.region = (int)(y / side) * columns + (int)(x / side);
            if (!dynamic || !dynamic->pixels[(int)(y * dynamic->height / luma->height) * dynamic->width +
                                             (int)(x * dynamic->width / luma->width)])
                g_array_append_val(chosen, p);
        }
    g_autofree int *taken = g_new0(int, (size_t)columns *rows);
    sort_strongest_first(chosen);
    RM_EACH (peak, p, chosen)
        p->response /= (float)++taken[p->region];
    sort_strongest_first(chosen);
    return g_array_set_size(chosen, MIN(chosen->len, MAX_KEYPOINTS));
}

/* Down each level in turn, so that the pixels around a peak are mostly in the cache. */
static rm_lists list_by_place(const GArray *peaks, int height)
{
    enum { BAND = 8 };
    int bands = height / BAND + 1;
    g_autofree int *keys = g_new0(int, peaks->len + 1);
    for (guint i = 0; i < peaks->len; i++) {
        const peak *p = &g_array_index(peaks, peak, i);
        keys[i] = (p->octave * LEVELS + p->level) * bands + (int)p->y / BAND;
    }
    return rm_lists_by_key(keys, (int)peaks->len, OCTAVES * LEVELS * bands);
}

/* The pixels that a descriptor will sample, while the one before it is worked out. */
static void prefetch_around(const scale_space *space, const peak *p)
{
    enum { LINE = 16 }; /* pixels in a line of the cache */
    const rm_plane *level = &space->level[p->octave][p->level];
    int reach = (int)(DESCRIPTOR_REACH * p->size), left = MAX((int)p->x - reach, 0),
        right = MIN((int)p->x + reach + LINE, level->width);
    for (ptrdiff_t y = MAX((int)p->y - reach, 0); y < MIN((int)p->y + reach, level->height); y++)
        for (int x = left; x < right; x += LINE)
            __builtin_prefetch(level->values + y * level->width + x, 0, 2);
}

static void describe_batch(void *context, int batch)
{
    scale_space *space = context;
    for (int i = batch * BATCH; i < MIN((batch + 1) * BATCH, (int)space->chosen->len); i++) {
        const peak *p = &g_array_index(space->chosen, peak, space->order[i]);
        rm_keypoint *keypoint = &g_array_index(space->keypoints, rm_keypoint, space->order[i]);
        if (i + 1 < (int)space->chosen->len)
            prefetch_around(space, &g_array_index(space->chosen, peak, space->order[i + 1]));
        keypoint->x = ldexpf(p->x, p->octave);
        keypoint->y = ldexpf(p->y, p->octave);
        keypoint->size = ldexpf(p->size, p->octave);
        rm_rootsift_describe(&space->level[p->octave][p->level], p->x, p->y, p->size, keypoint);
    }
}

GArray *rm_sift_detect_in(rm_sift_memory *memory, const rm_image *luma, const rm_image *dynamic, rm_pool *pool)
{
    scale_space space = {0};
    build_levels(luma, memory, &space);
    rm_parallel_for(pool, OCTAVES, find_peaks, &space);
    space.chosen = choose_peaks(&space, luma, dynamic);
    g_auto(rm_lists) by_place = list_by_place(space.chosen, luma->height);
    space.order = by_place.items;
    space.keypoints = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(rm_keypoint)), space.chosen->len);
    rm_parallel_for(pool, ((int)space.chosen->len + BATCH - 1) / BATCH, describe_batch, &space);
    g_array_unref(space.chosen);
    for (int octave = 0; octave < OCTAVES; octave++)
        g_array_unref(space.peaks[octave]);
    return space.keypoints;
}

GArray *rm_sift_detect(const rm_image *luma, const rm_image *dynamic, rm_pool *pool)
{
    rm_sift_memory memory = {0};
    GArray *keypoints = rm_sift_detect_in(&memory, luma, dynamic, pool);
    g_free(memory.values);
    return keypoints;
}
