#include "export/taglab.h"

#include "base/file.h"
#include "colonies/edits/reference.h"
#include "colonies/edits/taglab_project.h"
#include "colonies/shape/outline.h"
#include "export/geotiff.h"
#include "export/table.h"
#include "image/codec.h"
#include "surface/dsm.h"

#define MOSAIC_NAME "mosaic.png"
#define HEIGHTS_NAME "heights.tif"

enum { MAX_SIDE = 32000, MAX_PIXELS = 50000000 }; /* TagLab's Qt draws at most 32,767 pixels a side */
enum { BOX_MARGIN = 4 };                          /* as TagLab's own boxes have */

/* Of the project without its own checksum. Saving in TagLab always changes it, by the keys that TagLab adds. */
static char *checksum_of(const json_t *project)
{
    g_autoptr(json_t) copy = json_deep_copy(project);
    json_object_del(rm_json_at(copy, "metadata.reefmap"), "checksum");
    g_autofree char *text = json_dumps(copy, JSON_COMPACT);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* Other projects in the folder, which share its pictures. */
static GPtrArray *list_strays(const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".json") && !g_str_equal(name, RM_TAGLAB_PROJECT) && name[0] != '.')
            g_ptr_array_add(names, g_filename_display_name(name));
    return names;
}

void rm_taglab_note_strays(const char *folder, const rm_job *job)
{
    g_autoptr(GPtrArray) strays = list_strays(folder);
    for (guint i = 0; i < strays->len; i++)
        if (!g_str_has_suffix(strays->pdata[i], "_autosave.json"))
            rm_job_note(job, "taglab_other_project",
                        "Changes in %s/%s are not applied. To apply them, save that project as " RM_TAGLAB_PROJECT ".",
                        folder, (const char *)strays->pdata[i]);
}

static bool is_untouched(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, RM_TAGLAB_PROJECT, NULL);
    g_autoptr(json_t) project = rm_taglab_project_read(path, &(reefmap_error){0});
    g_autoptr(GPtrArray) strays = list_strays(folder);
    g_autofree char *checksum = project ? checksum_of(project) : NULL;
    return project && strays->len == 0 &&
           !g_strcmp0(checksum, json_string_value(rm_json_at(project, "metadata.reefmap.checksum")));
}

bool rm_taglab_holds_work(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    return g_file_test(folder, G_FILE_TEST_EXISTS) && !(entries && !g_dir_read_name(entries)) && !is_untouched(folder);
}

bool rm_taglab_may_write(const char *folder, const rm_job *job)
{
    if (!rm_taglab_holds_work(folder))
        return true;
    rm_job_note(
        job, "taglab_kept",
        "%s holds your own work, so no new TagLab project was written. Go on working in it. Moving it away gives a "
        "fresh project, and takes its changes out of the survey.",
        folder);
    return false;
}

/* TagLab takes a map without transparency. */
static bool write_mosaic(const rm_orthophoto *mosaic, const char *path, reefmap_error *error)
{
    g_auto(rm_image) rgb = rm_image_new(mosaic->raster.width, mosaic->raster.height, 3);
    for (size_t i = 0; i < rm_raster_size(&mosaic->raster); i++)
        if (mosaic->rgba.pixels[4 * i + 3])
            memcpy(rgb.pixels + 3 * i, mosaic->rgba.pixels + 4 * i, 3);
    return rm_png_write(path, &rgb, error);
}

