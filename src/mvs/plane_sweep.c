#include "mvs/plane_sweep.h"

#include <string.h>

#include "base/quantile.h"
#include "mvs/subpixel.h"
#include "mvs/sweep_bands.h"
#include "mvs/thin_structures.h"

enum { MAX_VIEWS = RM_MAX_SOURCES + 1 };
static const float MAX_REL_SIGMA = 0.05F;
/* Caustics only add light, so a cell's true brightness is a low quantile over the views. */
static const float UNLIT_QUANTILE = 0.3F;

/* The reference view, then its sources. */
typedef struct {
    const rm_stereo_plan *plan;
    int count;
    const rm_frame *frames;
    const rm_stereo_texture *textures;
    rm_plane_warp warps[MAX_VIEWS];
    rm_f4 epipoles[MAX_VIEWS];
} view_set;

/* Eight cells of a row, as each frame shows them. */
typedef struct {
    rm_f8 brightness[MAX_VIEWS]; /* mean luma; 0 if the frame does not show the cell */
    rm_f8 offset;                /* of its inverse depth from the fitted plane's */
} cell_samples;

void rm_stereo_memory_clear(rm_stereo_memory *memory)
{
    g_free(memory->words);
    for (int i = 0; i < MAX_VIEWS; i++)
        rm_stereo_texture_clear(&memory->textures[i]);
    *memory = (rm_stereo_memory){0};
}

static void match_view(const view_set *all, rm_stereo_memory *memory, rm_depth_match *matches)
{
    const rm_stereo_plan *plan = all->plan;
    int width = all->warps->width, height = all->warps->height;
    if (memory->width != plan->grid.width || memory->height != plan->grid.height) {
        rm_stereo_memory_clear(memory);
        *memory = (rm_stereo_memory){plan->grid.width, plan->grid.height,
                                     .words = g_new(uint32_t, (size_t)width * (size_t)height)};
    }
    rm_stereo_texture *textures = memory->textures;
    for (int i = 0; i < all->count; i++) {
        if (!textures[i].bytes)
            textures[i] = rm_stereo_texture_new(width, height);
        rm_stereo_texture_fill(&textures[i], &all->warps[i], &all->frames[i].luma);
    }
    g_auto(rm_cost_volume) volume = rm_cost_volume_new(plan->grid.width, plan->grid.height, plan->planes,
                                                       rm_sweep_bands(plan, textures, all->warps));
    for (int i = 1; i < all->count; i++)
        rm_stereo_cost_add(&volume, plan, textures, &textures[i], all->warps[i].epipole, memory->words);
    rm_depth_select(&volume, plan->source_count, matches);
    rm_subpixel_refine(plan, textures, all->warps, matches);
    rm_fill_thin_structures(plan, matches);
}

/* The mean luma of the blocks whose top left corners are nearest to these places; 0 where the frame shows none. */
RM_INLINE rm_f8 brightness_at(const rm_stereo_texture *texture, rm_i8 wanted, rm_f8 x, rm_f8 y)
{
    wanted &= (x > 0) & (y > 0) & (x < (float)texture->width - 1) & (y < (float)texture->height - 1);
    rm_i8 at = rm_i8_from(rm_f8_select(wanted, y + 0.5F, rm_f8_all(0))) * texture->width +
               rm_i8_from(rm_f8_select(wanted, x + 0.5F, rm_f8_all(0)));
    return rm_f8_from(RM_GATHER_BYTES(texture->brightness, at) & UINT8_MAX & wanted);
}

/* Samples the cells in every view, and returns the RMS of their disparity for each unit of inverse depth, in pixels. */
RM_INLINE rm_f8 sample_views(const view_set *all, int column, int row, rm_i8 wanted, rm_f8 offset,
                             cell_samples *samples)
{
    const rm_pinhole *grid = &all->plan->grid;
    rm_f8 columns = rm_f8_from(RM_LANES + column), u = (columns - grid->cx) / grid->focal, squares = {0};
    float v = ((float)row - grid->cy) / grid->focal, focal = grid->focal * RM_CELL;
    rm_i8 sources = {0};
    samples->offset = offset;
    for (int i = 0; i < all->count; i++) {
        rm_vec3 e = all->warps[i].epipole;
        rm_f8 across = (float)e.x - u * (float)e.z,
              shift = focal * offset / rm_f8_max(1 + offset * (float)e.z, rm_f8_all(RM_MIN_WARP_SCALE));
        float down = (float)e.y - v * (float)e.z;
        samples->brightness[i] =
            brightness_at(&all->textures[i], wanted, RM_PLANE_WARP_STEP + RM_CELL * columns + across * shift,
                          (float)(RM_PLANE_WARP_STEP + RM_CELL * row) + down * shift);
        rm_i8 shown = samples->brightness[i] > 0;
        squares += rm_f8_select(shown, across * across + down * down, rm_f8_all(0));
        sources -= i > 0 ? shown : (rm_i8){0};
    }
    return focal * rm_f8_sqrt(squares / rm_f8_max(rm_f8_from(sources), rm_f8_all(1)));
}

