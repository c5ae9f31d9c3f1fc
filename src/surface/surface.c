#include "surface/surface.h"

#include "base/array_file.h"

typedef struct {
    int part, count;
    double voxel_size, unit;
} surface_header;

static const rm_array_id HEADER = RM_ARRAY_ID("header", surface_header);
static const struct {
    rm_array_id id;
    size_t offset;
} ATTRIBUTES[] = {
    {RM_ARRAY_ID("position", rm_point), offsetof(rm_surface, position)},
    {RM_ARRAY_ID("normal", rm_point), offsetof(rm_surface, normal)},
    {RM_ARRAY_ID("colour", rm_colour), offsetof(rm_surface, colour)},
    {RM_ARRAY_ID("views", uint8_t), offsetof(rm_surface, views)},
    {RM_ARRAY_ID("coarse", uint8_t), offsetof(rm_surface, coarse)},
    {RM_ARRAY_ID("crossings", uint8_t), offsetof(rm_surface, crossings)},
    {RM_ARRAY_ID("class_id", uint8_t), offsetof(rm_surface, class_id)},
    {RM_ARRAY_ID("confidence", uint8_t), offsetof(rm_surface, confidence)},
    {RM_ARRAY_ID("colony", uint32_t), offsetof(rm_surface, colony)},
};
enum { ATTRIBUTE_COUNT = G_N_ELEMENTS(ATTRIBUTES) };

/* In a compact file, these two take the place of the first two attributes. */
typedef struct {
    int32_t x, y, z;
} fixed_position;

typedef struct {
    int8_t x, y, z;
} fixed_normal;

static const rm_array_id FIXED_POSITION = RM_ARRAY_ID("position", fixed_position),
                         FIXED_NORMAL = RM_ARRAY_ID("normal", fixed_normal);
enum { FIXED_ATTRIBUTES = 2, STEPS_PER_VOXEL = 256 };

/* The bytes that attribute k takes for so many points. */
static size_t bytes_of(int k, int points)
{
    return (size_t)ATTRIBUTES[k].id.item_size * (size_t)points;
}

static char *attribute_at(const rm_surface *surface, int k, int point)
{
    return (char *)G_STRUCT_MEMBER(void *, surface, ATTRIBUTES[k].offset) + bytes_of(k, point);
}

void rm_surface_grow(rm_surface *surface, int added)
{
    for (int k = 0; k < ATTRIBUTE_COUNT; k++) { /* with one to spare, so that no array is NULL */
        void **items = G_STRUCT_MEMBER_P(surface, ATTRIBUTES[k].offset);
        *items = g_realloc(*items, bytes_of(k, surface->count + added + 1));
        memset(attribute_at(surface, k, surface->count), 0, bytes_of(k, added + 1));
    }
    surface->count += added;
}

static rm_surface *surface_like(surface_header header)
{
    rm_surface *surface = RM_NEW(rm_surface, .part = header.part, .voxel_size = header.voxel_size, .unit = header.unit);
    rm_surface_grow(surface, header.count);
    return surface;
}

static surface_header header_of(const rm_surface *surface)
{
    return (surface_header){surface->part, surface->count, surface->voxel_size, surface->unit};
}

rm_surface *rm_surface_new(int count)
{
    return surface_like((surface_header){0, count, RM_VOXEL_SIZE, 1});
}

rm_surface *rm_surface_copy(const rm_surface *surface)
{
    rm_surface *copy = surface_like(header_of(surface));
    for (int k = 0; k < ATTRIBUTE_COUNT; k++)
        memcpy(attribute_at(copy, k, 0), attribute_at(surface, k, 0), bytes_of(k, surface->count));
    return copy;
}

void rm_surface_free(rm_surface *surface)
{
    for (int k = 0; surface && k < ATTRIBUTE_COUNT; k++)
        g_free(attribute_at(surface, k, 0));
    g_free(surface);
}

void rm_surface_scale(rm_surface *surface, double factor)
{
    for (int i = 0; i < surface->count; i++)
        surface->position[i] = rm_vec_point(rm_scale(rm_point_vec(surface->position[i]), factor));
    surface->voxel_size *= factor;
    surface->unit *= factor;
}

void rm_surface_keep(rm_surface *surface, const uint8_t *keep)
{
    int kept = 0;
    for (int first = 0, end = 0; first < surface->count; first = ++end) {
        while (end < surface->count && keep[end])
            end++;
        for (int k = 0; k < ATTRIBUTE_COUNT && kept < first && end > first; k++)
            memmove(attribute_at(surface, k, kept), attribute_at(surface, k, first), bytes_of(k, end - first));
        kept += end - first;
    }
    surface->count = kept;
}

static int32_t steps_below(double steps)
{
    int32_t towards_zero = (int32_t)CLAMP(steps, -G_MAXINT, G_MAXINT);
    return towards_zero - (steps < towards_zero);
}

static int8_t signed_byte(float share)
{
    return (int8_t)(rm_byte(INT8_MAX * share + INT8_MAX) - INT8_MAX);
}

/* A compact file has a record of each attribute for every piece, so that threads can share the packing. */
enum { PIECE_POINTS = 1 << 15, PIECES_AT_ONCE = 64 };

typedef struct {
    const rm_surface *surface;
    int first; /* point */
    GByteArray *pieces[PIECES_AT_ONCE];
} packing;

