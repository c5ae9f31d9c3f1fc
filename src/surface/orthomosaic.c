#include "surface/orthomosaic.h"

#include "base/lists.h"
#include "image/distance_transform.h"
#include "image/morphology.h"
#include "surface/ortho_painter.h"
#include "surface/texture_views.h"

enum { PINHOLE_RADIUS = 2, MAX_CELL_PIXELS = 64, MAX_PICTURES_AT_ONCE = 8 };
/* 256 MB. A picture that shows in two such batches is read twice, so they are square. */
enum { BATCH_SIDE = 32, TILES_AT_ONCE = BATCH_SIDE * BATCH_SIDE };
static const double MAX_PIXELS = 2e9, MAX_PIXELS_WITH_HOLES = 1e11;

/* Small holes take the height and colour of the nearest cell, and so its view. */
static void close_pinholes(rm_dsm *dsm)
{
    size_t cells = rm_raster_size(&dsm->raster);
    g_auto(rm_image) mask = rm_image_new(dsm->raster.width, dsm->raster.height, 1);
    for (size_t i = 0; i < cells; i++)
        mask.pixels[i] = dsm->point[i] >= 0;
    g_autofree int *nearest = g_new(int, cells);
    G_GNUC_UNUSED g_auto(rm_plane) distance = rm_distance_transform(&mask, nearest);
    rm_mask_close(&mask, PINHOLE_RADIUS);
    for (size_t i = 0; i < cells; i++)
        if (mask.pixels[i] && dsm->point[i] < 0) {
            dsm->point[i] = dsm->point[nearest[i]];
            dsm->z[i] = dsm->z[nearest[i]];
            dsm->colour[i] = dsm->colour[nearest[i]];
        }
}

typedef struct {
    const rm_surface *surface;
    rm_dsm *dsm;
} relief;

static void make_relief(void *context, int unused G_GNUC_UNUSED)
{
    relief *r = context;
    r->dsm = rm_dsm_new(r->surface, NULL);
    close_pinholes(r->dsm);
}

static int pixels_along_cell(const rm_dsm *dsm, double pixel)
{
    size_t cells = rm_raster_size(&dsm->raster), filled = 1;
    for (size_t i = 0; i < cells; i++)
        filled += dsm->point[i] >= 0;
    double most = fmin(sqrt(fmin(MAX_PIXELS / (double)filled, MAX_PIXELS_WITH_HOLES / (double)cells)),
                       fmin(MAX_CELL_PIXELS, (double)RM_PYRAMID_MAX_SIDE / MAX(dsm->raster.width, dsm->raster.height)));
    return (int)fmax(fmin(fmax(ceil(dsm->raster.cell / pixel), 1), most), 1);
}

/* Some of the tiles, and which views they need. */
typedef struct {
    const rm_ortho_layout *layout;
    const rm_texture_views *views;
    const rm_pictures *pictures;
    const rm_tile_level *level;
    rm_pool *pool;
    rm_projector projector;
    int count, tiles[TILES_AT_ONCE];
    rm_image rgba[TILES_AT_ONCE];
    GArray *need_view, *need_tile; /* int: pairs of a view and a place in `tiles` */
    rm_lists needs;                /* those pairs by view */
    GArray *needed;                /* int: the views in any pair */
    rm_ortho_source source;        /* being painted */
} batch;

/* `last_tile` is, for each view, the last tile that needed it. */
static void add_tile(batch *b, int tile, int *last_tile)
{
    const rm_dsm *dsm = b->layout->dsm;
    rm_cell_range cells = rm_ortho_cells(b->layout, tile % b->level->columns, tile / b->level->columns, 1);
    bool filled = false;
    for (int row = cells.top; row < cells.bottom; row++)
        for (int cell = row * dsm->raster.width + cells.left; cell < row * dsm->raster.width + cells.right; cell++) {
            int view = b->layout->view[cell];
            filled |= dsm->point[cell] >= 0;
            if (view == RM_NO_VIEW || last_tile[view] == tile)
                continue;
            last_tile[view] = tile;
            g_array_append_val(b->need_view, view);
            g_array_append_val(b->need_tile, b->count);
        }
    if (filled) {
        b->rgba[b->count] = rm_image_new(RM_TILE_SIDE, RM_TILE_SIDE, 4);
        b->tiles[b->count++] = tile;
    }
}

static void paint(batch *b, const rm_ortho_source *source, int i)
{
    rm_ortho_paint(b->layout, source, b->tiles[i] % b->level->columns, b->tiles[i] / b->level->columns, &b->rgba[i]);
}

static void paint_need(void *context, int k)
{
    batch *b = context;
    paint(b, &b->source, g_array_index(b->need_tile, int, rm_lists_at(&b->needs, b->source.view).items[k]));
}