/* On the mosaic's own grid, and bilinear where the four cells around are mapped. */
static bool write_heights(const rm_results *results, const rm_raster *raster, const char *path, reefmap_error *error)
{
    g_autoptr(rm_dsm) dsm = rm_dsm_new(results->surface, results->pool);
    const rm_plane heights = {dsm->raster.width, dsm->raster.height, dsm->z};
    g_auto(rm_plane) fine = rm_plane_new(raster->width, raster->height);
    for (int i = 0; i < (int)rm_raster_size(raster); i++) {
        rm_vec2 place = rm_raster_centre(raster, i), at = rm_raster_from_world(&dsm->raster, place.x, place.y);
        float x = (float)at.x - 0.5F, y = (float)at.y - 0.5F;
        bool inner = x >= 0 && y >= 0 && x < (float)heights.width - 1 && y < (float)heights.height - 1;
        float z = inner ? rm_plane_at(&heights, x, y) : NAN;
        int cell = rm_dsm_index(dsm, place.x, place.y);
        z = isnan(z) && cell >= 0 ? dsm->z[cell] : z;
        fine.values[i] = isnan(z) ? RM_LAYER_NO_HEIGHT : z;
    }
    rm_georeference local = rm_georeference_of(results->ecology, NULL);
    return rm_geotiff_write(&local, &(rm_layer){RM_LAYER_FINITE_HEIGHT, *raster, fine.values, NULL}, path, error);
}

static json_t *label_json(const char *name, const uint8_t colour[3])
{
    return json_pack("{ss,ss,sn,s[iii],s[iii],sb}", "id", name, "name", name, "description", "fill", colour[0],
                     colour[1], colour[2], "border", 200, 200, 200, "visible", true);
}

static json_t *labels_json(const rm_classes *classes)
{
    json_t *labels = json_pack("{so}", RM_TAGLAB_NO_CLASS, label_json(RM_TAGLAB_NO_CLASS, (uint8_t[]){127, 127, 127}));
    for (const rm_class *class = classes->by_id + 1; class < classes->by_id + RM_CLASS_IDS; class ++)
        if (*class->name)
            json_object_set_new(labels, class->name, label_json(class->name, class->colour));
    return labels;
}

static rm_vec2 centroid_of(const rm_polygons *polygons)
{
    rm_vec2 moment = {0};
    for (const rm_ring *ring = polygons->rings; ring < polygons->rings + polygons->count; ring++)
        for (int i = 0; i < ring->count; i++) {
            rm_vec2 a = ring->corners[i], b = ring->corners[(i + 1) % ring->count];
            double cross = a.x * b.y - b.x * a.y;
            moment = (rm_vec2){moment.x + (a.x + b.x) * cross, moment.y + (a.y + b.y) * cross};
        }
    double area = rm_polygons_area(polygons);
    return (rm_vec2){moment.x / (6 * area), moment.y / (6 * area)};
}

/* `part` is a shell and its holes, in pixels. */
static json_t *region_json(const rm_polygons *part, int id, const char *class_name, const rm_colony *colony)
{
    rm_vec2 low, high, centroid = centroid_of(part);
    rm_polygons_bounds(part, &low, &high);
    json_t *holes = json_array();
    for (int k = 1; k < part->count; k++)
        json_array_append_new(holes, rm_taglab_contour(part->rings[k].corners, part->rings[k].count));
    int left = (int)floor(low.x) - BOX_MARGIN, top = (int)floor(low.y) - BOX_MARGIN;
    return json_pack("{s[iiii],s[oo],so,so,so,so,ss,so,so,si,so,s{}}", "bbox", top, left,
                     (int)ceil(high.x) + BOX_MARGIN - left, (int)ceil(high.y) + BOX_MARGIN - top, "centroid",
                     rm_json_rounded(centroid.x, 1), rm_json_rounded(centroid.y, 1), "area",
                     rm_json_rounded(fabs(rm_polygons_area(part)), 1), "perimeter",
                     rm_json_rounded(rm_outline_perimeter(part), 1), "contour",
                     rm_taglab_contour(part->rings[0].corners, part->rings[0].count), "inner contours", holes,
                     "class name", class_name, "instance name", json_sprintf("coral%d", id), "blob name",
                     json_sprintf("c-%d-%dx-%dy", id, (int)centroid.x, (int)centroid.y), "id", id, "note",
                     json_sprintf("colony %d", colony->id), "data");
}