static int runs_in_row(const rm_pinhole *grid)
{
    return (grid->width + 7) / 8;
}

static RM_KERNEL(void, find_depths, (all, matches, view, samples), const view_set *all, const rm_depth_match *matches,
                 rm_depth_map *view, cell_samples *samples)
{
    const rm_stereo_plan *plan = all->plan;
    for (int row = 0; row < plan->grid.height; row++) {
        for (int column = 0; column < plan->grid.width; column += 8, samples++) {
            int first = row * plan->grid.width + column, count = MIN(plan->grid.width - column, 8);
            rm_i8 at = first + (RM_LANES & (RM_LANES < count));
            rm_f8 error = RM_GATHER(matches, at, .error),
                  offset = (float)plan->first + (float)plan->step * RM_GATHER(matches, at, .depth_index);
            rm_f8 u = (rm_f8_from(RM_LANES + column) - plan->grid.cx) / plan->grid.focal;
            float v = ((float)row - plan->grid.cy) / plan->grid.focal;
            rm_f8 inv_depth = (float)plan->plane.x * u + (float)(plan->plane.y * v + plan->plane.z) + offset;
            rm_i8 wanted = (RM_LANES < count) & (error != 0) &
                           (inv_depth * (float)plan->max_range >= rm_f8_sqrt(u * u + (v * v + 1)));
            if (!rm_i8_any(wanted))
                continue;
            rm_f8 disparity = inv_depth * sample_views(all, column, row, wanted, offset, samples);
            rm_i8 kept = (samples->brightness[0] > 0) & (error < MAX_REL_SIGMA * disparity);
            rm_f8 depth = rm_f8_select(kept, 1 / inv_depth, rm_f8_all(0)),
                  rel_sigma = rm_f8_select(kept, error / disparity, rm_f8_all(0));
            memcpy(view->depth + first, &depth, count * sizeof(float));
            memcpy(view->rel_sigma + first, &rel_sigma, count * sizeof(float));
        }
    }
}

/* The gain that brings a source to the brightness of the reference view. */
static float exposure_of(const rm_pinhole *grid, const cell_samples *samples, int source)
{
    enum { STRIDE = 13 };
    int cells = grid->width * grid->height;
    g_autofree float *ratios = g_new(float, cells / STRIDE + 1);
    size_t count = 0;
    for (int i = 0; i < cells; i += STRIDE) {
        int column = i % grid->width;
        const rm_f8 *brightness = samples[i / grid->width * runs_in_row(grid) + column / 8].brightness;
        if (brightness[0][column % 8] > 0 && brightness[source][column % 8] > 0)
            ratios[count++] = brightness[0][column % 8] / brightness[source][column % 8];
    }
    return count ? rm_quantile(ratios, count, 0.5) : 1;
}

/* For each cell, the first of its pixels in the cb and cr of the view that is `chosen` for it. */
RM_INLINE rm_i8 chroma_places(const view_set *all, int column, int row, rm_f8 offset, rm_i8 chosen)
{
    const rm_pinhole *grid = &all->plan->grid;
    rm_f8x4 e = rm_gather4(all->epipoles, sizeof *all->epipoles, chosen);
    rm_f8 columns = rm_f8_from(RM_LANES + column), x, y;
    rm_f8 shift = grid->focal * RM_CELL * offset / rm_f8_max(1 + offset * e.member[2], rm_f8_all(RM_MIN_WARP_SCALE));
    rm_f8 across = e.member[0] - (columns - grid->cx) / grid->focal * e.member[2],
          down = e.member[1] - ((float)row - grid->cy) / grid->focal * e.member[2];
    rm_plane_warps_at(all->warps, chosen, rm_warped_centre(0) + RM_CELL * columns + across * shift,
                      rm_warped_centre(row) + down * shift, &x, &y);
    const rm_image *cb = &all->frames->cb;
    return rm_i8_from(rm_f8_clamp((y - 1) / 2, (float)cb->height - 2)) * cb->width +
           rm_i8_from(rm_f8_clamp((x - 1) / 2, (float)cb->width - 2));
}

