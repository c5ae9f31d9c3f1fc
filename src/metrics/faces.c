#include "metrics/faces.h"

#include "colonies/measure.h"
#include "colonies/segment/outlines.h"
#include "colonies/shape/silhouette_ray.h"
#include "surface/resample.h"

/* In voxels: the least length of reef that a plane is fitted to, and how much is taken either side of a section, so
 * that the colonies on its borders are whole. */
static const double MIN_FITTED = 160, MARGIN = 80;
enum { MAX_FITTED_POINTS = 100000 /* of the whole surface */ };

typedef struct {
    const rm_candidates *candidates;
    const rm_transect *transect;
    const rm_footprint *plan;
    rm_pool *pool;
    float *along;    /* of each point */
    int *section_of; /* each candidate, by its number */
} survey;

/* One section and its margins, in the face's axes. */
typedef struct {
    rm_mat3 face_from_world;
    rm_candidates candidates;
    int *numbers; /* in the whole survey, of each of those, by its own */
    rm_lists points;
    const rm_dsm *dsm;
    rm_colony *colonies;
} window;

static double along_of(const rm_transect *transect, rm_vec3 place)
{
    double along;
    rm_transect_place(transect, place.x, place.y, &along);
    return along;
}

static bool near_section(const rm_footprint *plan, int section, double along, double margin)
{
    return rm_footprint_section(plan, along - margin) <= section &&
           rm_footprint_section(plan, along + margin) >= section;
}

static void fit_planes(const survey *s, rm_faces *faces)
{
    const rm_surface *surface = s->candidates->surface;
    double margin = fmax(MIN_FITTED * surface->voxel_size - s->plan->section_length, 0) / 2;
    g_autofree rm_vec3 *outward = g_new0(rm_vec3, faces->count + 1);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int k = 0; k < faces->count; k++)
        g_ptr_array_add(places, RM_ARRAY_OF(rm_vec3));
    for (int i = 0; i < surface->count && faces->count; i += 1 + surface->count / MAX_FITTED_POINTS) {
        rm_vec3 place = rm_point_vec(surface->position[i]);
        double along = along_of(s->transect, place);
        for (int k = rm_footprint_section(s->plan, along - margin); k <= rm_footprint_section(s->plan, along + margin);
             k++) {
            g_array_append_val(places->pdata[k], place);
            outward[k] = rm_add(outward[k], rm_point_vec(surface->normal[i]));
        }
    }
    for (int k = 0; k < faces->count; k++)
        faces->sections[k].plane = rm_face_fit(places->pdata[k], outward[k]);
}

static void place_points(survey *s)
{
    const rm_surface *surface = s->candidates->surface;
    int count = rm_candidates_count(s->candidates);
    g_autofree double *sums = g_new0(double, count + 1), *counts = g_new0(double, count + 1);
    s->along = g_new(float, surface->count);
    s->section_of = g_new(int, count + 1);
    for (int i = 0; i < surface->count; i++) {
        sums[surface->colony[i]] += s->along[i] = (float)along_of(s->transect, rm_point_vec(surface->position[i]));
        counts[surface->colony[i]]++;
    }
    for (int number = 0; number <= count; number++)
        s->section_of[number] = rm_footprint_section(s->plan, sums[number] / fmax(counts[number], 1));
}

/* The candidates that have points in the piece, with their outlines as seen along the normal. */
static void take_candidates(const survey *s, rm_surface *piece, window *w)
{
    int all = rm_candidates_count(s->candidates);
    g_autofree uint32_t *own_number = g_new0(uint32_t, all + 1);
    g_autoptr(rm_segmentation) found =
        RM_NEW(rm_segmentation, piece->count, g_new0(uint32_t, piece->count), g_memdup2(piece->class_id, piece->count),
               .instances = g_new0(rm_instance, all + 1));
    w->numbers = g_new0(int, all + 1);
    for (int i = 0; i < piece->count; i++) {
        int number = (int)piece->colony[i];
        if (number && !own_number[number]) {
            found->instances[found->count].class_id = rm_candidate_at(s->candidates, number)->class_id;
            w->numbers[own_number[number] = (uint32_t)++found->count] = number;
        }
        found->id[i] = own_number[number];
    }
    rm_trace_point_outlines(found, piece, s->candidates->classes, s->pool);
    w->candidates = rm_candidates_new(piece, s->candidates->classes, found);
    for (int number = 1; number <= found->count; number++) {
        rm_candidate *own = rm_candidate_at(&w->candidates, number), traced = *own;
        *own = *rm_candidate_at(s->candidates, w->numbers[number]);
        RM_EACH (const rm_silhouette_ray, ray, own->silhouettes)
            RM_APPEND(traced.silhouettes, rm_silhouette_ray, rm_apply(w->face_from_world, ray->from),
                      rm_apply(w->face_from_world, ray->direction), ray->plane, ray->class_id);
        own->outline = traced.outline;
        own->silhouettes = traced.silhouettes;
    }
}

static void measure_colony(void *context, int index)
{
    const window *w = context;
    w->colonies[index].on_face =
        rm_colony_measure(&w->candidates, w->dsm, index + 1, rm_lists_at(&w->points, index + 1), &w->colonies[index]);
}

