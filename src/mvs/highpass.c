#include "mvs/highpass.h"

#include "base/shorts.h"

/* The filter is a blur by 1 3 1 less a box mean of the first radius. The result is divided by its mean magnitude within
 * the second. */
enum { MEAN_RADIUS = 2 };
enum { CONTRAST_RADIUS = 3, CONTRAST_SIDE = 2 * CONTRAST_RADIUS + 1 };
enum { RING = 16, PAD = 16 };
/* All sums fit in 16 bits. Luma is in eighths of a grey level, and both filters' taps add up to 25. */
enum { LUMA_BITS = 3, HIGHPASS_GREY = 25 << LUMA_BITS, MAX_MAGNITUDE = UINT16_MAX / CONTRAST_SIDE, CONTRAST_SHIFT = 3 };
static const float CONTRAST_FLOOR = 0.05F; /* grey levels */
static const float TARGET_CONTRAST = 40;   /* the mean magnitude, in the bytes */
enum { MAX_CONTRAST = 90 };
/* Squares of the chequerboard: distributed like real texture. */
enum { CHEQUER_STRONG = 64, CHEQUER_WEAK = 18 };

rm_stereo_texture rm_stereo_texture_new(int width, int height)
{
    size_t pixels = (size_t)width * (size_t)height;
    return (rm_stereo_texture){width, height, g_new(uint8_t, pixels), g_new(uint8_t, pixels + sizeof(int32_t))};
}

void rm_stereo_texture_clear(rm_stereo_texture *texture)
{
    g_free(texture->bytes);
    g_free(texture->brightness);
    *texture = (rm_stereo_texture){0};
}

/* Rows pass through ring buffers that stay in the cache. Rows above the image, and the padding, are 0. */
typedef struct {
    int width;
    uint16_t *luma, *highpass, *magnitude, *inside; /* RING rows each */
    uint16_t *contrast_sum;                         /* down each column, over the box */
    uint16_t *blurred, *boxed, *celled, *contrast;  /* of one row, down each column */
} ring_buffers;

RM_INLINE uint16_t *ring_row(const ring_buffers *r, uint16_t *ring, int row)
{
    return ring + (ptrdiff_t)((row + RING) % RING) * (r->width + PAD);
}

RM_INLINE rm_u16 load(const uint16_t *from)
{
    return (rm_u16)rm_s16_load(from);
}

RM_INLINE void store(uint16_t *to, rm_u16 v)
{
    rm_s16_store(to, (rm_s16)v);
}

RM_INLINE void store_bytes(uint8_t *to, rm_s16 v)
{
    rm_b16 bytes = __builtin_convertvector(v, rm_b16);
    memcpy(to, &bytes, sizeof bytes);
}

RM_INLINE rm_u16 sum_across(const uint16_t *centre, int before, int after)
{
    rm_u16 sum = {0};
    for (int i = -before; i <= after; i++)
        sum += load(centre + i);
    return sum;
}

/* Takes in a warped row, and sums down each column round the row MEAN_RADIUS above it. */
RM_INLINE void sum_down(const ring_buffers *r, int row, const uint8_t *restrict shown)
{
    uint16_t *rows[2 * MEAN_RADIUS + 1], *restrict inside = ring_row(r, r->inside, row);
    for (int k = 0; k <= 2 * MEAN_RADIUS; k++)
        rows[k] = ring_row(r, r->luma, row - k);
    for (int x = 0; x < r->width; x++)
        inside[x] = (uint16_t)-shown[x];
    for (int x = 0; x < r->width; x += 16) {
        enum { DROPPED = RM_WARPED_BITS - LUMA_BITS };
        rm_u16 entering = (load(rows[0] + x) + (1 << DROPPED) / 2) >> DROPPED, middle = load(rows[2] + x);
        rm_u16 three = load(rows[1] + x) + middle + load(rows[3] + x);
        store(rows[0] + x, entering);
        store(r->blurred + x, three + middle + middle);
        store(r->celled + x, three + entering);
        store(r->boxed + x, three + entering + load(rows[4] + x));
    }
}

