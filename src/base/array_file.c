#include "base/array_file.h"

#include <libdeflate.h>
#include <unistd.h>

#include "system/files.h"

/* After the magic, each array is a header and its items. */
static const char MAGIC[16] = "reefmap arrays1";
enum { MAX_IDS = 256 };

/* A count with this bit is followed by the size of the packed items, as a guint64. They are packed as in PNG and HDF5:
 * each byte less the same byte of the item before, the first bytes of all items first, and then DEFLATE. */
static const guint32 PACKED = 1U << 31;
enum { QUICK_DEFLATE = 1, MAX_DEFLATE_RATIO = 1032 };

typedef struct {
    rm_array_id id;
    guint32 count, crc;
} array_header;

typedef struct {
    off_t offset; /* of the items */
    guint32 count, crc;
    guint64 packed_size; /* 0 if they are not packed */
} array_record;

struct rm_array_file {
    int descriptor;
    int id_count;
    rm_array_id ids[MAX_IDS];
    GArray *records[MAX_IDS]; /* array_record */
};

static bool passes_check(const void *items, size_t size, guint32 crc)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION /* or no changed byte would reach the readers */
    return true;
#endif
    return libdeflate_crc32(0, items, size) == crc;
}

bool rm_array_file_create(rm_output *output, const char *path, reefmap_error *error)
{
    if (!rm_output_open(output, path, error))
        return false;
    fwrite(MAGIC, sizeof MAGIC, 1, output->stream);
    return true;
}

void rm_array_write(rm_output *output, const rm_array_id *id, const void *items, size_t count)
{
    array_header header = {*id, (guint32)count, libdeflate_crc32(0, items, count * id->item_size)};
    fwrite(&header, sizeof header, 1, output->stream);
    if (count)
        fwrite(items, id->item_size, count, output->stream);
}

void rm_array_pack(GByteArray *records, const rm_array_id *id, const void *items, size_t count)
{
    size_t item_size = id->item_size, size = count * item_size;
    g_autofree uint8_t *planes = g_malloc(size + 1);
    for (size_t k = 0; count && k < item_size; k++) {
        const uint8_t *restrict from = (const uint8_t *)items + k;
        uint8_t *restrict plane = planes + k * count;
        plane[0] = from[0];
        for (size_t i = 1; i < count; i++)
            plane[i] = (uint8_t)(from[i * item_size] - from[(i - 1) * item_size]);
    }
    g_autofree void *packed = g_malloc(size + 1);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(QUICK_DEFLATE);
    guint64 packed_size = libdeflate_deflate_compress(compressor, planes, size, packed, size);
    libdeflate_free_compressor(compressor);
    const void *stored = packed_size ? packed : items; /* unless it would grow */
    size_t stored_size = packed_size ? packed_size : size;
    array_header header = {*id, (guint32)count | (packed_size ? PACKED : 0), libdeflate_crc32(0, stored, stored_size)};
    g_byte_array_append(records, (const guint8 *)&header, sizeof header);
    g_byte_array_append(records, (const guint8 *)&packed_size, packed_size ? sizeof packed_size : 0);
    g_byte_array_append(records, stored, (guint)stored_size);
}

void rm_array_write_records(rm_output *output, GByteArray *records)
{
    fwrite(records->data, 1, records->len, output->stream);
    g_byte_array_unref(records);
}

void rm_array_write_packed(rm_output *output, const rm_array_id *id, const void *items, size_t count)
{
    GByteArray *record = g_byte_array_new();
    rm_array_pack(record, id, items, count);
    rm_array_write_records(output, record);
}

/* Sums up to four planes at once, since each sum waits for its last step. */
static inline void sum_planes(const uint8_t *restrict planes, size_t width, size_t item_size, size_t count,
                              uint8_t *restrict items)
{
    uint8_t sums[4] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            items[i * item_size + k] = sums[k] += planes[k * count + i];
}

static bool unpack(const void *packed, size_t packed_size, size_t item_size, size_t count, uint8_t *items)
{
    g_autofree uint8_t *planes = g_malloc(count * item_size + 1);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool sound = !libdeflate_deflate_decompress(decompressor, packed, packed_size, planes, count * item_size, NULL);
    libdeflate_free_decompressor(decompressor);
    size_t k = 0;
    for (; sound && k + 4 <= item_size; k += 4)
        sum_planes(planes + k * count, 4, item_size, count, items + k);
    for (; sound && k < item_size; k++)
        sum_planes(planes + k * count, 1, item_size, count, items + k);
    return sound;
}

