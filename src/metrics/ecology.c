#include "metrics/ecology.h"

#include "base/compare.h"
#include "base/csv.h"
#include "base/file.h"
#include "colonies/edits/edit_files.h"
#include "colonies/intervals.h"
#include "metrics/faces.h"
#include "metrics/sections.h"
#include "metrics/unmapped.h"

static const double SECTION_LENGTH = 2;   /* metres */
static const double MAX_COARSE = 1.0 / 3; /* of the listed colonies' planar area, past which the picture is poor */

static const char STAGE[] = "measuring colonies";

/* In the order in which they are sorted. */
typedef enum { LISTED, TOO_SMALL, OUTSIDE, NO_COLONY, STANDINGS } standing;

typedef struct {
    rm_colony colony;
    int number; /* the candidate's */
    standing standing;
} measured;

/* Where colonies are counted. */
typedef struct {
    const rm_transect *transect;
    const rm_footprint *footprint;
    const rm_faces *faces;
    const rm_ecology_options *options;
    bool stills;
} site;

static int in_listing_order(const void *first, const void *second)
{
    const measured *a = first, *b = second;
    return a->standing != b->standing           ? RM_COMPARE(a->standing, b->standing)
           : a->colony.along != b->colony.along ? RM_COMPARE(a->colony.along, b->colony.along)
                                                : RM_COMPARE(a->number, b->number);
}

/* Gives each its intervals and its standing, and counts those. */
static void judge(const rm_candidates *candidates, const site *at, const rm_ecology *ecology, measured *results,
                  int counts[STANDINGS])
{
    for (measured *r = results; r < results + rm_candidates_count(candidates); counts[r++->standing]++) {
        if (r->standing == NO_COLONY)
            continue;
        rm_colony *colony = &r->colony;
        int neighbour = rm_candidate_at(candidates, r->number)->neighbour;
        colony->scale_error = rm_scale_error_at(ecology, at->options, colony->centre);
        rm_colony_set_intervals(colony, neighbour ? &results[neighbour - 1].colony : NULL,
                                fmax(colony->scale_error, 0));
        r->standing = !rm_faces_place(at->faces, at->transect, at->footprint, colony->centre, &colony->along) ? OUTSIDE
                      : colony->diameter.value < ecology->least_diameter ? TOO_SMALL
                                                                         : LISTED;
    }
}

static double coarse_share_of(const measured *results, int count)
{
    double area = 0, coarse = 0;
    RM_EACH_OF (const measured, r, results, count) {
        area += r->standing == LISTED ? r->colony.planar_area.value : 0;
        coarse += r->standing == LISTED ? r->colony.planar_area.value * r->colony.coarse_share : 0;
    }
    return area > 0 ? coarse / area : 0;
}

/* Lists the measured candidates, and turns the surface's numbers into the ids of those that are listed.
 * `ecology->colonies` gets the others too, after them. Returns how many it has in all. */
static int list_colonies(const rm_candidates *candidates, const site *at, const rm_ecology_cache *cache,
                         rm_ecology *ecology, double *coarse)
{
    int count = rm_candidates_count(candidates), counts[STANDINGS] = {0};
    const GArray *listed = at->options->listed;
    g_autofree measured *results = g_new0(measured, count + 1);
    for (int i = 0; i < count; i++) {
        results[i].number = i + 1;
        results[i].standing = rm_ecology_cache_colony(cache, i + 1, &results[i].colony) ? LISTED : NO_COLONY;
        if (results[i].standing == LISTED && listed && (guint)i < listed->len)
            rm_colony_take_listed(&results[i].colony, &g_array_index(listed, rm_listed_sizes, i));
        else
            rm_faces_apply(at->faces, &results[i].colony);
        results[i].colony.edited |= results[i].colony.confirmed; /* only now, since that keeps its listed sizes */
    }
    judge(candidates, at, ecology, results, counts);
    *coarse = coarse_share_of(results, count);
    if (*coarse > MAX_COARSE && !at->stills) {
        for (int i = 0; i < count; i++)
            rm_colony_allow_for_poor_picture(&results[i].colony, *coarse);
        judge(candidates, at, ecology, results, (int[STANDINGS]){0}); /* again, for the wider intervals */
    }
    qsort(results, count, sizeof *results, in_listing_order);
    ecology->colony_count = counts[LISTED];
    ecology->too_small = counts[TOO_SMALL];
    ecology->outside = counts[OUTSIDE];

    g_autofree int *ids = g_new0(int, count + 1);
    for (int i = 0; i < counts[LISTED]; i++)
        ids[results[i].number] = i + 1;
    for (int i = 0; i < candidates->surface->count; i++)
        candidates->surface->colony[i] = (uint32_t)ids[candidates->surface->colony[i]];
    ecology->colonies = g_new0(rm_colony, count + 1);
    for (int i = 0; i < count - counts[NO_COLONY]; i++) {
        rm_colony *colony = &ecology->colonies[i];
        *colony = results[i].colony;
        colony->id = ids[results[i].number];
        colony->neighbour_id = ids[rm_candidate_at(candidates, results[i].number)->neighbour];
        if (!colony->on_face)
            rm_footprint_judge_edge(at->footprint, colony);
    }
    return count - counts[NO_COLONY];
}

