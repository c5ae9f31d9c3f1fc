#include "surface/texture_views.h"

#include "base/logarithm.h"
#include "base/quantile.h"
#include "sfm/parts.h"
#include "surface/view_set_cover.h"

enum { VIEWS_AT_ONCE = 8, SHRINK = 4, MAX_VIEWS = UINT16_MAX, PIXEL_SAMPLE_STEP = 37 };

static const rm_view_cover_goal CANDIDATE_VIEWS = {.views = 3, .good = 0.8F};

/* Costs, each as the log of a factor of quality. */
static const float BEST_QUALITY = 4.2F; /* above any view's, so that costs are positive */
static const float CAUSTIC_COST = 12, GLINT_COST = 6, SHADOW_COST = 3, BLUR_COST = 3, MARGIN_COST = 1.5F;
static const float SLANT_COST = 6; /* by the sine: an error in height shifts what a slanting view shows */
static const float MARGIN = 0.06F; /* of the picture's height, where the lens is least sure */
/* The share of the surface that is seen more finely than the pixel which is given for it. */
static const double FINER_SHARE = 0.3;

typedef struct {
    int point;
    rm_seam_candidate candidate;
} offer;

typedef struct {
    const rm_surface *surface;
    const rm_map *map;
    const rm_keyframe_store *store;
    const rm_visibility *visibility;
    const rm_texture_views *views;
    bool from_above;
    rm_seam_candidates *candidates;
    int first, count;
    rm_vec3 centres[VIEWS_AT_ONCE];
    GArray *offers[VIEWS_AT_ONCE];
} batch;

/* -log of the differences between neighbouring pixels over those between pixels four apart, along the worse axis. */
static float blur_of(const rm_image *luma)
{
    const int far = 4;
    const ptrdiff_t steps[] = {1, luma->width};
    float least = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t fine = 1, coarse = 1;
        for (ptrdiff_t row = 0; row + far < luma->height; row += 2 * (ptrdiff_t)far) {
            const uint8_t *p = luma->pixels + row * luma->width;
            for (int column = 0; column + far < luma->width; column++) {
                fine += abs(p[column + steps[axis]] - p[column]);
                coarse += abs(p[column + far * steps[axis]] - p[column]);
            }
        }
        least = fminf(least, (float)fine / (float)coarse);
    }
    return -logf(least);
}

static rm_colour *colours_at(const rm_frame *picture, const GArray *visible)
{
    g_auto(rm_image) small = rm_frame_rgb(picture, picture->luma.width / SHRINK, picture->luma.height / SHRINK);
    rm_colour *colours = g_new0(rm_colour, visible->len + 1), *next = colours;
    float across = (float)small.width / (float)picture->luma.width,
          down = (float)small.height / (float)picture->luma.height;
    RM_EACH (const rm_visible_point, point, visible)
        memcpy(next++,
               small.pixels +
                   3 * ((size_t)((point->y + 0.5F) * down) * small.width + (size_t)((point->x + 0.5F) * across)),
               3);
    return colours;
}

RM_INLINE rm_f8 brightness_at(const rm_colour *colours, rm_i8 at)
{
    rm_i8 bytes = at * (int)sizeof *colours, words = RM_GATHER_BYTES((const uint8_t *)colours, bytes);
    return RM_BRIGHTNESS(rm_f8_from(words & 255), rm_f8_from(words >> 8 & 255), rm_f8_from(words >> 16 & 255));
}

/* Fills an offer for each of the points, whose `colours` in the picture have one to spare. */
static RM_KERNEL(void, judge, (b, view, visible, colours, blur, offers), const batch *b, int view,
                 const GArray *visible, const rm_colour *colours, float blur, offer *offers)
{
    const rm_visible_point *points = &g_array_index(visible, rm_visible_point, 0);
    const float width = (float)b->map->lens.width, height = (float)b->map->lens.height;
    const float max_range = rm_visibility_max_range(b->visibility);
    const rm_f8 zero = {0};
    rm_point centre = rm_vec_point(b->centres[view - b->first]);
    for (int first = 0, total = (int)visible->len; first < total; first += 8) {
        int count = MIN(total - first, 8);
        rm_i8 at = first + (RM_LANES & (RM_LANES < count)), point;
        for (int i = 0; i < 8; i++)
            point[i] = points[at[i]].point;
        rm_f8x4 seen = rm_visible_points_gather(points, at);
        rm_f8 x = seen.member[0], y = seen.member[1], range = seen.member[2], gain, excess;
        rm_band_blend_light_at(&b->views->blends[view], x, y, &gain, &excess);
        rm_f8 inside = rm_f8_min(rm_f8_min(x, width - x), rm_f8_min(y, height - y));
        rm_f8 cost = BEST_QUALITY - rm_f8_log(rm_view_qualities(max_range, range, seen.member[3])) + BLUR_COST * blur +
                     rm_f8_max(CAUSTIC_COST * excess, -SHADOW_COST * excess) +
                     MARGIN_COST * rm_f8_max(1 - inside / (MARGIN * height), zero);
        if (b->from_above) {
            rm_f8x4 place = rm_gather4(b->surface->position, sizeof(rm_point), point);
            rm_f8 east = place.member[0] - centre.x, north = place.member[1] - centre.y;
            cost += SLANT_COST * rm_f8_sqrt(east * east + north * north) / range;
        }
        rm_f8 shown = gain * brightness_at(colours, at), expected = brightness_at(b->surface->colour, point);
        rm_f8 percent = 200 * (shown - expected) / (shown + expected + 1);
        cost += GLINT_COST * rm_f8_max(percent / 100, zero);
        rm_i8 units = rm_i8_from(rm_f8_clamp(RM_SEAM_COST_UNIT * cost + 0.5F, UINT8_MAX)),
              residual = rm_i8_from(rm_f8_min(rm_f8_max(percent, rm_f8_all(-INT8_MAX)), rm_f8_all(INT8_MAX)));
        for (int i = 0; i < count; i++)
            offers[first + i] = (offer){point[i], {(uint16_t)(view + 1), (uint8_t)units[i], (int8_t)residual[i]}};
    }
}

