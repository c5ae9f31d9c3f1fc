#include "sfm/precise_tracks.h"

enum {
    MIN_LENGTH = 4, /* keyframes; a shorter track costs more than it tells */
    PLENTY = 500    /* precise observations in a keyframe */
};

/* Of its inv_sigma, what is left to a keyframe's observation that precise ones have superseded. */
static const float SUPERSEDED_SHARE = 0.3F;

/* Counts each track's observations, in the part that first sees it. */
typedef struct {
    int part, length, point;
} track;

/* NULL for a frame that is no keyframe. */
static const GArray **features_by_frame(const rm_map *map, const GPtrArray *keyframes)
{
    const GArray **by_frame = g_new0(const GArray *, rm_map_frame_count(map));
    for (int i = 0, key = 0; i < rm_map_frame_count(map); i++)
        by_frame[i] = rm_map_frame_at(map, i)->key ? keyframes->pdata[key++] : NULL;
    return by_frame;
}

static GArray *measure_tracks(const rm_map *map, const GArray **by_frame)
{
    GArray *tracks = g_array_new(false, true, sizeof(track));
    RM_EACH (const rm_map_frame, frame, map->frames) {
        const GArray *features = *by_frame++;
        if (!features || frame->part == RM_UNPOSED)
            continue;
        RM_EACH (const rm_feature, f, features) {
            g_array_set_size(tracks, MAX(tracks->len, (guint)f->track + 1));
            track *t = &g_array_index(tracks, track, f->track);
            t->part = t->length ? t->part : frame->part;
            t->length += t->part == frame->part;
        }
    }
    return tracks;
}

/* NULL unless the feature is to be an observation. */
static track *track_of(const GArray *tracks, const rm_map_frame *frame, const rm_feature *f)
{
    track *t = frame->part == RM_UNPOSED ? NULL : &g_array_index(tracks, track, f->track);
    return t && t->part == frame->part && t->length >= MIN_LENGTH ? t : NULL;
}

/* What each of the map's own points is still wanted for. */
typedef enum { UNUSED, POSES_OTHER_FRAMES, HOLDS_KEYFRAMES } use;

static use *find_uses(const rm_map *map, const GArray **by_frame, const GArray *tracks)
{
    use *uses = g_new0(use, map->points->len);
    RM_EACH (const rm_map_frame, frame, map->frames) {
        const GArray *features = *by_frame++;
        int precise = 0;
        if (features) {
            RM_EACH (const rm_feature, f, features)
                precise += track_of(tracks, frame, f) != NULL;
        }
        use here = !frame->key ? POSES_OTHER_FRAMES : precise < PLENTY ? HOLDS_KEYFRAMES : UNUSED;
        RM_EACH_OBSERVATION (observation, map, frame)
            uses[observation->point] = MAX(uses[observation->point], here);
    }
    return uses;
}

void rm_map_add_precise_tracks(rm_map *map, const GPtrArray *keyframes)
{
    g_autofree const GArray **by_frame = features_by_frame(map, keyframes);
    g_autoptr(GArray) tracks = measure_tracks(map, by_frame);
    g_autofree use *uses = find_uses(map, by_frame, tracks);
    for (guint i = 0; i < map->points->len; i++)
        if (uses[i] == UNUSED)
            rm_map_point_at(map, (int)i)->rel_sigma = INFINITY;
    GArray *observations = RM_ARRAY_OF(rm_observation);
    for (int i = 0; i < rm_map_frame_count(map); i++) {
        rm_map_frame *frame = rm_map_frame_at(map, i);
        int first = (int)observations->len;
        RM_EACH_OBSERVATION (o, map, frame) {
            float share = frame->key && uses[o->point] == POSES_OTHER_FRAMES ? SUPERSEDED_SHARE : 1;
            if (uses[o->point] != UNUSED)
                RM_APPEND(observations, rm_observation, o->point, o->x, o->y, share * o->inv_sigma);
        }
        const GArray *features = by_frame[i];
        for (guint k = 0; features && k < features->len; k++) {
            const rm_feature *f = &g_array_index(features, rm_feature, k);
            track *t = track_of(tracks, frame, f);
            if (!t)
                continue;
            if (!t->point) {
                t->point = (int)map->points->len;
                RM_APPEND(map->points, rm_map_point, i, .rel_sigma = INFINITY);
            }
            RM_APPEND(observations, rm_observation, t->point, f->x, f->y, f->inv_sigma);
        }
        frame->first_observation = first;
        frame->observation_count = (int)observations->len - first;
        if (frame->observation_count)
            qsort(&g_array_index(observations, rm_observation, first), (size_t)frame->observation_count,
                  sizeof(rm_observation), rm_observations_by_point);
    }
    g_array_unref(map->observations);
    map->observations = observations;
}
