#include "mvs/fine_stereo.h"

#include "base/simd.h"
#include "image/inpaint.h"
#include "mvs/plane_warp.h"

/* Each pass reads one depth map and writes another, a tile at a time. A tile has an apron for the windows. */
enum { APRON = 4, WIDTH = 96, HEIGHT = 56, PIXELS = WIDTH * HEIGHT };
enum {
    INNER_WIDTH = WIDTH - 2 * APRON,
    INNER_HEIGHT = HEIGHT - 2 * APRON,
    FIRST = APRON * WIDTH,
    END = PIXELS - FIRST
};

static const float CHANCE_SAD = 0.7F; /* of unrelated textures, over the sum of their magnitudes */
/* A proposal must beat the present depth by this much of a perfect score in one source. */
static const float MIN_GAIN = 0.03F;
static const float MAX_SHARE = 0.03F;   /* of the inverse depth, for a step of one pixel */
static const float MAX_SLOPE = 4;       /* neighbours lie on one surface unless it would be seen at a greater tangent */
static const float DAMPING = 0.02F;     /* of a step, against the information in one well matched source */
static const float SHIFT_DAMPING = 10;  /* against about 1 for each pixel that matches well */
static const float MIN_SCORE = 0.12F;   /* below which the guess stands */
static const float PIXEL_ERROR = 0.25F; /* of a match, at a score of 1 */
static const float GUESS_ERROR = 4;     /* pixel widths */

typedef struct {
    int across, down; /* pixels */
    float nearer;     /* pixels of disparity */
} proposal;

typedef struct {
    enum { PROPOSE, PROPOSE_AT_OUTLINES, GAUSS_NEWTON, ALIGN } kind;
    const proposal *proposals;
    int count;
} pass;

typedef struct {
    float x, y;
} shift;

static const proposal SWEEP[] = {{0, 0, -4}, {0, 0, -3}, {0, 0, -2}, {0, 0, -1},
                                 {0, 0, 1},  {0, 0, 2},  {0, 0, 3},  {0, 0, 4}};
static const proposal FAR[] = {{7, 0, 0}, {-7, 0, 0}, {0, 7, 0}, {0, -7, 0}};
static const proposal NEAR[] = {{3, 3, 0}, {-3, 3, 0}, {3, -3, 0}, {-3, -3, 0}, {0, 0, -1.3F}, {0, 0, 1.3F}};
static const proposal NEAREST[] = {{2, 0, 0}, {-2, 0, 0}, {0, 2, 0}, {0, -2, 0}};
static const pass AT_TOP[] = {{PROPOSE, SWEEP, G_N_ELEMENTS(SWEEP)}, {PROPOSE_AT_OUTLINES, FAR, G_N_ELEMENTS(FAR)}};
static const pass ABOVE_PIXELS[] = {{PROPOSE, NEAR, G_N_ELEMENTS(NEAR)}, {.kind = GAUSS_NEWTON}, {.kind = ALIGN}};
static const pass AT_EVERY_LEVEL[] = {{PROPOSE_AT_OUTLINES, NEAREST, G_N_ELEMENTS(NEAREST)},
                                      {.kind = GAUSS_NEWTON},
                                      {.kind = ALIGN},
                                      {.kind = GAUSS_NEWTON}};

/* A source at one level. The pixel (x, y) of the reference at inverse depth w shows at rows (x, y, 1, w). */
typedef struct {
    int width, height;
    int32_t *words; /* a pixel, the one to its right, and the two below them */
    float rows[3][4];
} source;

typedef struct {
    const rm_fine_picture *pictures;
    int source_count, level;
    rm_pinhole grid;
    source sources[RM_FINE_SOURCES];
    const rm_plane *guess;
    const pass *pass;
    int tiles_across;
    shift (
        *shifts)[RM_FINE_SOURCES]; /* for each tile, in each source's pixels: what the poses and the lens leave over */
    rm_plane inv_depth, next;
    rm_plane score, rate; /* of the last Gauss-Newton step; the rate is in pixels for each unit of inverse depth */
} stereo;

typedef float tile_values[PIXELS];

typedef struct {
    int left, top; /* of the apron */
    shift *shifts;
    tile_values reference, inv_depth, trial, warped, other, scratch, sums, total, best, chosen, information;
} tile;