/* Filled holes keep the class of the nearest ground, unless they were painted or are within a colony's outline. */
static void paint_holes(rm_footprint *footprint, const GArray *edits, const rm_colony *colonies, int count)
{
    for (guint i = 0; i < edits->len; i++) {
        const rm_edit *edit = &g_array_index(edits, rm_edit, i);
        if (edit->action == RM_EDIT_PAINT)
            rm_footprint_paint_holes(footprint, &edit->outline, edit->class_id);
    }
    for (int i = 0; i < count; i++)
        rm_footprint_paint_holes(footprint, &colonies[i].outline, colonies[i].class_id);
}

static bool read_edits(const rm_edit_target *target, const rm_ecology_options *options, GArray *edits,
                       rm_ecology *ecology, reefmap_error *error)
{
    g_autofree char *text = g_strdup(options->edits_text);
    if (!text && options->edits && g_file_test(options->edits, G_FILE_TEST_EXISTS) &&
        !(text = rm_read_text(options->edits, RM_CSV_MAX_BYTES, error)))
        return false;
    if (text && !rm_edits_parse_csv(text, options->edits, target, edits, error))
        return false;
    ecology->edit_rows = (int)edits->len;
    rm_edits_mark(edits, &options->history, target->job);
    ecology->edits_checksum = rm_edits_checksum(text);
    return (!options->taglab || rm_edits_read_taglab(options->taglab, target, edits, error)) &&
           rm_edits_check_extent(edits, target->surface, error);
}

/* A picture without fine detail leaves stereo nothing to match, while the path may still be sound. Sharp
 * stills do the same if few of them show each place, which keyframes of video never do. */
static void note_poor_picture(double coarse, bool stills, const rm_job *job)
{
    if (stills)
        rm_job_note(
            job, "picture_too_poor",
            "Counts and sizes are rough, and there is no rugosity: %.0f%% of the colonies' surface did not match from "
            "photo to photo. "
            "Too little overlap does that, and so do growth that sways, blur and haze. Let each photo overlap the last "
            "by three quarters or more.",
            100 * coarse);
    else
        rm_job_note(job, "picture_too_poor",
                    "The picture is too poor for volumes and rugosity, and counts and other sizes are rough: %.0f%% of "
                    "the colonies' surface shows no "
                    "detail that matches from frame to frame. Heavy compression, blur and haze do that, and so does "
                    "growth that sways. Map the camera's own files, filmed at its highest bit rate and near the reef.",
                    100 * coarse);
}

/* A coarse surface has no relief of its own. */
static void withhold_roughness(rm_ecology *ecology)
{
    ecology->relief.rugosity = ecology->relief.fractal_dimension = NAN;
    RM_EACH_OF (rm_section, section, ecology->sections, ecology->section_count)
        section->relief.rugosity = section->relief.fractal_dimension = NAN;
}

typedef struct {
    const rm_surface *surface;
    const rm_map *map;
    const rm_transect *transect;
    double area;
} unmapped_ground;

static void measure_unmapped(void *context, int unused G_GNUC_UNUSED)
{
    unmapped_ground *u = context;
    u->area = rm_unmapped_area(u->surface, u->map, u->transect);
}

typedef struct {
    rm_footprint *footprint;
    const rm_classes *classes;
    bool heights;
} hole_filling;

static void fill_footprint(void *context, int unused G_GNUC_UNUSED)
{
    const hole_filling *f = context;
    (f->heights ? rm_footprint_fill : rm_footprint_fill_classes)(f->footprint, f->classes);
}

