#include "label/album.h"

#include "base/file.h"
#include "image/codec.h"

/* A page is this header and then its runs, each a class id and a length of one byte. The file is MAGIC and the pages.
 */
typedef struct {
    int frame, width, height, runs;
} page_header;

static const char MAGIC[] = "reefmap album 1";

struct rm_album {
    GByteArray *bytes; /* as in the file */
    GArray *starts;    /* guint: of each page in them */
};

rm_album *rm_album_new(void)
{
    rm_album *album = g_new(rm_album, 1);
    *album = (rm_album){g_byte_array_new(), g_array_new(false, false, sizeof(guint))};
    g_byte_array_append(album->bytes, (const uint8_t *)MAGIC, sizeof MAGIC);
    return album;
}

void rm_album_free(rm_album *album)
{
    if (!album)
        return;
    g_byte_array_unref(album->bytes);
    g_array_unref(album->starts);
    g_free(album);
}

void rm_album_add(rm_album *album, int frame, const rm_image *ids)
{
    guint start = album->bytes->len;
    page_header header = {frame, ids->width, ids->height, 0};
    g_array_append_val(album->starts, start);
    g_byte_array_set_size(album->bytes, start + sizeof header);
    for (size_t first = 0, end = 0, count = rm_image_bytes(ids); first < count; first = end, header.runs++) {
        while (end < MIN(count, first + UINT8_MAX) && ids->pixels[end] == ids->pixels[first])
            end++;
        g_byte_array_append(album->bytes, (uint8_t[]){ids->pixels[first], (uint8_t)(end - first)}, 2);
    }
    memcpy(album->bytes->data + start, &header, sizeof header);
}

int rm_album_count(const rm_album *album)
{
    return (int)album->starts->len;
}

/* Returns the page's runs. */
static const uint8_t *open_page(const rm_album *album, int page, page_header *header)
{
    const uint8_t *start = album->bytes->data + g_array_index(album->starts, guint, page);
    memcpy(header, start, sizeof *header);
    return start + sizeof *header;
}

int rm_album_frame(const rm_album *album, int page)
{
    page_header header;
    open_page(album, page, &header);
    return header.frame;
}

rm_image rm_album_ids(const rm_album *album, int page)
{
    page_header header;
    const uint8_t *run = open_page(album, page, &header);
    rm_image ids = rm_image_new(header.width, header.height, 1);
    uint8_t *next = ids.pixels;
    for (int i = 0; i < header.runs; i++, next += run[1], run += 2)
        memset(next, run[0], run[1]);
    return ids;
}

bool rm_album_save(const rm_album *album, const char *path, reefmap_error *error)
{
    return rm_write_file(path, album->bytes->data, album->bytes->len, error);
}

/* False unless the runs of every page fill its picture exactly. */
static bool find_pages(rm_album *album)
{
    for (guint start = sizeof MAGIC, size = album->bytes->len; start < size;) {
        page_header header;
        if (size - start < sizeof header)
            return false;
        g_array_append_val(album->starts, start);
        const uint8_t *run = open_page(album, rm_album_count(album) - 1, &header);
        start += sizeof header;
        if (header.frame < 0 || !rm_image_size_allowed(header.width, header.height) ||
            (guint)header.runs > (size - start) / 2)
            return false;
        long unfilled = (long)header.width * header.height;
        for (int i = 0; i < header.runs; i++, run += 2, start += 2)
            unfilled -= run[1];
        if (unfilled != 0)
            return false;
    }
    return true;
}

rm_album *rm_album_load(const char *path, reefmap_error *error)
{
    size_t size = 0;
    g_autofree char *bytes = rm_read_file(path, G_MAXINT, &size, error);
    g_autoptr(rm_album) album = rm_album_new();
    if (bytes && size >= sizeof MAGIC && memcmp(bytes, MAGIC, sizeof MAGIC) == 0) {
        g_byte_array_append(album->bytes, (const uint8_t *)bytes + sizeof MAGIC, (guint)(size - sizeof MAGIC));
        if (find_pages(album))
            return g_steal_pointer(&album);
    }
    rm_fail(error, REEFMAP_BAD_INPUT, "%s is missing, damaged or from another release: map the dive again", path);
    return NULL;
}