static void prepare_source(void *context, int index)
{
    stereo *s = context;
    const rm_fine_picture *picture = &s->pictures[index + 1];
    const rm_pinhole own = s->grid, grid = rm_pinhole_at_level(&picture->grid, s->level);
    source *made = &s->sources[index];
    *made = (source){grid.width, grid.height, g_new0(int32_t, (size_t)grid.width * (size_t)grid.height), {{0}}};
    const uint8_t *restrict t = picture->textures.pixels + rm_fine_picture_offset(&picture->grid, s->level);
    int32_t *restrict words = made->words;
    for (int i = 0, width = grid.width; i < width * (grid.height - 1) - 1; i++)
        words[i] = (int32_t)(t[i] | t[i + 1] << 8 | t[i + width] << 16 | (uint32_t)t[i + width + 1] << 24) *
                   (t[i] && t[i + width + 1]);
    rm_pose world_from_view = rm_pose_inverse(&s->pictures->cam_from_world);
    rm_pose pose = rm_pose_compose(&picture->cam_from_world, &world_from_view);
    const rm_vec3 columns[4] = {rm_apply(pose.rotation, (rm_vec3){1 / own.focal, 0, 0}),
                                rm_apply(pose.rotation, (rm_vec3){0, 1 / own.focal, 0}),
                                rm_apply(pose.rotation, (rm_vec3){-own.cx / own.focal, -own.cy / own.focal, 1}),
                                pose.translation};
    for (int k = 0; k < 4; k++) {
        made->rows[0][k] = (float)(grid.focal * columns[k].x + grid.cx * columns[k].z);
        made->rows[1][k] = (float)(grid.focal * columns[k].y + grid.cy * columns[k].z);
        made->rows[2][k] = (float)columns[k].z;
    }
}

/* Pixels of a source for each unit of inverse depth at the tile's centre. 0 if the source shows none of the tile. */
RM_INLINE shift motion_in(const source *from, const tile *t)
{
    float x = (float)t->left + WIDTH / 2.0F, y = (float)t->top + HEIGHT / 2.0F, p[3];
    for (int k = 0; k < 3; k++)
        p[k] = from->rows[k][0] * x + from->rows[k][1] * y + from->rows[k][2] +
               from->rows[k][3] * t->inv_depth[PIXELS / 2 + WIDTH / 2];
    float u = p[0] / p[2], v = p[1] / p[2];
    if (!(p[2] > 0 && u > -WIDTH && v > -WIDTH && u < (float)(from->width + WIDTH) &&
          v < (float)(from->height + WIDTH)))
        return (shift){0, 0};
    return (shift){(from->rows[0][3] - u * from->rows[2][3]) / p[2], (from->rows[1][3] - v * from->rows[2][3]) / p[2]};
}

/* The source's texture at the tile's pixels, with `offset` added to their inverse depths. 0 where it has none. */
RM_INLINE void warp(const source *from, shift by, const tile *t, const float *inv_depth, float offset, float *warped)
{
    const source f = *from;
    for (int i = 0; i < PIXELS; i += 8) {
        int row = t->top + i / WIDTH;
        rm_f8 x = (rm_f8){0, 1, 2, 3, 4, 5, 6, 7} + (float)(t->left + i % WIDTH), p[3];
        rm_f8 w = rm_f8_load(inv_depth + i) + offset;
        for (int k = 0; k < 3; k++)
            p[k] = f.rows[k][0] * x + (f.rows[k][1] * (float)row + f.rows[k][2]) + f.rows[k][3] * w;
        rm_f8 scale = 1 / p[2], u = rm_f8_clamp(p[0] * scale + by.x, (float)(f.width - 1)),
              v = rm_f8_clamp(p[1] * scale + by.y, (float)(f.height - 1));
        rm_i8 left = __builtin_convertvector(u, rm_i8), top = __builtin_convertvector(v, rm_i8);
        rm_i8 at = top * f.width + left;
        rm_i8 words = {f.words[at[0]], f.words[at[1]], f.words[at[2]], f.words[at[3]],
                       f.words[at[4]], f.words[at[5]], f.words[at[6]], f.words[at[7]]};
        rm_f8 right = u - __builtin_convertvector(left, rm_f8), down = v - __builtin_convertvector(top, rm_f8);
        rm_f8 above = rm_byte_of(words, 0) + right * (rm_byte_of(words, 1) - rm_byte_of(words, 0));
        rm_f8 below = rm_byte_of(words, 2) + right * (rm_byte_of(words, 3) - rm_byte_of(words, 2));
        rm_f8 value = (above + down * (below - above) - 128) * (1.0F / RM_FINE_CONTRAST);
        rm_f8_store(warped + i, rm_f8_select(words != 0, value, rm_f8_all(0)));
    }
}