rm_ecology *rm_ecology_measure(const rm_surface *surface, const rm_segmentation *segmentation, const rm_map *map,
                               const rm_classes *classes, const rm_ecology_options *options, const rm_job *job,
                               reefmap_error *error)
{
    if (surface->count == 0)
        return rm_fail_null(
            error, REEFMAP_FAILED,
            "No reef could be measured in this footage. Film closer to the reef, and swim more slowly.");
    g_autoptr(rm_ecology) ecology = g_new0(rm_ecology, 1);
    ecology->scaled = options->scaled;
    ecology->scale_error = options->scaled ? options->scale_error : NAN;
    ecology->belt = options->belt;
    ecology->least_diameter = options->least_diameter > 0 ? options->least_diameter : RM_LEAST_DIAMETER;
    g_autoptr(GArray) edits = rm_edits_new();
    classes = ecology->classes = g_memdup2(classes, sizeof *classes);
    if (!read_edits(&(rm_edit_target){surface, map, ecology->classes, job}, options, edits, ecology, error))
        return NULL;

    g_autoptr(rm_ecology_cache) own_cache = options->cache ? NULL : rm_ecology_cache_new(surface, map);
    rm_ecology_cache *cache = options->cache ? options->cache : own_cache;
    ecology->surface = rm_ecology_cache_take_surface(cache);
    memcpy(ecology->surface->class_id, surface->class_id, (size_t)surface->count);
    g_auto(rm_candidates) candidates = rm_candidates_new(ecology->surface, classes, segmentation);
    ecology->edits = rm_editor_apply(rm_ecology_cache_editor(cache), edits, &candidates, job);
    if (!rm_job_progress(job, STAGE, 0.1, error))
        return NULL;

    g_auto(rm_transect) transect = rm_transect_find(ecology->surface, classes, map, options->belt);
    unmapped_ground unmapped = {surface, map, &transect, NAN};
    rm_task *beside = options->cache ? NULL : rm_task_start(job->pool, measure_unmapped, &unmapped);
    rm_footprint *footprint =
        rm_ecology_cache_footprint(cache, ecology->surface, &transect,
                                   options->section_length > 0 ? options->section_length : SECTION_LENGTH, job->pool);
    rm_ecology_cache_measure(cache, &candidates, footprint->view, options->labels, job->pool);
    g_auto(rm_faces) faces = rm_faces_measure(&candidates, &transect, footprint, job->pool);
    double coarse = 0;
    int found = list_colonies(&candidates, &(site){&transect, footprint, &faces, options, map->stills}, cache, ecology,
                              &coarse);
    hole_filling holes = {footprint, classes, .heights = !options->cache};
    rm_task *filling = rm_task_start(job->pool, fill_footprint, &holes);
    rm_ecology_cache_best_views(cache, ecology->surface, job->pool, ecology->colonies, ecology->colony_count);
    rm_task_finish(filling);
    paint_holes(footprint, edits, ecology->colonies, found);
    rm_sections_measure(footprint, &faces, options, ecology);
    rm_task_finish(beside);
    ecology->cover.unmapped_area = unmapped.area;
    if (coarse > MAX_COARSE)
        withhold_roughness(ecology);
    if (coarse > MAX_COARSE && surface->part == 0)
        note_poor_picture(coarse, map->stills, job);
    rm_census_area area = {ecology->cover.labelled_area + ecology->cover.excluded_area,
                           ecology->cover.filled_area / ecology->cover.mapped_area, ecology->least_diameter,
                           options->by_model};
    ecology->census = rm_census_take(ecology->colonies, ecology->colony_count + ecology->too_small, classes, area);
    for (int i = ecology->colony_count; i < found; i++)
        rm_polygons_clear(&ecology->colonies[i].outline);
    ecology->line_count = transect.count;
    ecology->line = g_steal_pointer(&transect.corners);
    return rm_job_progress(job, STAGE, 1, error) ? g_steal_pointer(&ecology) : NULL;
}

void rm_ecology_free(rm_ecology *ecology)
{
    if (!ecology)
        return;
    for (int i = 0; i < ecology->colony_count; i++)
        rm_polygons_clear(&ecology->colonies[i].outline);
    rm_surface_free(ecology->surface);
    g_free(ecology->classes);
    g_free(ecology->edits_checksum);
    g_free(ecology->colonies);
    g_free(ecology->sections);
    g_free(ecology->line);
    rm_cover_clear(&ecology->cover);
    rm_census_clear(&ecology->census);
    g_free(ecology);
}
