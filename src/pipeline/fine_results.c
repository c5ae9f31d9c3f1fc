#include "pipeline/fine_results.h"

#include "base/file.h"
#include "colonies/shape/closed_mesh.h"
#include "export/ply.h"
#include "pipeline/detail.h"
#include "surface/fine/fusion.h"
#include "surface/mesh.h"

static const double MARGIN = 5;        /* standard voxels around a colony */
static const double MIN_REFINED = 0.5; /* of a colony's standard points, that must have fine ones beside them */

typedef struct {
    rm_mesh_site site;
    GArray *standard; /* int: its points of the standard surface */
    GArray *fine;     /* rm_oriented_point, in its box; NULL once it is closed */
} pending;

typedef struct {
    rm_ecology *ecology;
    const char *folder;
    GArray *runs;
    pending *colonies;
    uint8_t *refined; /* for each standard point */
    double cell;
    double points, coarse; /* of the tiles so far */
} writing;

static void site_colony(const writing *w, const rm_dsm *dsm, int index)
{
    const rm_colony *colony = &w->ecology->colonies[index];
    const rm_surface *surface = w->ecology->surface;
    pending *p = &w->colonies[index];
    if (colony->cut || colony->on_face || !p->standard->len)
        return;
    rm_reef_patch patch = {surface,
                           w->ecology->classes,
                           dsm,
                           (uint32_t)colony->id,
                           w->ecology->classes->by_id[colony->class_id].growth,
                           {.items = (int *)p->standard->data, .count = (int)p->standard->len},
                           .sample_count = MIN((int)p->standard->len, RM_PATCH_SAMPLES)};
    for (int i = 0; i < patch.sample_count; i++)
        patch.sample[i] = rm_point_vec(surface->position[rm_patch_sampled(&patch, i)]);
    p->site = (rm_mesh_site){surface, w->runs, patch.number, .box = RM_NO_BOUNDS};
    rm_colony_base_fit(&patch, &colony->outline,
                       (rm_base_clues){.head = colony->ellipsoidal ? &colony->ellipsoid : NULL}, &p->site.base);
    RM_EACH (const int, point, p->standard) {
        rm_point at = surface->position[*point];
        rm_bounds_add(&p->site.box, at);
        rm_bounds_add(&p->site.box, (rm_point){at.x, at.y, (float)rm_colony_base_at(&p->site.base, at.x, at.y)});
    }
    p->site.box = rm_bounds_grown(p->site.box, MARGIN * surface->voxel_size);
    p->fine = RM_ARRAY_OF(rm_oriented_point);
}

static void site_colonies(const writing *w)
{
    const rm_surface *surface = w->ecology->surface;
    for (int k = 0; k < w->ecology->colony_count; k++)
        w->colonies[k].standard = RM_ARRAY_OF(int);
    for (int i = 0; i < surface->count; i++)
        if (surface->colony[i])
            g_array_append_val(w->colonies[surface->colony[i] - 1].standard, i);
    g_autoptr(rm_dsm) dsm = rm_dsm_new(surface, NULL);
    for (int k = 0; k < w->ecology->colony_count; k++)
        site_colony(w, dsm, k);
}

static bool write_ply(const writing *w, const rm_surface *points, const GArray *triangles, const char *name, int number,
                      reefmap_error *error)
{
    g_autofree char *file = g_strdup_printf("%s-%d.ply", name, number);
    return rm_make_folder(w->folder, error) && rm_export_ply(&(rm_results){.surface = points, .ecology = w->ecology},
                                                             triangles, RM_PATH(w->folder, file), error);
}

static bool close_colony(const writing *w, int index, reefmap_error *error)
{
    pending *p = &w->colonies[index];
    rm_colony *colony = &w->ecology->colonies[index];
    g_autoptr(GArray) fine = g_steal_pointer(&p->fine);
    double refined = 0;
    RM_EACH (const int, point, p->standard)
        refined += w->refined[*point];
    if (refined < MIN_REFINED * p->standard->len)
        return true;
    g_auto(rm_closed_mesh) mesh = rm_closed_mesh_new(&p->site, fine, w->cell);
    if (!mesh.vertices)
        return true;
    colony->mesh = mesh.sizes;
    for (int i = 0; i < mesh.vertices->count; i++) {
        mesh.vertices->class_id[i] = (uint8_t)colony->class_id;
        mesh.vertices->colony[i] = (uint32_t)colony->id;
    }
    return write_ply(w, mesh.vertices, mesh.triangles, "colony", colony->id, error);
}