static void paint_view(void *context, int i, const rm_image *picture, void *result G_GNUC_UNUSED)
{
    batch *b = context;
    int view = g_array_index(b->needed, int, i);
    const rm_map_frame *frame = rm_map_frame_at(b->pictures->map, b->views->frames[view]);
    b->source = (rm_ortho_source){view, frame, &b->projector, &b->views->blends[view], picture};
    rm_parallel_for(b->pool, rm_lists_at(&b->needs, view).count, paint_need, b);
    b->source = (rm_ortho_source){0};
}

static void finish_tile(void *context, int i)
{
    batch *b = context;
    paint(b, &(rm_ortho_source){.view = RM_NO_VIEW}, i);
    b->level->tiles[b->tiles[i]] = rm_tile_encode(&b->rgba[i]);
    rm_image_clear(&b->rgba[i]);
}

/* Empties the batch, also if it fails. */
static bool paint_batch(batch *b, reefmap_error *error)
{
    b->needs = rm_lists_by_key((const int *)(void *)b->need_view->data, (int)b->need_view->len, b->views->count);
    g_autoptr(GArray) frames = RM_ARRAY_OF(int), needed = b->needed = RM_ARRAY_OF(int);
    for (int view = 0; view < b->views->count; view++)
        if (rm_lists_at(&b->needs, view).count) {
            g_array_append_val(needed, view);
            g_array_append_val(frames, b->views->frames[view]);
        }
    rm_picture_pass pass = {
        .at_once = CLAMP(rm_pool_threads(b->pool), 2, MAX_PICTURES_AT_ONCE), .context = b, .gather = paint_view};
    bool painted = rm_pictures_visit(b->pictures, frames, &pass, &(rm_job){.pool = b->pool}, error);
    rm_parallel_for(b->pool, b->count, finish_tile, b);
    rm_lists_clear(&b->needs);
    g_array_set_size(b->need_view, 0);
    g_array_set_size(b->need_tile, 0);
    b->count = 0;
    return painted;
}

/* In bands of rows, and in each column by column, since x runs along the swim. */
static int tile_in_turn(const rm_tile_level *level, int turn)
{
    int bands = MAX(level->rows / BATCH_SIDE, 1), band_rows = (level->rows + bands - 1) / bands;
    int top = turn / (band_rows * level->columns) * band_rows, rows = MIN(band_rows, level->rows - top);
    turn -= top * level->columns;
    return (top + turn % rows) * level->columns + turn / rows;
}

static bool paint_level(batch *b, const rm_job *job, reefmap_error *error)
{
    g_autoptr(GArray) need_view = b->need_view = RM_ARRAY_OF(int), need_tile = b->need_tile = RM_ARRAY_OF(int);
    g_autofree int *last_tile = g_new(int, b->views->count + 1);
    memset(last_tile, -1, (b->views->count + 1) * sizeof *last_tile);
    for (int k = 0, total = b->level->columns * b->level->rows; k < total; k++) {
        add_tile(b, tile_in_turn(b->level, k), last_tile);
        if ((b->count == TILES_AT_ONCE || k + 1 == total) &&
            !(paint_batch(b, error) && rm_job_progress(job, "mosaic", (k + 1.0) / total, error)))
            return false;
    }
    return true;
}

bool rm_orthomosaic_make(const rm_surface *surface, const rm_pictures *pictures, rm_orthomosaic *mosaic,
                         const rm_job *job, reefmap_error *error)
{
    *mosaic = (rm_orthomosaic){0};
    if (!rm_job_progress(job, "mosaic", 0, error))
        return false;
    relief from_above = {surface, NULL};
    rm_task *beside = rm_task_start(job->pool, make_relief, &from_above);
    g_auto(rm_texture_views) views = rm_texture_views_choose(surface, pictures->map, pictures->store, true, job->pool);
    rm_task_finish(beside);
    g_autoptr(rm_dsm) dsm = from_above.dsm;
    g_autofree int *view = g_new(int, rm_raster_size(&dsm->raster));
    for (size_t i = 0; i < rm_raster_size(&dsm->raster); i++)
        view[i] = dsm->point[i] < 0 ? RM_NO_VIEW : views.view[dsm->point[i]];
    int side = pixels_along_cell(dsm, views.pixel * pictures->map->lens.width / pictures->width);

    mosaic->pyramid = rm_tile_pyramid_new(side * dsm->raster.width, side * dsm->raster.height);
    const rm_tile_level *level = mosaic->pyramid.levels;
    mosaic->raster =
        (rm_raster){level->width, level->height, dsm->raster.cell / side, dsm->raster.left, dsm->raster.top};
    rm_ortho_layout layout = {dsm, view, side};
    g_autofree batch *b = RM_NEW(batch, &layout, &views, pictures, level, .pool = job->pool);
    rm_projector_init(&b->projector, pictures->map);
    if (!paint_level(b, job, error))
        return false;
    rm_tile_pyramid_reduce(&mosaic->pyramid, job->pool);
    return true;
}
