#include "export/export.h"

#include "base/file.h"
#include "export/colmap.h"
#include "export/geojson.h"
#include "export/geotiff.h"
#include "export/ply.h"
#include "export/report.h"
#include "export/tables.h"

#define STAGE "writing"

/* The everyday mosaic has this many pixels for each cell of the top view, and no more than a browser will draw. */
enum { MOSAIC_PIXELS_PER_CELL = 9, MOSAIC_MOST_PIXELS = 16000000 };

typedef struct {
    const rm_results *results;
    const char *folder;
    rm_top_view *view;
    rm_mosaic mosaic;
    reefmap_error *errors; /* one for each writer */
} export;

static bool write_report(const export *e, const char *path, reefmap_error *error)
{
    return rm_export_report(e->results, &e->mosaic, path, error);
}

static bool write_orthomosaic(const export *e, const char *path, reefmap_error *error)
{
    return !e->mosaic.rgba.pixels || rm_export_orthomosaic(e->results, &e->mosaic, path, error);
}

static bool write_heights(const export *e, const char *path, reefmap_error *error)
{
    return rm_export_heights(e->results, e->view, path, error);
}

static bool write_classes(const export *e, const char *path, reefmap_error *error)
{
    return rm_export_classes(e->results, e->view, path, error);
}

static bool write_trajectory(const rm_results *results, const char *path, reefmap_error *error)
{
    return rm_export_trajectory(results->map, results->surface->part, path, error);
}

static bool write_colonies(const rm_results *results, const char *path, reefmap_error *error)
{
    g_autoptr(json_t) table = rm_colonies_table(results);
    return rm_table_write(table, path, error);
}

static bool write_class_table(const rm_results *results, const char *path, reefmap_error *error)
{
    g_autofree char *text = rm_classes_to_csv(results->classes);
    return rm_write_file(path, text, strlen(text), error);
}

static bool write_summary_tables(const export *e, const char *folder, reefmap_error *error)
{
    for (const rm_table_file *file = rm_summary_tables; file->path; file++) {
        g_autoptr(json_t) table = file->make(e->results);
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        if (!rm_table_write(table, path, error))
            return false;
    }
    return true;
}

/* Slowest first, for the threads' sake. Each has one of the two functions. */
static const struct {
    const char *path;
    bool (*from_results)(const rm_results *results, const char *path, reefmap_error *error);
    bool (*from_rasters)(const export *e, const char *path, reefmap_error *error);
} writers[] = {
    {"report.html", NULL, write_report},
    {"layers/orthomosaic.tif", NULL, write_orthomosaic},
    {"cloud.ply", rm_export_cloud, NULL},
    {"layers/height.tif", NULL, write_heights},
    {"layers/classes.tif", NULL, write_classes},
    {"layers/colonies.geojson", rm_export_outlines, NULL},
    {"layers/transect.geojson", rm_export_transect, NULL},
    {"trajectory.tum", write_trajectory, NULL},
    {"colonies.csv", write_colonies, NULL},
    {"tables/classes.csv", write_class_table, NULL},
    {"", NULL, write_summary_tables},
};

static void run_writer(void *context, int i)
{
    const export *e = context;
    g_autofree char *path = g_build_filename(e->folder, writers[i].path, NULL);
    if (writers[i].from_results)
        writers[i].from_results(e->results, path, &e->errors[i]);
    else
        writers[i].from_rasters(e, path, &e->errors[i]);
}

static bool write_everyday_files(const rm_results *results, const char *folder, const rm_job *job, reefmap_error *error)
{
    reefmap_error errors[G_N_ELEMENTS(writers)] = {0};
    g_autoptr(rm_top_view) view = rm_top_view_new(results->surface, 0);
    rm_mosaic mosaic = {0};
    export e = {results, folder, view, mosaic, errors};
    if (!rm_job_progress(job, STAGE, 0, error))
        return false;
    rm_parallel_for(job->pool, G_N_ELEMENTS(writers), run_writer, &e);
    return rm_all_well(errors, G_N_ELEMENTS(writers), error);
}

static bool write_extras(const rm_results *results, unsigned extras, const char *folder, const rm_job *job,
                         reefmap_error *error)
{
    g_autofree char *mesh = g_build_filename(folder, "mesh.ply", NULL),
                    *colmap = g_build_filename(folder, "colmap", NULL);
    return (!(extras & RM_EXPORT_MESH) || rm_export_mesh(results, mesh, error)) &&
           (!(extras & RM_EXPORT_COLMAP) || rm_export_colmap(results, colmap, job, error));
}

bool rm_export_survey(const rm_results *results, unsigned extras, const char *folder, const rm_job *job,
                      reefmap_error *error)
{
    g_autofree char *tables = g_build_filename(folder, "tables", NULL),
                    *layers = g_build_filename(folder, "layers", NULL);
    return rm_make_folder(tables, error) && rm_make_folder(layers, error) &&
           write_everyday_files(results, folder, job, error) && write_extras(results, extras, folder, job, error) &&
           rm_job_progress(job, STAGE, 1, error);
}
