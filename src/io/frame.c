#include "io/frame.h"

#include <string.h>

#include "base/simd.h"
#include "image/resize.h"

/* BT.709: luma = RED r + GREEN g + BLUE b, cb = (b - luma) / CB_SPAN, cr = (r - luma) / CR_SPAN. */
#define RED 0.2126F
#define BLUE 0.0722F
#define GREEN (1 - RED - BLUE)
#define CB_SPAN (2 * (1 - BLUE))
#define CR_SPAN (2 * (1 - RED))

rm_frame rm_frame_new(int width, int height)
{
    rm_frame frame = {.luma = rm_image_new(width, height, 1),
                      .cb = rm_image_new(width / 2, height / 2, 1),
                      .cr = rm_image_new(width / 2, height / 2, 1)};
    memset(frame.cb.pixels, RM_NO_CHROMA, rm_image_bytes(&frame.cb));
    memset(frame.cr.pixels, RM_NO_CHROMA, rm_image_bytes(&frame.cr));
    return frame;
}

rm_frame rm_frame_copy(const rm_frame *frame)
{
    rm_frame copy = *frame;
    copy.luma = rm_image_copy(&frame->luma);
    copy.cb = rm_image_copy(&frame->cb);
    copy.cr = rm_image_copy(&frame->cr);
    return copy;
}

void rm_frame_clear(rm_frame *frame)
{
    rm_image_clear(&frame->luma);
    rm_image_clear(&frame->cb);
    rm_image_clear(&frame->cr);
}

/* As rm_byte. */
RM_INLINE uint32_t level(float value)
{
    int whole = (int)(value + 0.5F);
    return (uint32_t)MIN(MAX(whole, 0), UINT8_MAX);
}

static RM_KERNEL(void, ycbcr_to_rgb, (luma, cb, cr, count, rgb), const uint8_t *restrict luma,
                 const uint8_t *restrict cb, const uint8_t *restrict cr, size_t count, uint8_t *restrict rgb)
{
    enum { RUN = 256 };
    for (size_t first = 0; first < count; first += RUN) {
        uint32_t words[RUN]; /* compilers interleave three bytes slowly */
        size_t length = MIN(RUN, count - first);
        for (size_t k = 0, i = first; k < length; k++, i++) {
            float y = luma[i], blue = CB_SPAN * (float)(cb[i] - RM_NO_CHROMA),
                  red = CR_SPAN * (float)(cr[i] - RM_NO_CHROMA);
            words[k] = GUINT32_TO_LE(level(y + red) | level(y - RED / GREEN * red - BLUE / GREEN * blue) << 8 |
                                     level(y + blue) << 16);
        }
        for (size_t k = 0; k < length; k++) /* the last runs into the image's slack */
            memcpy(rgb + 3 * (first + k), &words[k], sizeof *words);
    }
}

static RM_KERNEL(void, rgb_to_ycbcr, (rgb, count, luma, cb, cr), const uint8_t *restrict rgb, size_t count,
                 uint8_t *restrict luma, uint8_t *restrict cb, uint8_t *restrict cr)
{
    for (size_t i = 0; i < count; i++) {
        float red = rgb[3 * i], green = rgb[3 * i + 1], blue = rgb[3 * i + 2];
        float y = RED * red + GREEN * green + BLUE * blue;
        luma[i] = rm_byte(y);
        cb[i] = rm_byte((blue - y) * (1 / CB_SPAN) + RM_NO_CHROMA);
        cr[i] = rm_byte((red - y) * (1 / CR_SPAN) + RM_NO_CHROMA);
    }
}

rm_image rm_frame_rgb(const rm_frame *frame, int width, int height)
{
    g_auto(rm_image) luma = rm_image_resize(&frame->luma, width, height);
    g_auto(rm_image) cb = rm_image_resize(&frame->cb, width, height);
    g_auto(rm_image) cr = rm_image_resize(&frame->cr, width, height);
    rm_image rgb = rm_image_new(width, height, 3);
    ycbcr_to_rgb(luma.pixels, cb.pixels, cr.pixels, rm_image_bytes(&luma), rgb.pixels);
    return rgb;
}

rm_frame rm_frame_from_rgb(const rm_image *rgb, int width, int height)
{
    g_auto(rm_image) luma = rm_image_new(rgb->width, rgb->height, 1);
    g_auto(rm_image) cb = rm_image_new(rgb->width, rgb->height, 1);
    g_auto(rm_image) cr = rm_image_new(rgb->width, rgb->height, 1);
    rgb_to_ycbcr(rgb->pixels, rm_image_bytes(&luma), luma.pixels, cb.pixels, cr.pixels);
    return (rm_frame){.luma = rm_image_resize(&luma, width, height),
                      .cb = rm_image_resize(&cb, width / 2, height / 2),
                      .cr = rm_image_resize(&cr, width / 2, height / 2)};
}