/* The mean over a 7 x 7 window, weighted towards its centre, in place. It holds within the apron. */
RM_INLINE void window_mean(float *restrict values, float *restrict scratch)
{
    const float taps[] = {0.24F, 0.2F, 0.12F, 0.06F};
    for (ptrdiff_t i = FIRST - 8; i < END + 8; i++) {
        const float *v = values + i;
        const ptrdiff_t row = WIDTH;
        scratch[i] = taps[0] * v[0] + taps[1] * (v[-row] + v[row]) + taps[2] * (v[-2 * row] + v[2 * row]) +
                     taps[3] * (v[-3 * row] + v[3 * row]);
    }
    for (ptrdiff_t i = FIRST; i < END; i++) {
        const float *v = scratch + i;
        values[i] = taps[0] * v[0] + taps[1] * (v[-1] + v[1]) + taps[2] * (v[-2] + v[2]) + taps[3] * (v[-3] + v[3]);
    }
}

/* Puts in `sums` how well `warped` matches, from 0 by chance to 1. It is squared, so that a source in which the place
 * is hidden hardly counts. */
RM_INLINE void score_warped(tile *t)
{
    for (int i = 0; i < PIXELS; i++)
        t->sums[i] = (fabsf(t->reference[i]) + fabsf(t->warped[i])) / 2 -
                     fabsf(t->reference[i] - t->warped[i]) * (1 / (2 * CHANCE_SAD));
    window_mean(t->sums, t->scratch);
    for (int i = FIRST; i < END; i++)
        t->sums[i] = t->sums[i] > 0 ? t->sums[i] * t->sums[i] : 0;
}

RM_INLINE void load(const rm_plane *plane, int left, int top, float *values)
{
    bool whole = left >= 0 && left + WIDTH <= plane->width;
    for (int y = 0; y < HEIGHT; y++, values += WIDTH) {
        const float *row = plane->values + (ptrdiff_t)CLAMP(top + y, 0, plane->height - 1) * plane->width;
        if (whole)
            memcpy(values, row + left, WIDTH * sizeof *values);
        for (int x = 0; x < WIDTH && !whole; x++)
            values[x] = row[CLAMP(left + x, 0, plane->width - 1)];
    }
}

RM_INLINE void store(const tile *t, const float *values, rm_plane *plane)
{
    for (ptrdiff_t y = APRON; y < MIN(HEIGHT - APRON, plane->height - t->top); y++)
        memcpy(plane->values + (t->top + y) * plane->width + t->left + APRON, values + y * WIDTH + APRON,
               (size_t)MIN(INNER_WIDTH, plane->width - t->left - APRON) * sizeof *values);
}

/* Leaves the best inverse depths in `chosen`. */
RM_INLINE void try_proposals(const stereo *s, tile *t, const float *rates, float step)
{
    for (int k = -1; k < s->pass->count; k++) {
        proposal p = k < 0 ? (proposal){0} : s->pass->proposals[k];
        load(&s->inv_depth, t->left + p.across, t->top + p.down, t->trial);
        memset(t->total, 0, sizeof t->total);
        for (int n = 0; n < s->source_count; n++) {
            if (rates[n] == 0)
                continue;
            warp(&s->sources[n], t->shifts[n], t, t->trial, p.nearer * step, t->warped);
            score_warped(t);
            for (int i = FIRST; i < END; i++)
                t->total[i] += t->sums[i];
        }
        float handicap = k < 0 ? 0 : MIN_GAIN * (1 + fabsf(p.nearer));
        for (int i = FIRST; i < END; i++) {
            bool better = k < 0 || t->total[i] - handicap > t->best[i];
            t->best[i] = better ? t->total[i] - handicap : t->best[i];
            t->chosen[i] = better ? t->trial[i] + p.nearer * step : t->chosen[i];
        }
    }
}