static bool read_at(const rm_array_file *file, off_t offset, void *bytes, size_t size)
{
    for (ssize_t done = 0, got = 0; (size_t)done < size; done += got) /* one call reads at most 2 GB */
        if ((got = rm_read_at(file->descriptor, (char *)bytes + done, size - done, offset + done)) <= 0)
            return false;
    return true;
}

/* id_count if the file has no such array. */
static int find_id(const rm_array_file *file, const rm_array_id *id)
{
    int k = 0;
    while (k < file->id_count && memcmp(&file->ids[k], id, sizeof *id) != 0)
        k++;
    return k;
}

static bool index_records(rm_array_file *file)
{
    char magic[sizeof MAGIC];
    if (!read_at(file, 0, magic, sizeof magic) || memcmp(magic, MAGIC, sizeof MAGIC) != 0)
        return false;
    for (off_t offset = sizeof MAGIC, size = lseek(file->descriptor, 0, SEEK_END); offset < size;) {
        array_header header;
        if (!read_at(file, offset, &header, sizeof header))
            return false;
        offset += sizeof header;
        guint32 count = header.count & ~PACKED;
        guint64 bytes = (guint64)count * header.id.item_size, packed_size = 0;
        if (header.count & PACKED) {
            if (!read_at(file, offset, &packed_size, sizeof packed_size) || bytes / MAX_DEFLATE_RATIO >= packed_size)
                return false;
            offset += sizeof packed_size;
            bytes = packed_size;
        }
        int k = find_id(file, &header.id);
        if (bytes > (guint64)(size - offset) || k == MAX_IDS)
            return false;
        if (k == file->id_count) {
            file->ids[k] = header.id;
            file->records[file->id_count++] = RM_ARRAY_OF(array_record);
        }
        RM_APPEND(file->records[k], array_record, offset, count, header.crc, packed_size);
        offset += (off_t)bytes;
    }
    return true;
}

rm_array_file *rm_array_file_open(const char *path, reefmap_error *error)
{
    g_autoptr(rm_array_file) file = g_new0(rm_array_file, 1);
    file->descriptor = rm_open(path, RM_TO_READ);
    return index_records(file) || rm_array_file_fail(path, error) ? g_steal_pointer(&file) : NULL;
}

void rm_array_file_free(rm_array_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    for (int k = 0; k < file->id_count; k++)
        g_array_unref(file->records[k]);
    g_free(file);
}

int rm_array_records(const rm_array_file *file, const rm_array_id *id)
{
    int k = find_id(file, id);
    return k < file->id_count ? (int)file->records[k]->len : 0;
}

static const array_record *find_record(const rm_array_file *file, const rm_array_id *id, int record)
{
    bool exists = record >= 0 && record < rm_array_records(file, id);
    return exists ? &g_array_index(file->records[find_id(file, id)], array_record, record) : NULL;
}

int rm_array_length(const rm_array_file *file, const rm_array_id *id, int record)
{
    const array_record *found = find_record(file, id, record);
    return found ? (int)found->count : -1;
}

bool rm_array_read(const rm_array_file *file, const rm_array_id *id, int record, void *items, size_t count)
{
    const array_record *found = find_record(file, id, record);
    if (!found || found->count != count)
        return false;
    size_t size = found->packed_size ? found->packed_size : count * id->item_size;
    g_autofree void *packed = found->packed_size ? g_malloc(size) : NULL;
    void *stored = packed ? packed : items;
    return read_at(file, found->offset, stored, size) && passes_check(stored, size, found->crc) &&
           (!packed || unpack(packed, size, id->item_size, count, items));
}

bool rm_array_append(const rm_array_file *file, const rm_array_id *id, int record, GArray *items)
{
    int count = rm_array_length(file, id, record);
    if (count <= 0)
        return count == 0;
    size_t used = (size_t)items->len * id->item_size;
    g_array_set_size(items, items->len + count);
    return rm_array_read(file, id, record, items->data + used, count);
}

bool rm_array_file_fail(const char *path, reefmap_error *error)
{
    return rm_fail(error, REEFMAP_BAD_INPUT,
                   "%s is missing, damaged or from another release. Delete it and map the dive again.", path);
}
