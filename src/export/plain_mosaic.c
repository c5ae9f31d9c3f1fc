#include "export/plain_mosaic.h"

rm_mosaic rm_plain_mosaic(const rm_top_view *view)
{
    rm_mosaic mosaic = {rm_image_new(view->width, view->height, 4), view->cell, view->left, view->top};
    for (size_t i = 0; i < (size_t)view->width * view->height; i++)
        if (view->point[i] >= 0) {
            rm_colour colour = view->colour[i];
            memcpy(mosaic.rgba.pixels + 4 * i, (uint8_t[]){colour.red, colour.green, colour.blue, UINT8_MAX}, 4);
        }
    return mosaic;
}