/* Leaves the inverse depths in `chosen`, the score in `best` and the rate in `trial`. Lengths are in `step`s. */
RM_INLINE void gauss_newton(const stereo *s, tile *t, const float *rates, float step)
{
    float *const cleared[] = {t->total, t->information, t->best, t->trial};
    for (size_t k = 0; k < G_N_ELEMENTS(cleared); k++)
        memset(cleared[k], 0, sizeof(tile_values));
    for (int n = 0; n < s->source_count; n++) {
        if (rates[n] == 0)
            continue;
        float half = MIN(0.4F / rates[n], 2 * step);
        warp(&s->sources[n], t->shifts[n], t, t->inv_depth, half, t->warped);
        warp(&s->sources[n], t->shifts[n], t, t->inv_depth, -half, t->other);
        for (int i = 0; i < PIXELS; i++) {
            float gradient = (t->warped[i] - t->other[i]) * (step / 2 / half);
            t->warped[i] = (t->warped[i] + t->other[i]) / 2;
            t->other[i] = gradient;
        }
        score_warped(t);
        for (int i = 0; i < PIXELS; i++) {
            t->warped[i] = t->other[i] * (t->reference[i] - t->warped[i]);
            t->other[i] *= t->other[i];
        }
        window_mean(t->warped, t->scratch);
        window_mean(t->other, t->scratch);
        for (int i = FIRST; i < END; i++) {
            t->total[i] += t->sums[i] * t->warped[i];
            t->information[i] += t->sums[i] * t->other[i];
            t->best[i] += t->sums[i];
            t->trial[i] += t->sums[i] * rates[n];
        }
    }
    for (int i = FIRST; i < END; i++) {
        float change = t->total[i] / (t->information[i] + DAMPING);
        t->chosen[i] = t->inv_depth[i] + step * CLAMP(change, -1, 1);
        t->trial[i] /= t->best[i] + 1e-9F;
    }
}

/* One Gauss-Newton step for the shift of a whole tile in a source. Returns the information in it. */
RM_INLINE float align_source(const source *from, tile *t, shift *by)
{
    const float half = 0.5F;
    warp(from, (shift){by->x + half, by->y}, t, t->inv_depth, 0, t->total);
    warp(from, (shift){by->x - half, by->y}, t, t->inv_depth, 0, t->other);
    warp(from, (shift){by->x, by->y + half}, t, t->inv_depth, 0, t->best);
    warp(from, (shift){by->x, by->y - half}, t, t->inv_depth, 0, t->trial);
    for (int i = 0; i < PIXELS; i++)
        t->warped[i] = (t->total[i] + t->other[i] + t->best[i] + t->trial[i]) / 4;
    score_warped(t);
    rm_f8 xx = {0}, xy = {0}, yy = {0}, xe = {0}, ye = {0};
    for (int i = FIRST; i < END; i += 8) {
        rm_f8 x = rm_f8_load(t->total + i) - rm_f8_load(t->other + i),
              y = rm_f8_load(t->best + i) - rm_f8_load(t->trial + i);
        rm_f8 weight = rm_f8_load(t->sums + i), residual = rm_f8_load(t->reference + i) - rm_f8_load(t->warped + i);
        xx += weight * x * x;
        xy += weight * x * y;
        yy += weight * y * y;
        xe += weight * x * residual;
        ye += weight * y * residual;
    }
    float a = rm_f8_sum(xx) + SHIFT_DAMPING, b = rm_f8_sum(xy), c = rm_f8_sum(yy) + SHIFT_DAMPING;
    by->x += (c * rm_f8_sum(xe) - b * rm_f8_sum(ye)) / (a * c - b * b);
    by->y += (a * rm_f8_sum(ye) - b * rm_f8_sum(xe)) / (a * c - b * b);
    return a + c;
}

/* Real poses and lenses are off by about a pixel, which fine texture does not forgive. What the sources' shifts have in
 * common with a change of depth is left to the depth. */