RM_INLINE float chroma_at(const rm_image *plane, int first)
{
    const uint8_t *at = plane->pixels + first;
    return (float)(at[0] + at[1] + at[plane->width] + at[plane->width + 1]) / 4 - 128;
}

/* Which view shows each cell unlit. Fills in the brightnesses at the reference view's exposure. */
RM_INLINE rm_i8 unlit_views(const cell_samples *samples, const float *exposures, rm_i8 reference_only,
                            rm_f8 brightnesses[MAX_VIEWS])
{
    rm_i8 shown = {0}, chosen = {0};
    for (int i = 0; i < MAX_VIEWS; i++) {
        rm_i8 counts = (samples->brightness[i] > 0) & ~(i ? reference_only : (rm_i8){0});
        /* The small term tells equals apart. */
        brightnesses[i] =
            rm_f8_select(counts, samples->brightness[i] * exposures[i] + 1e-3F * (float)i, rm_f8_all(INFINITY));
        shown -= counts;
    }
    rm_i8 rank = rm_i8_from(UNLIT_QUANTILE * rm_f8_from(shown));
    for (int i = 0; i < MAX_VIEWS; i++) {
        rm_i8 darker = {0};
        for (int j = 0; j < MAX_VIEWS; j++)
            darker -= brightnesses[j] < brightnesses[i];
        chosen = ((darker == rank) & i) | ((darker != rank) & chosen);
    }
    return chosen;
}

static RM_KERNEL(void, find_colours, (all, matches, samples, view), const view_set *all, const rm_depth_match *matches,
                 const cell_samples *samples, rm_depth_map *view)
{
    const rm_pinhole *grid = &view->grid;
    float exposures[MAX_VIEWS] = {0};
    for (int i = 0; i < all->count; i++)
        exposures[i] = exposure_of(grid, samples, i);
    for (int row = 0; row < grid->height; row++)
        for (int column = 0; column < grid->width; column += 8, samples++) {
            if (!rm_i8_any(samples->brightness[0] > 0))
                continue;
            int first = row * grid->width + column, count = MIN(grid->width - column, 8);
            rm_i8 at = first + (RM_LANES & (RM_LANES < count));
            rm_f8 brightnesses[MAX_VIEWS];
            rm_i8 chosen = unlit_views(
                samples, exposures, RM_GATHER(matches, at, .kind) == (float)RM_DEPTH_MATCH_BEHIND_LINE, brightnesses);
            rm_i8 places = chroma_places(all, column, row, samples->offset, chosen & (samples->brightness[0] > 0));
            for (int i = 0; i < count; i++) {
                if (!(view->depth[first + i] > 0))
                    continue;
                int k = chosen[i];
                float luma = brightnesses[k][i], cb = exposures[k] * chroma_at(&all->frames[k].cb, places[i]),
                      cr = exposures[k] * chroma_at(&all->frames[k].cr, places[i]);
                view->colour[first + i] =
                    (rm_colour){rm_byte(luma + 1.5748F * cr), rm_byte(luma - 0.1873F * cb - 0.4681F * cr),
                                rm_byte(luma + 1.8556F * cb)}; /* BT.709 */
            }
        }
}

rm_depth_map rm_plane_sweep_stereo(const rm_map *map, const rm_stereo_plan *plan, const rm_frame *frames,
                                   rm_stereo_memory *memory)
{
    view_set all = {plan, plan->source_count + 1, frames, .textures = memory->textures};
    for (int i = 0; i < all.count; i++) {
        all.warps[i] = rm_plane_warp_new(map, plan, i ? plan->sources[i - 1] : plan->frame);
        rm_vec3 e = all.warps[i].epipole;
        all.epipoles[i] = (rm_f4){(float)e.x, (float)e.y, (float)e.z};
    }
    int cells = plan->grid.width * plan->grid.height;
    g_autofree rm_depth_match *matches = g_new(rm_depth_match, cells);
    match_view(&all, memory, matches);

    rm_depth_map view = rm_depth_map_new(plan->frame, &plan->grid);
    g_autofree cell_samples *samples = g_new0(cell_samples, (size_t)runs_in_row(&plan->grid) * plan->grid.height);
    find_depths(&all, matches, &view, samples);
    find_colours(&all, matches, samples, &view);
    for (int i = 0; i < all.count; i++)
        rm_plane_warp_clear(&all.warps[i]);
    return view;
}
