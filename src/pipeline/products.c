#include "pipeline/products.h"

#include "base/file.h"
#include "export/colmap.h"
#include "export/gltf.h"
#include "export/ply.h"
#include "export/taglab.h"
#include "surface/mesh.h"
#include "surface/semidense.h"

static const char STAGE[] = "writing";

static bool write_everyday_files(const rm_results *results, const char *folder, const rm_job *job, reefmap_error *error)
{
    g_autoptr(rm_dsm) dsm = rm_dsm_new(results->surface, job->pool);
    return rm_job_progress(job, STAGE, 0, error) && rm_export_survey(results, dsm, folder, job->pool, error);
}

/* The user may have saved into the folder since the run began, so it is looked at again. */
static bool write_taglab(const rm_results *results, const rm_job *job, reefmap_error *error)
{
    return !rm_taglab_may_write(results->taglab_folder, job) ||
           rm_export_taglab(results, results->taglab_folder, error);
}

static bool write_meshes(const rm_results *results, const char *folder, const rm_job *job, reefmap_error *error)
{
    g_autoptr(GArray) triangles = rm_surface_mesh(results->surface);
    rm_pictures pictures = rm_pictures_as_filmed(results->map, results->pictures, results->footage);
    g_auto(rm_textured_mesh) textured = {0};
    return rm_export_ply(results, triangles, RM_PATH(folder, "mesh.ply"), error) &&
           (!triangles->len || (rm_texture_mesh(results->surface, triangles, &pictures, &textured, job, error) &&
                                rm_export_gltf(results->surface, &textured, RM_PATH(folder, "mesh.glb"), error)));
}

static bool write_semidense(rm_results results, const char *folder, rm_pool *pool, reefmap_error *error)
{
    g_autoptr(rm_surface) points = rm_semidense_points(results.map, results.surface, results.pictures, pool);
    results.surface = points;
    return rm_export_ply(&results, NULL, RM_PATH(folder, "semidense.ply"), error);
}

bool rm_write_products(const rm_results *results, unsigned extras, const char *folder, const rm_job *job,
                       reefmap_error *error)
{
    return write_everyday_files(results, folder, job, error) &&
           (!(extras & RM_EXPORT_SEMIDENSE) || write_semidense(*results, folder, job->pool, error)) &&
           (!(extras & RM_EXPORT_MESH) || write_meshes(results, folder, job, error)) &&
           (!(extras & RM_EXPORT_MOSAIC) ||
            rm_export_rgba_mosaic(results, RM_PATH(folder, "layers", "orthomosaic_full.tif"), error)) &&
           (!(extras & RM_EXPORT_COLMAP) || rm_export_colmap(results, RM_PATH(folder, "colmap"), job, error)) &&
           (!(extras & RM_EXPORT_TAGLAB) || write_taglab(results, job, error)) && rm_job_progress(job, STAGE, 1, error);
}