static void pack_piece(void *context, int piece)
{
    packing *p = context;
    const rm_surface *surface = p->surface;
    int first = p->first + piece * PIECE_POINTS, count = MIN(PIECE_POINTS, surface->count - first);
    g_autofree fixed_position *positions = g_new(fixed_position, count + 1);
    g_autofree fixed_normal *normals = g_new(fixed_normal, count + 1);
    double scale = STEPS_PER_VOXEL / surface->voxel_size;
    for (int i = 0; i < count; i++) {
        rm_point at = surface->position[first + i], n = surface->normal[first + i];
        positions[i] =
            (fixed_position){steps_below(scale * at.x), steps_below(scale * at.y), steps_below(scale * at.z)};
        normals[i] = (fixed_normal){signed_byte(n.x), signed_byte(n.y), signed_byte(n.z)};
    }
    GByteArray *records = p->pieces[piece] = g_byte_array_new();
    rm_array_pack(records, &FIXED_POSITION, positions, count);
    rm_array_pack(records, &FIXED_NORMAL, normals, count);
    for (int k = FIXED_ATTRIBUTES; k < ATTRIBUTE_COUNT; k++)
        rm_array_pack(records, &ATTRIBUTES[k].id, attribute_at(surface, k, first), count);
}

static bool start_file(const rm_surface *surface, rm_output *out, const char *path, reefmap_error *error)
{
    if (!rm_array_file_create(out, path, error))
        return false;
    surface_header header = header_of(surface);
    rm_array_write(out, &HEADER, &header, 1);
    return true;
}

bool rm_surface_save(const rm_surface *surface, const char *path, reefmap_error *error)
{
    g_auto(rm_output) out = {0};
    if (!start_file(surface, &out, path, error))
        return false;
    for (int k = 0; k < ATTRIBUTE_COUNT; k++)
        (k < FIXED_ATTRIBUTES ? rm_array_write : rm_array_write_packed)(&out, &ATTRIBUTES[k].id,
                                                                        attribute_at(surface, k, 0), surface->count);
    return rm_output_commit(&out, error);
}

bool rm_surface_save_compact(const rm_surface *surface, const char *path, rm_pool *pool, reefmap_error *error)
{
    g_auto(rm_output) out = {0};
    if (!start_file(surface, &out, path, error))
        return false;
    for (packing p = {.surface = surface}; p.first < surface->count; p.first += PIECES_AT_ONCE * PIECE_POINTS) {
        int count = MIN(PIECES_AT_ONCE, (surface->count - p.first - 1) / PIECE_POINTS + 1);
        rm_parallel_for(pool, count, pack_piece, &p);
        for (int i = 0; i < count; i++)
            rm_array_write_records(&out, p.pieces[i]);
    }
    return rm_output_commit(&out, error);
}

typedef struct {
    const rm_array_file *file;
    bool compact;
    GArray *starts; /* int: of each piece, and then their end */
    rm_surface *surface;
    int damaged;
} reading;

/* False unless the pieces hold just so many points. */
static bool find_pieces(const reading *r, int count)
{
    const rm_array_id *id = r->compact ? &FIXED_POSITION : &ATTRIBUTES[0].id;
    gint64 start = 0;
    for (int piece = 0; piece < rm_array_records(r->file, id) && start <= count; piece++) {
        RM_APPEND(r->starts, int, (int)start);
        start += rm_array_length(r->file, id, piece);
    }
    g_array_append_val(r->starts, count);
    return start == count;
}

/* A point comes back in the middle of its step, and so in its own voxel. */
static bool read_fixed(const reading *r, int piece, int first, int count)
{
    g_autofree fixed_position *positions = g_new(fixed_position, count + 1);
    g_autofree fixed_normal *normals = g_new(fixed_normal, count + 1);
    if (!rm_array_read(r->file, &FIXED_POSITION, piece, positions, count) ||
        !rm_array_read(r->file, &FIXED_NORMAL, piece, normals, count))
        return false;
    double step = r->surface->voxel_size / STEPS_PER_VOXEL;
    for (int i = 0; i < count; i++) {
        fixed_position p = positions[i];
        r->surface->position[first + i] = rm_vec_point(rm_scale((rm_vec3){p.x + 0.5, p.y + 0.5, p.z + 0.5}, step));
        rm_point n = {normals[i].x, normals[i].y, normals[i].z};
        float scale = 1 / sqrtf(n.x * n.x + n.y * n.y + n.z * n.z + 1e-6F);
        r->surface->normal[first + i] = (rm_point){scale * n.x, scale * n.y, scale * n.z};
    }
    return true;
}

static void read_piece(void *context, int piece)
{
    reading *r = context;
    int first = g_array_index(r->starts, int, piece), count = g_array_index(r->starts, int, piece + 1) - first;
    bool read = !r->compact || read_fixed(r, piece, first, count);
    for (int k = r->compact ? FIXED_ATTRIBUTES : 0; read && k < ATTRIBUTE_COUNT; k++)
        read = rm_array_read(r->file, &ATTRIBUTES[k].id, piece, attribute_at(r->surface, k, first), count);
    if (!read)
        g_atomic_int_set(&r->damaged, true);
}

rm_surface *rm_surface_load(const char *path, rm_pool *pool, reefmap_error *error)
{
    g_autoptr(rm_array_file) file = rm_array_file_open(path, error);
    g_autoptr(GArray) starts = RM_ARRAY_OF(int);
    reading r = {file, file && rm_array_records(file, &FIXED_POSITION), .starts = starts};
    surface_header header;
    bool sound =
        file && rm_array_read(file, &HEADER, 0, &header, 1) && header.voxel_size > 0 && find_pieces(&r, header.count);
    g_autoptr(rm_surface) surface = r.surface = sound ? surface_like(header) : NULL;
    rm_parallel_for(pool, sound ? (int)starts->len - 1 : 0, read_piece, &r);
    return (sound && !r.damaged) || rm_array_file_fail(path, error) ? g_steal_pointer(&surface) : NULL;
}
