/* The reef as the saved stages left it, in nominal units. Nothing changes it once it is loaded. */
#pragma once

#include "control/sightings.h"
#include "io/footage.h"
#include "io/keyframe_store.h"
#include "pipeline/field_data.h"
#include "pipeline/stage_cache.h"
#include "semantics/boxes.h"
#include "semantics/label_cache.h"
#include "sfm/drift.h"
#include "sfm/map.h"
#include "surface/surface.h"

/* The stages' files. Surfaces have one for each part. */
#define RM_MAP_FILE "map.bin"
#define RM_DRIFT_FILE "drift.json"
#define RM_KEYFRAMES_FILE "pictures.bin"
#define RM_SIGHTINGS_FILE "sightings.bin"
#define RM_DEPTHS_FILE "depths.bin"
#define RM_LABELS_FILE "labels.bin"
#define RM_BOXES_FILE "boxes.csv"

/* It has labels or boxes, or neither. */
typedef struct {
    const rm_stages *stages;
    rm_pool *pool;
    rm_footage_info footage;
    rm_keyframe_store *keyframes;
    rm_map *map;
    rm_drift drift;      /* of part 0 */
    rm_classes *classes; /* an empty table if nothing labelled the frames */
    rm_label_cache *labels;
    rm_boxes *boxes;
    rm_sightings *sightings;
    rm_field_data field;
} rm_reconstruction;

/* From a run's stages or an archive's, which it borrows with the pool. Clear it even if this fails. */
bool rm_reconstruction_load(rm_reconstruction *reef, const rm_stages *stages, rm_pool *pool, reefmap_error *error);
void rm_reconstruction_clear(rm_reconstruction *reef);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rm_reconstruction, rm_reconstruction_clear)

/* The surface of one part, labelled if there are labels, for the caller to free. Only one is in memory at a time. */
rm_surface *rm_reconstruction_surface(const rm_reconstruction *reef, int part, reefmap_error *error);

/* The stage whose map is the final one. */
rm_stage rm_last_map_stage(const rm_stages *stages);

/* What import_survey.h says of a part, borrowed; NULL unless the survey was imported. */
const json_t *rm_reconstruction_imported(const rm_reconstruction *reef, int part);

/* What the path stage recorded about the footage. */
rm_footage_info rm_saved_footage_info(const rm_stages *stages);

/* What the labels stage recorded about their source, borrowed; or NULL. */
const json_t *rm_saved_labels(const rm_stages *stages);

/* That of the last stage that measured it. It has no nodes if none did. */
bool rm_saved_drift(const rm_stages *stages, rm_drift *drift, reefmap_error *error);