static rm_colony in_world(rm_colony colony, rm_mat3 face_from_world)
{
    colony.outline = (rm_polygons){0};
    colony.centre = rm_apply_transposed(face_from_world, colony.centre);
    colony.ellipsoid.centre = rm_apply_transposed(face_from_world, colony.ellipsoid.centre);
    colony.ellipsoid.axes = rm_multiply(colony.ellipsoid.axes, face_from_world);
    if (isfinite(colony.ellipsoid.radii.x))
        colony.ellipsoid_turn = rm_ellipsoid_euler_angles(&colony.ellipsoid);
    return colony;
}

/* Measures the window's colonies, keeps those of the section itself, and fills the holes. */
static void measure_colonies(const survey *s, window *w, int section, rm_footprint *footprint, rm_faces *faces)
{
    int count = rm_candidates_count(&w->candidates);
    g_autofree rm_colony *colonies = w->colonies = g_new0(rm_colony, count + 1);
    w->points = rm_candidates_points(&w->candidates);
    w->dsm = footprint->view;
    rm_parallel_for(s->pool, count, measure_colony, w);
    rm_lists_clear(&w->points);
    rm_footprint_fill(footprint, s->candidates->classes);
    for (int i = 0; i < count; i++) {
        if (colonies[i].on_face && s->section_of[w->numbers[i + 1]] == section) {
            rm_footprint_judge_edge(footprint, &colonies[i]);
            faces->colonies[w->numbers[i + 1] - 1] = in_world(colonies[i], w->face_from_world);
        }
        if (colonies[i].on_face)
            rm_footprint_paint_holes(footprint, &colonies[i].outline, colonies[i].class_id);
        rm_polygons_clear(&colonies[i].outline);
    }
}

static rm_footprint *measure_face(const survey *s, int section, rm_faces *faces)
{
    const rm_surface *surface = s->candidates->surface;
    rm_vec3 normal = faces->sections[section].plane.normal;
    g_autoptr(GArray) near = RM_ARRAY_OF(int);
    for (int i = 0; i < surface->count; i++)
        if (near_section(s->plan, section, s->along[i], MARGIN * surface->voxel_size))
            g_array_append_val(near, i);
    window w = {.face_from_world = rm_face_axes(normal)};
    g_autofree int *source = NULL;
    g_autoptr(rm_surface) piece =
        rm_surface_resample(surface, (rm_list){(int *)(void *)near->data, (int)near->len}, w.face_from_world, &source);
    if (!piece->count)
        return NULL;
    rm_footprint *footprint = rm_footprint_new(piece, NULL, 0, NULL);
    take_candidates(s, piece, &w);
    measure_colonies(s, &w, section, footprint, faces);
    rm_candidates_clear(&w.candidates);
    g_free(w.numbers);

    rm_dsm *view = footprint->view;
    for (int cell = 0; cell < (int)rm_raster_size(&view->raster); cell++) {
        rm_vec2 at = rm_raster_centre(&view->raster, cell);
        rm_vec3 place = rm_apply_transposed(w.face_from_world, (rm_vec3){at.x, at.y, view->z[cell]});
        double along;
        bool own = !isnan(view->z[cell]) && rm_transect_place_on(s->transect, place, normal, &along) &&
                   rm_footprint_section(s->plan, along) == section;
        footprint->section[cell] = (int16_t)(own ? section : RM_UNSURVEYED);
        view->point[cell] = view->point[cell] < 0 ? -1 : source[view->point[cell]];
    }
    return footprint;
}

rm_faces rm_faces_measure(const rm_candidates *candidates, const rm_transect *transect, const rm_footprint *plan,
                          rm_pool *pool)
{
    rm_faces faces = {g_new0(rm_section_face, plan->section_count + 1), .count = plan->section_count};
    survey s = {candidates, transect, plan, .pool = pool};
    fit_planes(&s, &faces);
    for (int k = 0; k < faces.count; k++) {
        if (!faces.sections[k].plane.steep)
            continue;
        if (!s.along) {
            place_points(&s);
            faces.colonies = g_new0(rm_colony, rm_candidates_count(candidates) + 1);
        }
        faces.sections[k].footprint = measure_face(&s, k, &faces);
    }
    g_free(s.along);
    g_free(s.section_of);
    return faces;
}

void rm_faces_clear(rm_faces *faces)
{
    for (int k = 0; k < faces->count; k++)
        g_clear_pointer(&faces->sections[k].footprint, rm_footprint_free);
    g_free(faces->sections);
    g_free(faces->colonies);
    *faces = (rm_faces){0};
}

void rm_faces_apply(const rm_faces *faces, rm_colony *colony)
{
    if (!faces->colonies || !faces->colonies[colony->number - 1].on_face)
        return;
    rm_colony above = *colony;
    *colony = faces->colonies[above.number - 1];
    colony->number = above.number;
    colony->outline = above.outline;
    colony->core = above.core;
    colony->confirmed = above.confirmed;
    memcpy(colony->note, above.note, sizeof above.note);
}

bool rm_faces_place(const rm_faces *faces, const rm_transect *transect, const rm_footprint *plan, rm_vec3 place,
                    double *along)
{
    bool inside = rm_transect_place(transect, place.x, place.y, along);
    const rm_section_face *face = &faces->sections[faces->count ? rm_footprint_section(plan, *along) : 0];
    return face->footprint ? rm_transect_place_on(transect, place, face->plane.normal, along) : inside;
}