/* A region for each piece of the colony: the first has its id, and the others the next that are free. */
static void add_regions(const rm_results *results, const rm_raster *raster, const rm_colony *colony, int *free_id,
                        json_t *regions, json_t *exported)
{
    g_auto(rm_polygons) pixels = rm_polygons_copy(&colony->outline);
    for (const rm_ring *ring = pixels.rings; ring < pixels.rings + pixels.count; ring++)
        for (int i = 0; i < ring->count; i++) {
            rm_vec2 at = rm_raster_from_world(raster, ring->corners[i].x, ring->corners[i].y);
            ring->corners[i] = (rm_vec2){at.x - 0.5, at.y - 0.5};
        }
    for (int first = 0, end = 1; first < pixels.count; first = end++) {
        while (end < pixels.count && pixels.rings[end].hole)
            end++;
        json_t *region =
            region_json(&(rm_polygons){pixels.rings + first, end - first}, first ? (*free_id)++ : colony->id,
                        results->classes->by_id[colony->class_id].name, colony);
        json_t *record = json_pack("{si}", "colony", colony->id);
        for (const char *const *key = (const char *const[]){"id", "class name", "contour", "inner contours", NULL};
             *key; key++)
            json_object_set(record, *key, json_object_get(region, *key));
        json_array_append_new(regions, region);
        json_array_append_new(exported, record);
    }
}

/* TagLab passes each object's keys as arguments, and fails on any that it does not know. It keeps `metadata` as it is.
 */
static json_t *project_json(const rm_results *results, const rm_raster *raster, const char *mosaic, const char *heights)
{
    const rm_ecology *ecology = results->ecology;
    json_t *regions = json_array(), *exported = json_array();
    for (int i = 0, free_id = ecology->colony_count + 1; i < ecology->colony_count; i++)
        add_regions(results, raster, &ecology->colonies[i], &free_id, regions, exported);
    char millimetres[G_ASCII_DTOSTR_BUF_SIZE] = "";
    if (ecology->scaled)
        g_ascii_formatd(millimetres, sizeof millimetres, "%.6g", 1000 * raster->cell);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *today = g_date_time_format(now, "%F"),
                    *reference = rm_reference_of(results->map, results->surface->part);
    json_t *image =
        json_pack("{ss,si,si,so,s[{so,ss},{so,ss}],ss,so,ss}", "map_px_to_mm_factor", millimetres, "width",
                  raster->width, "height", raster->height, "annotations", regions, "channels", "filename",
                  rm_json_text(mosaic), "type", "RGB", "filename", rm_json_text(heights), "type", "DEM", "id",
                  RM_TAGLAB_IMAGE_ID, "name", rm_json_text(results->title), "acquisition_date", today);
    json_t *about = json_pack("{si,ss,si,sf,sf,sf,si,si,so}", "format", RM_TAGLAB_FORMAT, "reference", reference,
                              "edit_rows", ecology->edit_rows, "pixel", raster->cell, "left", raster->left, "top",
                              raster->top, "width", raster->width, "height", raster->height, "regions", exported);
    return json_pack("{ss,so,s[o],s{so}}", "dictionary_name", "reefmap", "labels", labels_json(results->classes),
                     "images", image, "metadata", "reefmap", about);
}

bool rm_export_taglab(const rm_results *results, const char *folder, reefmap_error *error)
{
    g_auto(rm_orthophoto) mosaic = rm_orthophoto_of(results->mosaic, MAX_PIXELS, MAX_SIDE);
    /* TagLab takes relative paths from its own folder. */
    g_autofree char *whole = g_canonicalize_filename(folder, NULL),
                    *path = g_build_filename(whole, RM_TAGLAB_PROJECT, NULL);
    g_autofree char *picture = g_build_filename(whole, MOSAIC_NAME, NULL),
                    *heights = g_build_filename(whole, HEIGHTS_NAME, NULL);
    g_autoptr(json_t) project = project_json(results, &mosaic.raster, picture, heights);
    g_autofree char *checksum = checksum_of(project);
    json_object_set_new(rm_json_at(project, "metadata.reefmap"), "checksum", json_string(checksum));
    /* TagLab reads it in the system's own encoding. */
    g_autofree char *text = json_dumps(project, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    /* The project goes first: it marks the folder as reefmap's, should the pictures fail. */
    return rm_make_folder(whole, error) && rm_write_file(path, text, strlen(text), error) &&
           write_mosaic(&mosaic, picture, error) && write_heights(results, &mosaic.raster, heights, error);
}
