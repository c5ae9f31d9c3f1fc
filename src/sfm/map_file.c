/* Each field is an array of its own, so that a later release reads the fields that it knows, and leaves its new ones at
 * zero. */
#include "sfm/map_file.h"

#include "base/array_file.h"
#include "image/codec.h"

/* A struct's fields in their order. None may have padding within it. */
// clang-format off
#define LENS(F, T) F(T, model) F(T, width) F(T, height) F(T, focal) F(T, aspect) F(T, cx) F(T, cy) F(T, k1) F(T, k2) \
    F(T, readout) F(T, port)
#define FRAME(F, T) F(T, index) F(T, clip) F(T, time) F(T, attitude.has_down) F(T, attitude.has_turn) \
    F(T, attitude.down) F(T, attitude.cam_from_start) F(T, part) F(T, segment) F(T, key) F(T, cam_from_world) \
    F(T, angular_velocity) F(T, velocity) F(T, first_observation) F(T, observation_count) F(T, lens) \
    F(T, crop.zoom) F(T, crop.shift) F(T, crop.port)
#define POINT(F, T) F(T, anchor) F(T, ray) F(T, inv_range) F(T, rel_sigma)
#define OBSERVATION(F, T) F(T, point) F(T, x) F(T, y) F(T, inv_sigma)
#define CONSTRAINT(F, T) F(T, frame[0]) F(T, frame[1]) F(T, in_cam[0]) F(T, in_cam[1])
#define SCALARS(F, T) F(T, lens_count) F(T, lens_given) F(T, lens_suspect) F(T, crop_sigma.zoom) F(T, crop_sigma.shift) \
    F(T, crop_sigma.port) F(T, obstructed) F(T, stills) F(T, noise) F(T, inv_range) F(T, part_count)
// clang-format on

/* Does not compile if one of those lists lacks a field of its struct. */
#define VALUE(T, name) ((T){0}).name,
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic error "-Wmissing-field-initializers"
G_GNUC_UNUSED static void every_field_is_listed(void)
{
    (void)(rm_lens){LENS(VALUE, rm_lens)};
    (void)(rm_map_frame){FRAME(VALUE, rm_map_frame)};
    (void)(rm_map_point){POINT(VALUE, rm_map_point)};
    (void)(rm_observation){OBSERVATION(VALUE, rm_observation)};
}
#pragma GCC diagnostic pop

typedef struct {
    rm_array_id id;
    size_t offset, stride;
    bool flag;
} column;