RM_INLINE void align(const stereo *s, tile *t, const shift *motions)
{
    float along = 0, squares = 1e-20F;
    for (int n = 0; n < s->source_count; n++) {
        shift m = motions[n];
        float weight = m.x != 0 || m.y != 0 ? align_source(&s->sources[n], t, &t->shifts[n]) : 0;
        along += weight * (m.x * t->shifts[n].x + m.y * t->shifts[n].y);
        squares += weight * (m.x * m.x + m.y * m.y);
    }
    for (int n = 0; n < s->source_count; n++)
        t->shifts[n] =
            (shift){t->shifts[n].x - motions[n].x * along / squares, t->shifts[n].y - motions[n].y * along / squares};
    for (int i = FIRST; i < END; i++)
        t->chosen[i] = t->inv_depth[i] + along / squares;
}

RM_INLINE bool has_outline(const tile *t, float focal)
{
    int steps = 0;
    for (int i = 0; i < PIXELS - WIDTH; i++)
        steps += fabsf(t->inv_depth[i + WIDTH] - t->inv_depth[i]) * focal > MAX_SLOPE * t->inv_depth[i];
    return steps > 0;
}

static bool is_wanted(const stereo *s, int left, int top)
{
    int up = s->pictures->levels - 1 - s->level;
    for (int y = top >> up; y < MIN((top + INNER_HEIGHT) >> up, s->guess->height); y++)
        for (int x = left >> up; x < MIN((left + INNER_WIDTH) >> up, s->guess->width); x++)
            if (s->guess->values[y * s->guess->width + x] > 0)
                return true;
    return false;
}

static RM_KERNEL(void, run_tile, (s, t), stereo *s, tile *t)
{
    load(&s->inv_depth, t->left, t->top, t->inv_depth);
    float rates[RM_FINE_SOURCES], fastest = 0;
    shift motions[RM_FINE_SOURCES];
    for (int n = 0; n < s->source_count; n++) {
        motions[n] = motion_in(&s->sources[n], t);
        rates[n] = hypotf(motions[n].x, motions[n].y);
        fastest = MAX(fastest, rates[n]);
    }
    if (fastest == 0 || !is_wanted(s, t->left + APRON, t->top + APRON) ||
        (s->pass->kind == PROPOSE_AT_OUTLINES && !has_outline(t, s->grid.focal))) {
        store(t, t->inv_depth, &s->next);
        return;
    }
    const uint8_t *texture = s->pictures->textures.pixels + rm_fine_picture_offset(&s->pictures->grid, s->level);
    memset(t->reference, 0, sizeof t->reference);
    for (int y = MAX(-t->top, 0); y < MIN(HEIGHT, s->grid.height - t->top); y++) {
        const uint8_t *row = texture + (ptrdiff_t)(t->top + y) * s->grid.width;
        for (int x = MAX(-t->left, 0), left = t->left, end = MIN(WIDTH, s->grid.width - left); x < end; x++)
            t->reference[y * WIDTH + x] = row[left + x] ? (float)(row[left + x] - 128) / RM_FINE_CONTRAST : 0;
    }
    float step = MIN(1 / fastest, MAX_SHARE * t->inv_depth[PIXELS / 2 + WIDTH / 2]);
    if (s->pass->proposals) {
        try_proposals(s, t, rates, step);
    } else if (s->pass->kind == ALIGN) {
        align(s, t, motions);
    } else {
        gauss_newton(s, t, rates, step);
        store(t, t->best, &s->score);
        store(t, t->trial, &s->rate);
    }
    store(t, t->chosen, &s->next);
}

static void run_tile_row(void *context, int row)
{
    stereo *s = context;
    g_autofree tile *t = g_new0(tile, 1);
    t->top = row * INNER_HEIGHT - APRON;
    for (int column = 0; column < s->tiles_across; column++) {
        t->left = column * INNER_WIDTH - APRON;
        t->shifts = s->shifts[row * s->tiles_across + column];
        run_tile(s, t);
    }
}