static void evaluate_view(void *context, int i)
{
    batch *b = context;
    int view = b->first + i;
    const rm_map_frame *frame = rm_map_frame_at(b->map, b->views->frames[view]);
    g_auto(rm_frame) picture = {0};
    b->centres[i] = rm_pose_centre(&frame->cam_from_world);
    b->offers[i] = RM_ARRAY_OF(offer);
    if (!rm_keyframe_store_get(b->store, frame->index, &picture))
        return;
    g_autoptr(GArray) visible = rm_visible_points(b->visibility, b->views->frames[view]);
    g_autofree rm_colour *colours = colours_at(&picture, visible);
    rm_lens lens = rm_map_lens(b->map, frame);
    double voxel_pixels =
        rm_lens_pixels_per_radian(&lens) * b->surface->voxel_size / (RM_NOMINAL_ALTITUDE * b->surface->unit);
    b->views->blends[view] = rm_band_blend_fit(b->surface, &lens, visible, colours, voxel_pixels);
    g_array_set_size(b->offers[i], visible->len);
    if (visible->len)
        judge(b, view, visible, colours, blur_of(&picture.luma), &g_array_index(b->offers[i], offer, 0));
}

static void take_offers(void *context, int unused G_GNUC_UNUSED)
{
    const batch *b = context;
    for (int i = 0; i < b->count; i++) {
        g_autoptr(GArray) offers = b->offers[i];
        RM_EACH (const offer, one, offers)
            rm_seam_candidates_offer(&b->candidates[one->point], one->candidate);
    }
}

static double usual_pixel(const rm_surface *surface, const rm_map *map, const rm_texture_views *views)
{
    g_autoptr(GArray) pixels = RM_ARRAY_OF(float);
    for (int i = 0; i < surface->count; i += PIXEL_SAMPLE_STEP) {
        if (views->view[i] == RM_NO_VIEW)
            continue;
        const rm_map_frame *frame = rm_map_frame_at(map, views->frames[views->view[i]]);
        rm_lens lens = rm_map_lens(map, frame);
        double range = rm_distance(rm_point_vec(surface->position[i]), rm_pose_centre(&frame->cam_from_world));
        RM_APPEND(pixels, float, (float)(range / rm_lens_pixels_per_radian(&lens)));
    }
    return rm_quantile((float *)(void *)pixels->data, pixels->len, FINER_SHARE);
}

rm_texture_views rm_texture_views_choose(const rm_surface *surface, const rm_map *map, const rm_keyframe_store *store,
                                         bool from_above, rm_pool *pool)
{
    g_autoptr(rm_visibility) visibility = rm_visibility_new(surface, map);
    GArray *frames = rm_map_keyframes(map, surface->part);
    rm_view_set_cover(visibility, surface->count, CANDIDATE_VIEWS, frames, pool);
    rm_texture_views views = {.count = MIN((int)frames->len, MAX_VIEWS), .blends = g_new0(rm_band_blend, frames->len)};
    views.frames = (int *)(void *)g_array_free(frames, FALSE);

    g_autofree rm_seam_candidates *candidates = g_new0(rm_seam_candidates, surface->count);
    batch taken; /* while the next is evaluated */
    rm_task *taking = NULL;
    for (int first = 0; first < views.count; first += VIEWS_AT_ONCE) {
        batch b = {surface,
                   map,
                   store,
                   visibility,
                   &views,
                   from_above,
                   candidates,
                   .first = first,
                   .count = MIN(VIEWS_AT_ONCE, views.count - first)};
        rm_parallel_for(pool, b.count, evaluate_view, &b);
        rm_task_finish(taking);
        taken = b;
        taking = rm_task_start(pool, take_offers, &taken);
    }
    rm_task_finish(taking);
    views.view = rm_seams_lay(surface, candidates, pool);
    views.pixel = usual_pixel(surface, map, &views);
    return views;
}

void rm_texture_views_clear(rm_texture_views *views)
{
    RM_EACH_OF (rm_band_blend, blend, views->blends, views->count)
        rm_band_blend_clear(blend);
    g_free(views->frames);
    g_free(views->blends);
    g_free(views->view);
    *views = (rm_texture_views){0};
}
