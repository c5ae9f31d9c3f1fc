#include "pipeline/stage_cache.h"

#include <glib/gstdio.h>

#include "base/embedded.h"
#include "pipeline/fingerprint.h"
#include "pipeline/output_folder.h"
#include "system/files.h"
#include "system/machine.h"

static const char RECORD_NAME[] = "stage.json";
/* Stages wait in the first of these folders while their replacement is being made, and then in the second. */
static const char ASIDE[] = "aside", PREVIOUS[] = "previous";
static const char *const NAMES[RM_STAGES] = {"path",   "depths", "joins",    "control", "surface",
                                             "labels", "mosaic", "colonies", "detail"};
RM_EMBEDDED(build_id);

rm_stages rm_stages_new(rm_session *session, const char *work)
{
    return (rm_stages){session, work, .redo = RM_STAGES, .paths = g_string_chunk_new(RM_PATH_MAX)};
}

void rm_stages_clear(rm_stages *stages)
{
    g_clear_pointer(&stages->paths, g_string_chunk_free);
    for (int stage = 0; stage < RM_STAGES; stage++)
        json_decref(stages->records[stage]);
}

const char *rm_stage_name(rm_stage stage)
{
    return NAMES[stage];
}

bool rm_stage_find(const char *name, rm_stage *stage, reefmap_error *error)
{
    for (*stage = 0; *stage < RM_STAGES; ++*stage)
        if (g_str_equal(name, NAMES[*stage]))
            return true;
    return rm_fail(
        error, REEFMAP_BAD_INPUT,
        "There is no stage \"%s\". Choose path, depths, joins, control, surface, labels, mosaic, colonies or detail.",
        name);
}

const char *rm_stage_file(const rm_stages *stages, rm_stage stage, const char *name)
{
    return g_string_chunk_insert_const(stages->paths, RM_PATH(stages->work, NAMES[stage], name));
}

const char *rm_stage_part_file(const rm_stages *stages, rm_stage stage, int part)
{
    g_autofree char *name = g_strdup_printf("part-%d.bin", part);
    return rm_stage_file(stages, stage, name);
}

json_t *rm_stage_facts(const rm_stages *stages, rm_stage stage)
{
    return json_object_get(stages->records[stage], "facts");
}

static void forget(const rm_stages *stages, rm_stage first)
{
    for (int stage = RM_STAGES - 1; stage >= (int)first; stage--) {
        rm_remove(rm_stage_file(stages, stage, RECORD_NAME));
        rm_remove_tree(rm_stage_file(stages, stage, NULL));
    }
}

static json_t *file_sizes(const rm_stages *stages, rm_stage stage)
{
    g_autoptr(GPtrArray) names = rm_list_tree(rm_stage_file(stages, stage, NULL));
    json_t *sizes = json_object();
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        GStatBuf status;
        if (!g_str_equal(name, RECORD_NAME) && *name != '.' && !g_stat(rm_stage_file(stages, stage, name), &status))
            json_object_set_new(sizes, name, json_integer(status.st_size));
    }
    return sizes;
}

/* False unless this build finished the stage with this key, and its files are all still there. */
static bool reuse(rm_stages *stages, rm_stage stage, const json_t *key)
{
    g_autoptr(json_t) record = rm_json_read(rm_stage_file(stages, stage, RECORD_NAME), &(reefmap_error){0});
    g_autoptr(json_t) sizes = file_sizes(stages, stage);
    stages->reused[stage] = json_equal(key, json_object_get(record, "key")) &&
                            json_equal(sizes, json_object_get(record, "files")) &&
                            !g_strcmp0(rm_json_text_at(record, "build"), rm_embedded_build_id);
    if (stages->reused[stage])
        stages->records[stage] = json_incref(record);
    return stages->reused[stage];
}

static json_t *keys_so_far(const rm_stages *stages)
{
    json_t *keys = json_object();
    for (int stage = 0; stage < RM_STAGES; stage++)
        if (stages->records[stage])
            json_object_set(keys, NAMES[stage], json_object_get(stages->records[stage], "key"));
    return keys;
}

/* Moves the folders of a stage and of all that follow it, except where `to` already has that stage. */
static void move_stages(const char *from, const char *to, rm_stage first)
{
    g_mkdir(to, 0777);
    for (int stage = RM_STAGES - 1; stage >= (int)first; stage--) {
        (void)rm_rename(RM_PATH(from, NAMES[stage]), RM_PATH(to, NAMES[stage]));
    }
}

void rm_stages_settle(const rm_stages *stages)
{
    rm_remove_tree(RM_PATH(stages->work, ASIDE));
    rm_remove_tree(RM_PATH(stages->work, PREVIOUS));
}

/* Of each stage only the oldest is kept, which is the finished survey's. */
static void retire_aside(const rm_stages *stages)
{
    const char *aside = RM_PATH(stages->work, ASIDE), *previous = RM_PATH(stages->work, PREVIOUS);
    move_stages(aside, previous, 0);
    rm_remove_tree(aside);
    g_rmdir(previous); /* if it is empty */
}

static bool restore(rm_stages *stages, rm_stage stage, const json_t *key)
{
    const char *previous = RM_PATH(stages->work, PREVIOUS);
    g_autoptr(json_t) record = rm_json_read(RM_PATH(previous, NAMES[stage], RECORD_NAME), &(reefmap_error){0});
    if (stages->started || !json_equal(key, json_object_get(record, "key"))) /* never onto a stage just made */
        return false;
    forget(stages, stage);
    move_stages(previous, stages->work, stage);
    return reuse(stages, stage, key);
}

bool rm_stage_due(rm_stages *stages, rm_stage stage, json_t *inputs, double work)
{
    g_autoptr(json_t) identity = json_pack("[osso?]", keys_so_far(stages), rm_embedded_build_id, NAMES[stage], inputs);
    g_autoptr(json_t) key = rm_json_checksum(identity);
    retire_aside(stages); /* left by a run that was killed */
    if (stage < stages->redo && (reuse(stages, stage, key) || restore(stages, stage, key))) {
        rm_session_repeat_notes(stages->session, stages->records[stage]);
        rm_session_skip(stages->session, work);
        return false;
    }
    move_stages(stages->work, RM_PATH(stages->work, ASIDE), stage);
    forget(stages, stage);
    g_mkdir(rm_stage_file(stages, stage, NULL), 0777); /* a failure shows when the first file is written */
    rm_session_step(stages->session, work);
    stages->records[stage] = json_pack("{ss,sO,s{}}", "build", rm_embedded_build_id, "key", key, "facts");
    stages->started = g_get_monotonic_time();
    stages->first_note = json_array_size(stages->session->notes);
    return true;
}

bool rm_stage_finish(rm_stages *stages, rm_stage stage, bool made, reefmap_error *error)
{
    if (!made) {
        forget(stages, stage);
        move_stages(RM_PATH(stages->work, ASIDE), stages->work, stage);
    } else if (stage >= stages->redo) { /* what was distrusted must not come back */
        rm_stages_settle(stages);
    }
    retire_aside(stages);
    rm_return_freed_memory();
    json_t *record = stages->records[stage];
    rm_session_save_notes(stages->session, stages->first_note, record);
    json_object_set_new(record, "files", file_sizes(stages, stage));
    json_object_set_new(record, "seconds",
                        json_real((double)(g_get_monotonic_time() - stages->started) / G_USEC_PER_SEC));
    return made && rm_json_write(rm_stage_file(stages, stage, RECORD_NAME), record, error);
}