/* Closes those that end before `x`. */
static bool close_colonies(const writing *w, double x, reefmap_error *error)
{
    for (int k = 0; k < w->ecology->colony_count; k++)
        if (w->colonies[k].fine && w->colonies[k].site.box.high.x < x && !close_colony(w, k, error))
            return false;
    return true;
}

static void label_tile(const writing *w, rm_surface *tile, rm_bounds box)
{
    const rm_surface *standard = w->ecology->surface;
    g_auto(rm_nearest_grid) grid = rm_nearest_grid_new(standard, w->runs, box);
    for (int i = 0; i < tile->count; i++) {
        int point = rm_nearest_grid_at(&grid, rm_point_vec(tile->position[i]));
        if (point < 0)
            continue;
        tile->class_id[i] = standard->class_id[point];
        tile->colony[i] = standard->colony[point];
        w->refined[point] = 1;
    }
}

static void share_points(const writing *w, const rm_surface *tile, rm_bounds box)
{
    RM_EACH_OF (const pending, p, w->colonies, w->ecology->colony_count) {
        if (!p->fine || !rm_bounds_meet(&p->site.box, &box))
            continue;
        for (int i = 0; i < tile->count; i++)
            if (rm_bounds_hold(&p->site.box, tile->position[i]))
                RM_APPEND(p->fine, rm_oriented_point, tile->position[i], tile->normal[i], tile->colour[i],
                          tile->coarse[i]);
    }
}

static bool take_tile(writing *w, const rm_stages *stages, int number, bool triangles, reefmap_error *error)
{
    g_autoptr(rm_surface) tile = rm_detail_tile(stages, number, error);
    if (!tile)
        return false;
    rm_surface_scale(tile, w->ecology->surface->unit);
    w->cell = tile->voxel_size;
    rm_bounds box = RM_NO_BOUNDS;
    for (int i = 0; i < tile->count; i++) {
        rm_bounds_add(&box, tile->position[i]);
        w->coarse += tile->coarse[i];
    }
    w->points += tile->count;
    double side = (RM_FINE_TILE + 2) * tile->voxel_size;
    if (!(box.high.x - box.low.x < side && box.high.y - box.low.y < side) || !tile->count)
        return rm_fail(error, REEFMAP_BAD_INPUT, "Tile %d of the fine surface is damaged. Map with --redo detail.",
                       number + 1);
    label_tile(w, tile, box);
    share_points(w, tile, box);
    g_autoptr(GArray) mesh = triangles ? rm_surface_mesh(tile) : NULL;
    return write_ply(w, tile, mesh, "tile", number + 1, error) && close_colonies(w, box.high.x - side, error);
}

bool rm_write_fine_results(const rm_stages *stages, rm_ecology *ecology, bool triangles, const char *folder,
                           const rm_job *job, reefmap_error *error)
{
    int tiles = rm_detail_tile_count(stages);
    if (!tiles)
        return true;
    g_autofree char *fine = g_build_filename(folder, "fine", NULL);
    g_autoptr(GArray) runs = RM_ARRAY_OF(rm_point_run);
    rm_point_runs_add(runs, ecology->surface, 0);
    g_autofree pending *colonies = g_new0(pending, ecology->colony_count + 1);
    g_autofree uint8_t *refined = g_new0(uint8_t, ecology->surface->count);
    writing w = {ecology, fine, runs, colonies, refined, .cell = 0};
    site_colonies(&w);
    bool going = true;
    for (int tile = 0; tile < tiles && going; tile++)
        going = take_tile(&w, stages, tile, triangles, error) &&
                rm_job_progress(job, "closing colonies", (tile + 1.0) / tiles, error);
    going = going && close_colonies(&w, INFINITY, error);
    if (going && w.coarse > w.points / 2)
        rm_job_note(job, "little_fine_detail",
                    "%.0f%% of the fine surface would not match at its own scale, so it is hardly better than the "
                    "standard one. Prefer volume_m3 to mesh_volume_m3, or film closer and more slowly.",
                    100 * w.coarse / w.points);
    int closed = 0;
    RM_EACH_OF (const rm_colony, colony, ecology->colonies, ecology->colony_count)
        closed += colony->mesh.volume > 0;
    if (going && !closed && ecology->colony_count)
        rm_job_note(job, "no_closed_meshes",
                    "No colony was seen well enough for a closed mesh. Circle one slowly, at two or three heights.");
    RM_EACH_OF (pending, p, colonies, ecology->colony_count) {
        g_array_unref(p->standard);
        g_clear_pointer(&p->fine, g_array_unref);
    }
    return going;
}
