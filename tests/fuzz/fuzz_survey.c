/* Any bytes, as a survey's results and as its working files, are read back or refused. */
#include "fuzz.h"
#include "mvs/depth_maps.h"
#include "pipeline/import_survey.h"
#include "pipeline/load_survey.h"
#include "pipeline/manifest.h"
#include "semantics/label_cache.h"
#include "sfm/drift.h"
#include "sfm/map_file.h"

static void read_results(const uint8_t *bytes, size_t size)
{
    fuzz_save_parts((const char *[]){"summary.json", "tables/classes.csv", "colonies.csv", "cloud.ply", NULL}, bytes,
                    size);
    reefmap_error error;
    g_auto(rm_surveyed) survey = {0};
    if (rm_load_survey(".", &survey, &error))
        for (int i = 0; i < survey.colony_count; i++)
            g_assert(survey.colonies[i].id == i + 1);
}

static void read_memory(const uint8_t *bytes, size_t size)
{
    fuzz_save_parts((const char *[]){"summary.json", "trajectory.tum", "reconstruction/manifest.json", NULL}, bytes,
                    size);
    reefmap_error error;
    g_autoptr(json_t) manifest = NULL, summary = rm_json_read("summary.json", &error);
    rm_manifest_read(".", &manifest, &error);
    g_autofree rm_drift *drift = g_new(rm_drift, 1);
    rm_drift_from_json(summary, drift);
    rm_map_free(rm_import_poses(".", summary, &error));
}

static void verify(const uint8_t *bytes, size_t size)
{
    fuzz_save_parts((const char *[]){"check/check.json", "labelled.csv", NULL}, bytes, size);
    reefmap_error error;
    g_autofree reefmap_cover *cover = g_new(reefmap_cover, 1);
    if (reefmap_verify(".", "labelled.csv", &(reefmap_control){.threads = 1}, cover, &error))
        for (int i = 0; i < cover->row_count; i++)
            g_assert(!(cover->rows[i].percent < 0) && !(cover->rows[i].percent > 100.001));
}

static void read_working_file(const uint8_t *bytes, size_t size)
{
    fuzz_save("stage", bytes, size);
    reefmap_error error;
    rm_map_free(rm_map_load("stage", NULL, &error));
    rm_surface_free(rm_surface_load("stage", NULL, &error));
    g_autoptr(rm_depth_maps) depths = rm_depth_maps_open("stage", &error);
    for (int i = 0; depths && i < rm_depth_maps_count(depths); i++) {
        g_auto(rm_depth_map) view = {0};
        g_assert(rm_depth_maps_read(depths, i, &view) == (view.depth != NULL));
    }
    g_autoptr(rm_label_cache) labels = rm_label_cache_load("stage", &error);
    for (int i = 0; labels && i < rm_label_cache_count(labels); i++) {
        g_auto(rm_image) ids = rm_label_cache_ids(labels, i);
        g_assert(ids.pixels);
    }
    g_autoptr(rm_keyframe_store) store = rm_keyframe_store_open("stage", &error);
    g_auto(rm_frame) frame = {0};
    g_assert(!store || rm_keyframe_store_get(store, 0, &frame) == (frame.luma.pixels != NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_results(bytes, size);
    read_memory(bytes, size);
    verify(bytes, size);
    read_working_file(bytes, size);
    return 0;
}