RM_INLINE float median_of(float a, float b, float c)
{
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

/* The 3 x 3 median of `next`, which keeps slopes and outlines, goes back to `inv_depth`. */
static RM_KERNEL(void, filter_row, (above, middle, below, width, out), const float *restrict above,
                 const float *restrict middle, const float *restrict below, int width, float *restrict out)
{
    out[0] = middle[0];
    out[width - 1] = middle[width - 1];
    for (int x = 1; x < width - 1; x++) {
        float low[3], mid[3], high[3];
        for (int k = 0; k < 3; k++) {
            float a = above[x + k - 1], b = middle[x + k - 1], c = below[x + k - 1];
            low[k] = MIN(MIN(a, b), c);
            mid[k] = median_of(a, b, c);
            high[k] = MAX(MAX(a, b), c);
        }
        out[x] = median_of(MAX(MAX(low[0], low[1]), low[2]), median_of(mid[0], mid[1], mid[2]),
                           MIN(MIN(high[0], high[1]), high[2]));
    }
}

static void filter_tile_row(void *context, int row)
{
    const stereo *s = context;
    ptrdiff_t width = s->grid.width;
    for (int y = row * INNER_HEIGHT; y < MIN((row + 1) * INNER_HEIGHT, s->grid.height); y++)
        filter_row(s->next.values + MAX(y - 1, 0) * width, s->next.values + y * width,
                   s->next.values + MIN(y + 1, s->grid.height - 1) * width, s->grid.width,
                   s->inv_depth.values + y * width);
}

static void run_passes(stereo *s, const pass *passes, size_t count, rm_pool *pool)
{
    int rows = (s->grid.height + INNER_HEIGHT - 1) / INNER_HEIGHT;
    for (s->pass = passes; s->pass < passes + count; s->pass++) {
        rm_parallel_for(pool, rows, run_tile_row, s);
        rm_parallel_for(pool, rows, filter_tile_row, s);
    }
}

/* Linear between neighbours that lie on one surface. */
static void enlarge(rm_plane *inv_depth, float focal)
{
    rm_plane large = rm_plane_new(2 * inv_depth->width, 2 * inv_depth->height);
    ptrdiff_t width = inv_depth->width;
    for (int y = 0; y < large.height; y++) {
        const float *own = inv_depth->values + y / 2 * width;
        const float *beside = inv_depth->values + CLAMP(y / 2 + y % 2 * 2 - 1, 0, inv_depth->height - 1) * width;
        float *to = large.values + (ptrdiff_t)y * large.width;
        for (ptrdiff_t x = 0; x < width; x++) {
            float w = own[x], limit = MAX_SLOPE * w / focal;
            float down = beside[x] - w, left = own[MAX(x - 1, 0)] - w, right = own[MIN(x + 1, width - 1)] - w;
            w += fabsf(down) < limit ? down / 4 : 0;
            to[2 * x] = w + (fabsf(left) < limit ? left / 4 : 0);
            to[2 * x + 1] = w + (fabsf(right) < limit ? right / 4 : 0);
        }
    }
    rm_plane_clear(inv_depth);
    *inv_depth = large;
}

/* Each tile starts from the shifts of the one above it in the pyramid. */
static void begin_level(stereo *s)
{
    if (s->shifts)
        enlarge(&s->inv_depth, s->grid.focal);
    s->grid = rm_pinhole_at_level(&s->pictures->grid, s->level);
    int across = (s->grid.width + INNER_WIDTH - 1) / INNER_WIDTH,
        down = (s->grid.height + INNER_HEIGHT - 1) / INNER_HEIGHT;
    shift(*shifts)[RM_FINE_SOURCES] = g_malloc0_n((size_t)across * (size_t)down, sizeof *shifts);
    for (int i = 0; i < across * down && s->shifts; i++) {
        const shift *above = s->shifts[i / across / 2 * s->tiles_across + i % across / 2];
        for (int n = 0; n < RM_FINE_SOURCES; n++)
            shifts[i][n] = (shift){2 * above[n].x, 2 * above[n].y};
    }
    g_free(s->shifts);
    s->shifts = shifts;
    s->tiles_across = across;
}

/* The expected error of a pixel's depth, over the depth. */
static float rel_sigma_at(const stereo *s, int pixel)
{
    float score = s->score.values[pixel], unmatched = GUESS_ERROR / s->pictures->grid.focal;
    float sigma = score > MIN_SCORE ? PIXEL_ERROR / (score * s->rate.values[pixel] * s->inv_depth.values[pixel]) : 1;
    return sigma > 0 ? MIN(sigma, unmatched) : unmatched;
}

/* Takes level 1 as it is. Until the end, `depth` holds inverse depths. */
static rm_depth_map cells_of(const stereo *s)
{
    rm_depth_map view = rm_depth_map_new(0, &s->grid);
    for (int i = 0; i < s->grid.width * s->grid.height; i++) {
        view.depth[i] = s->inv_depth.values[i];
        view.rel_sigma[i] = rel_sigma_at(s, i);
    }
    return view;
}

/* Adds level 0 by inverse variance, so that it counts for little where the pictures are soft or noisy. Where nothing
 * matched, the depth stands with a large error if it is still near the guess. */
static void add_pixels(const stereo *s, rm_depth_map *view)
{
    const uint8_t *shown = s->pictures->textures.pixels + rm_fine_picture_offset(&s->grid, 1);
    float unmatched = GUESS_ERROR / s->grid.focal;
    for (int row = 0, i = 0, up = s->pictures->levels - 2, width = s->grid.width; row < view->grid.height; row++) {
        for (int column = 0, at = 2 * row * width; column < view->grid.width; column++, i++, at += 2) {
            float guess = s->guess->values[(row >> up) * s->guess->width + (column >> up)], coarse = view->depth[i];
            view->depth[i] = 0;
            if (guess == 0 || !shown[i])
                continue;
            const float *w = s->inv_depth.values + at;
            float mean = (w[0] + w[1] + w[width] + w[width + 1]) / 4, limit = MAX_SLOPE * mean / s->grid.focal;
            float fine = fabsf(mean - w[0]) < limit ? mean : w[0], sigma = rel_sigma_at(s, at),
                  before = view->rel_sigma[i];
            float share = before * before / (before * before + sigma * sigma);
            float inv_depth =
                coarse + (fine - coarse) * (fabsf(fine - coarse) < 2 * limit ? share : (float)(share > 0.5F));
            view->rel_sigma[i] = MIN(sigma, before);
            if (inv_depth > 0 && (view->rel_sigma[i] < unmatched || fabsf(inv_depth / guess - 1) < 3 * unmatched))
                view->depth[i] = 1 / inv_depth;
        }
    }
}

rm_depth_map rm_fine_stereo(const rm_fine_picture *pictures, int count, const rm_plane *guess, rm_pool *pool)
{
    stereo s = {pictures, count - 1, .guess = guess, .inv_depth = rm_plane_new(guess->width, guess->height)};
    int cells = guess->width * guess->height, top = pictures->levels - 1;
    g_autofree float *weights = g_new(float, cells);
    for (int i = 0; i < cells; i++) {
        s.inv_depth.values[i] = guess->values[i];
        weights[i] = guess->values[i] > 0 ? 1000 : 0;
    }
    rm_plane_inpaint(&s.inv_depth, weights);
    rm_depth_map view = {0};
    for (s.level = top; s.level >= 0; s.level--) {
        begin_level(&s);
        g_auto(rm_plane) next = s.next = rm_plane_new(s.grid.width, s.grid.height);
        g_auto(rm_plane) score = s.score = rm_plane_new(s.grid.width, s.grid.height);
        g_auto(rm_plane) rate = s.rate = rm_plane_new(s.grid.width, s.grid.height);
        rm_parallel_for(pool, s.source_count, prepare_source, &s);
        run_passes(&s, AT_TOP, s.level == top ? G_N_ELEMENTS(AT_TOP) : 0, pool);
        run_passes(&s, ABOVE_PIXELS, s.level > 0 ? G_N_ELEMENTS(ABOVE_PIXELS) : 0, pool);
        run_passes(&s, AT_EVERY_LEVEL, G_N_ELEMENTS(AT_EVERY_LEVEL), pool);
        for (int n = 0; n < s.source_count; n++)
            g_free(s.sources[n].words);
        if (s.level == 1)
            view = cells_of(&s);
        if (s.level == 0)
            add_pixels(&s, &view);
    }
    g_free(s.shifts);
    rm_plane_clear(&s.inv_depth);
    return view;
}