#define COLUMN(T, name)                                                                                                \
    {{#T "." #name, sizeof(((T *)NULL)->name)},                                                                        \
     offsetof(T, name),                                                                                                \
     sizeof(T),                                                                                                        \
     _Generic(((T *)NULL)->name, bool                                                                                  \
              : true, default                                                                                          \
              : false)},

static const column MAP_COLUMNS[] = {SCALARS(COLUMN, rm_map){.stride = 0}},
                    LENS_COLUMNS[] = {LENS(COLUMN, rm_lens){.stride = 0}};
static const struct {
    size_t offset; /* of the GArray */
    const column *columns;
} ARRAYS[] = {
    {offsetof(rm_map, frames), (const column[]){FRAME(COLUMN, rm_map_frame){.stride = 0}}},
    {offsetof(rm_map, points), (const column[]){POINT(COLUMN, rm_map_point){.stride = 0}}},
    {offsetof(rm_map, observations), (const column[]){OBSERVATION(COLUMN, rm_observation){.stride = 0}}},
    {offsetof(rm_map, constraints), (const column[]){CONSTRAINT(COLUMN, rm_loop_constraint){.stride = 0}}},
};

/* Threads share the columns of one array. */
typedef struct {
    const column *columns;
    char *items;
    size_t count;
    const rm_array_file *file;
    GByteArray **records;
    int damaged;
} table;

static int count_columns(const column *columns)
{
    int count = 0;
    while (columns[count].stride)
        count++;
    return count;
}

static void pack_column(void *context, int k)
{
    const table *t = context;
    const column *c = &t->columns[k];
    g_autofree char *values = g_malloc(t->count * c->id.item_size + 1);
    for (size_t i = 0; i < t->count; i++)
        memcpy(values + i * c->id.item_size, t->items + i * c->stride + c->offset, c->id.item_size);
    rm_array_pack(t->records[k] = g_byte_array_new(), &c->id, values, t->count);
}

static void write_columns(rm_output *output, const column *columns, const void *items, size_t count, rm_pool *pool)
{
    int width = count_columns(columns);
    g_autofree GByteArray **records = g_new0(GByteArray *, width);
    rm_parallel_for(pool, width, pack_column, &(table){columns, (char *)items, count, .records = records});
    for (int k = 0; k < width; k++)
        rm_array_write_records(output, records[k]);
}

static void read_column(void *context, int k)
{
    table *t = context;
    const column *c = &t->columns[k];
    if (k > 0 && !rm_array_records(t->file, &c->id))
        return;
    g_autofree unsigned char *values = g_malloc(t->count * c->id.item_size + 1);
    bool sound = rm_array_read(t->file, &c->id, 0, values, t->count);
    for (size_t i = 0; sound && i < t->count; i++)
        if ((sound = !c->flag || values[i] <= 1))
            memcpy(t->items + i * c->stride + c->offset, values + i * c->id.item_size, c->id.item_size);
    if (!sound)
        g_atomic_int_set(&t->damaged, true);
}

static bool read_columns(const rm_array_file *file, const column *columns, void *items, size_t count, rm_pool *pool)
{
    table t = {columns, items, count, .file = file};
    rm_parallel_for(pool, count_columns(columns), read_column, &t);
    return !t.damaged;
}

bool rm_map_save(const rm_map *map, const char *path, rm_pool *pool, reefmap_error *error)
{
    g_auto(rm_output) output = {0};
    if (!rm_array_file_create(&output, path, error))
        return false;
    write_columns(&output, MAP_COLUMNS, map, 1, NULL);
    write_columns(&output, LENS_COLUMNS, map->lenses, (size_t)map->lens_count, NULL);
    for (size_t k = 0; k < G_N_ELEMENTS(ARRAYS); k++) {
        const GArray *items = G_STRUCT_MEMBER(GArray *, map, ARRAYS[k].offset);
        write_columns(&output, ARRAYS[k].columns, items->data, items->len, pool);
    }
    return rm_output_commit(&output, error);
}

static bool within(gint64 index, gint64 count)
{
    return index >= 0 && index < count;
}

/* A survey may come from anywhere, so nothing in its map may point outside it. */
static bool is_sound(const rm_map *map)
{
    int frames = rm_map_frame_count(map);
    bool sound = frames > 0 && within(map->part_count - 1LL, frames);
    RM_EACH_OF (const rm_lens, lens, map->lenses, map->lens_count)
        sound &= within(lens->model, RM_LENS_MODELS) && rm_image_size_allowed(lens->width, lens->height);
    RM_EACH (const rm_map_frame, frame, map->frames)
        sound &= within(frame->lens, map->lens_count) &&
                 (frame->part == RM_UNPOSED || within(frame->part, map->part_count)) && frame->first_observation >= 0 &&
                 within(frame->observation_count, map->observations->len + 1LL - frame->first_observation);
    RM_EACH (const rm_map_point, point, map->points)
        sound &= within(point->anchor, frames);
    RM_EACH (const rm_observation, observation, map->observations)
        sound &= observation->point < (gint64)map->points->len;
    RM_EACH (const rm_loop_constraint, constraint, map->constraints)
        sound &= within(constraint->frame[0], frames) && within(constraint->frame[1], frames);
    return sound;
}

rm_map *rm_map_load(const char *path, rm_pool *pool, reefmap_error *error)
{
    g_autoptr(rm_array_file) file = rm_array_file_open(path, error);
    g_autoptr(rm_map) map = rm_map_new();
    bool read = file && read_columns(file, MAP_COLUMNS, map, 1, NULL) && within(map->lens_count - 1LL, RM_MAX_LENSES) &&
                read_columns(file, LENS_COLUMNS, map->lenses, (size_t)map->lens_count, NULL);
    for (size_t k = 0; read && k < G_N_ELEMENTS(ARRAYS); k++) {
        GArray *items = G_STRUCT_MEMBER(GArray *, map, ARRAYS[k].offset);
        g_array_set_size(items, (guint)MAX(rm_array_length(file, &ARRAYS[k].columns->id, 0), 0));
        read = read_columns(file, ARRAYS[k].columns, items->data, items->len, pool);
    }
    return (read && is_sound(map)) || rm_array_file_fail(path, error) ? g_steal_pointer(&map) : NULL;
}