/* The high-pass of `row`, and the contrast down each column round the row CONTRAST_RADIUS above it. */
RM_INLINE void filter_row(const ring_buffers *r, int row)
{
    uint16_t *highpass = ring_row(r, r->highpass, row), *entering = ring_row(r, r->magnitude, row);
    const uint16_t *leaving = ring_row(r, r->magnitude, row - CONTRAST_SIDE);
    for (int x = 0; x < r->width; x += 16) {
        rm_s16 value = (rm_s16)(sum_across(r->blurred + x, 1, 1) + 2 * load(r->blurred + x) -
                                sum_across(r->boxed + x, MEAN_RADIUS, MEAN_RADIUS));
        rm_u16 magnitude = (rm_u16)rm_s16_min(rm_s16_max(value, -value), rm_s16_all(MAX_MAGNITUDE));
        rm_u16 sum = load(r->contrast_sum + x) + magnitude - load(leaving + x);
        rm_s16_store(highpass + x, value);
        store(entering + x, magnitude);
        store(r->contrast_sum + x, sum);
        store(r->contrast + x, sum >> CONTRAST_SHIFT);
    }
}

/* Of the blocks whose top is `row`, once their bottom has been taken in. */
RM_INLINE void write_brightness(const ring_buffers *r, int row, uint8_t *brightness)
{
    const uint16_t *top = ring_row(r, r->inside, row), *bottom = ring_row(r, r->inside, row + RM_CELL - 1);
    for (int x = 0; x < r->width; x += 16) {
        enum { SUM_BITS = LUMA_BITS + 4 };
        rm_u16 mean = (sum_across(r->celled + x, 0, RM_CELL - 1) + (1 << SUM_BITS) / 2) >> SUM_BITS;
        rm_u16 shown = load(top + x) & load(top + x + RM_CELL - 1) & load(bottom + x) & load(bottom + x + RM_CELL - 1);
        store_bytes(brightness + x, rm_s16_max((rm_s16)mean, rm_s16_all(1)) & (rm_s16)shown);
    }
}

RM_INLINE void write_bytes(const ring_buffers *r, int row, uint8_t *to)
{
    const float scale = (float)(CONTRAST_SIDE * CONTRAST_SIDE) / (1 << CONTRAST_SHIFT);
    const uint16_t *highpass = ring_row(r, r->highpass, row), *inside = ring_row(r, r->inside, row);
    const rm_s16 chequer = (rm_s16){1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1} *
                               (int16_t)(row & 1 ? -CHEQUER_WEAK : CHEQUER_STRONG) +
                           128;
    for (int x = 0; x < r->width; x += 16) {
        rm_s16 value = rm_s16_load(highpass + x), shown = rm_s16_load(inside + x);
        rm_u16 contrast = sum_across(r->contrast + x, CONTRAST_RADIUS, CONTRAST_RADIUS);
        rm_s16 bytes;
        RM_EACH_LANE (i, 16)
            bytes[i] = (int16_t)(int)((float)value[i] / ((float)contrast[i] * (1 / (TARGET_CONTRAST * scale)) +
                                                         CONTRAST_FLOOR * HIGHPASS_GREY / TARGET_CONTRAST) +
                                      128.5F);
        bytes = rm_s16_min(rm_s16_max(bytes, rm_s16_all(128 - MAX_CONTRAST)), rm_s16_all(128 + MAX_CONTRAST));
        store_bytes(to + x, (bytes & shown) | (chequer & ~shown));
    }
}

RM_KERNEL(void, rm_stereo_texture_fill, (texture, warp, luma), rm_stereo_texture *texture, const rm_plane_warp *warp,
          const rm_image *luma)
{
    enum { BORDER = 6, LAG = MEAN_RADIUS + CONTRAST_RADIUS };
    int width = texture->width, height = texture->height;
    ptrdiff_t stride = width + PAD, ring = RING * stride;
    g_autofree uint16_t *memory = g_new0(uint16_t, 4 * ring + 5 * stride + PAD);
    uint16_t *rings = memory + PAD, *rows = rings + 4 * ring;
    const ring_buffers r = {width, rings,         rings + ring,      rings + 2 * ring,  rings + 3 * ring,
                            rows,  rows + stride, rows + 2 * stride, rows + 3 * stride, rows + 4 * stride};
    g_autofree uint8_t *inside = g_new0(uint8_t, width);
    for (int row = 0; row < height + LAG; row++) {
        if (row < height)
            rm_plane_warp_row(warp, luma, row, (int16_t *)ring_row(&r, r.luma, row), inside);
        memset(inside, 0, row < BORDER || row >= height - BORDER ? (size_t)width : BORDER);
        memset(inside + width - BORDER, 0, BORDER);
        sum_down(&r, row, inside);
        filter_row(&r, row - MEAN_RADIUS);
        int block = row - (RM_CELL - 1), done = row - LAG;
        if (block >= 0 && block < height)
            write_brightness(&r, block, texture->brightness + (ptrdiff_t)block * width);
        if (done >= 0)
            write_bytes(&r, done, texture->bytes + (ptrdiff_t)done * width);
    }
}
