#include "io/nnef/read/container.h"

#include "base/numbers.h"
#include "io/common/files.h"
#include "io/nnef/syntax/parse.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

/* An archive may unpack to this much, and this many times its own size on top. */
enum { UNPACKED_ALLOWANCE = 64 << 20, UNPACKED_RATIO = 100 };
enum { INFLATE_STEP = 1 << 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

char *tac_nnef_file_name(tac_loader *loader, const char *path, const char *ending)
{
    char *name = tac_loader_take(loader, strlen(path) + strlen(ending) + 1, 1), *end = name;
    while (name && *path) {
        size_t length = strcspn(path, "/\\");
        bool last = path[length] == '\0';
        if (length == 2 && memcmp(path, "..", 2) == 0)
            return NULL;
        if (length > 1 || (length == 1 && *path != '.')) {
            for (size_t i = 0; i < length; i++)
                *end++ = (char)(path[i] >= 'A' && path[i] <= 'Z' ? path[i] - 'A' + 'a' : path[i]);
            if (!last)
                *end++ = '/';
        }
        path += length + !last;
    }
    if (name)
        memcpy(end, ending, strlen(ending) + 1);
    return name;
}

bool tac_nnef_find_file(nnef_container *container, const char *name, tac_bytes *bytes)
{
    tac_loader *loader = container->loader;
    char *full = tac_nnef_file_name(loader, container->root ? container->root : "", name);
    if (full && !container->root)
        return loader->source.folder && tac_find_in_any_case(loader->source.folder, full) &&
               tac_loader_map(loader, full, bytes);
    const tac_bytes *entry = full ? tac_names_get(&container->entries, full) : NULL;
    if (entry)
        *bytes = *entry;
    return entry != NULL;
}

static void report_damage(tac_loader *loader, const char *cause)
{
    tac_loader_fail(loader, TAC_ERR_FORMAT, "this is damaged, or not a tar archive of NNEF: %s.",
                    cause ? cause : "it ends too soon");
}

static bool may_unpack(tac_loader *loader, uint64_t bytes)
{
    if (bytes > UNPACKED_ALLOWANCE + (uint64_t)loader->source.bytes.count * UNPACKED_RATIO)
        tac_loader_fail(loader, TAC_ERR_LIMIT,
                        "the archive unpacks to more than %d MiB plus %d times its own size. "
                        "If you trust it, unpack it and open the folder.",
                        UNPACKED_ALLOWANCE >> 20, UNPACKED_RATIO);
    return !tac_loader_failed(loader);
}

/* libarchive's own gzip filter skips the checksum, so it would pass damaged weights. */
static void gunzip(tac_loader *loader, tac_bytes rest, tac_buffer *out)
{
    z_stream stream = {0};
    int result = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (result == Z_OK && may_unpack(loader, out->count)) {
        stream.next_in = rest.data;
        stream.avail_in = (uInt)tac_min64((int64_t)rest.count, INFLATE_STEP);
        stream.next_out = tac_buffer_extend(out, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        if (!stream.next_out)
            break;
        result = inflate(&stream, Z_NO_FLUSH);
        out->count -= stream.avail_out;
        rest = (tac_bytes){stream.next_in, rest.count - (size_t)(stream.next_in - rest.data)};
        if (result == Z_STREAM_END &&
            tac_nnef_is_gzip(rest)) /* Parallel compressors write many members. */
            result = inflateReset(&stream);
    }
    if (out->failed || result == Z_MEM_ERROR)
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    else if (result != Z_STREAM_END)
        report_damage(loader, stream.msg);
    inflateEnd(&stream);
}

static tac_bytes *unpack_entry(tac_loader *loader, struct archive *archive, size_t size)
{
    tac_bytes *bytes = tac_loader_take(loader, 1, sizeof *bytes);
    unsigned char *data = tac_loader_take(loader, size + 1, 1);
    if (!bytes || !data)
        return NULL;
    if (archive_read_data(archive, data, size) != (la_ssize_t)size)
        report_damage(loader, archive_error_string(archive));
    *bytes = (tac_bytes){data, size};
    return bytes;
}

/* The model's root is the shallowest folder that holds a graph. */
static void note_root(nnef_container *container, const char *name)
{
    const char *slash = strrchr(name, '/'), *file = slash ? slash + 1 : name;
    size_t length = (size_t)(file - name);
    if (strcmp(file, NNEF_GRAPH_FILE) != 0 ||
        (container->root && strlen(container->root) <= length))
        return;
    char *root = tac_loader_take(container->loader, length + 1, 1);
    if (root)
        container->root = memcpy(root, name, length);
}

/* Nothing is written to disk, and symbolic links are left out, so no entry reaches outside. */
static void keep_entry(nnef_container *container, struct archive *archive,
                       struct archive_entry *entry)
{
    tac_loader *loader = container->loader;
    const char *path = archive_entry_pathname(entry), *twin = archive_entry_hardlink(entry);
    const char *name = path ? tac_nnef_file_name(loader, path, "") : NULL;
    tac_bytes *bytes = NULL;
    if (name && twin) {
        twin = tac_nnef_file_name(loader, twin, "");
        bytes = twin ? tac_names_get(&container->entries, twin) : NULL;
    } else if (name && archive_entry_filetype(entry) == AE_IFREG) {
        bytes = unpack_entry(loader, archive, (size_t)archive_entry_size(entry));
    }
    if (!bytes)
        return;
    if (!tac_names_set(&container->entries, &loader->scratch, name, bytes))
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    note_root(container, name);
}

static void unpack(nnef_container *container, struct archive *archive)
{
    tac_loader *loader = container->loader;
    uint64_t unpacked = 0; /* A sparse entry is larger than the bytes that it takes. */
    struct archive_entry *entry;
    while (!tac_loader_failed(loader)) {
        int result = archive_read_next_header(archive, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            if (result != ARCHIVE_EOF)
                report_damage(loader, archive_error_string(archive));
            return;
        }
        uint64_t size = (uint64_t)archive_entry_size(entry);
        unpacked += size;
        if (may_unpack(loader, size) && may_unpack(loader, unpacked))
            keep_entry(container, archive, entry);
    }
}

static void read_tar(nnef_container *container, tac_bytes bytes)
{
    tac_loader *loader = container->loader;
    struct archive *archive = archive_read_new();
    if (!archive)
        tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    else if (archive_read_support_format_tar(archive) != ARCHIVE_OK ||
             archive_read_open_memory(archive, bytes.data, bytes.count) != ARCHIVE_OK)
        report_damage(loader, archive_error_string(archive));
    else
        unpack(container, archive);
    archive_read_free(archive);
    if (!container->root)
        tac_loader_fail(loader, TAC_ERR_FORMAT, "the archive holds no " NNEF_GRAPH_FILE ".");
}

static void read_archive(nnef_container *container)
{
    tac_loader *loader = container->loader;
    tac_bytes bytes = loader->source.bytes;
    tac_buffer tar = {.allocator = loader->options.allocator};
    if (tac_nnef_is_gzip(bytes)) {
        gunzip(loader, bytes, &tar);
        bytes = tac_buffer_bytes(&tar);
    }
    if (!tac_loader_failed(loader))
        read_tar(container, bytes);
    tac_buffer_free(&tar);
}

bool tac_nnef_open_container(tac_loader *loader, nnef_container *container)
{
    *container = (nnef_container){.loader = loader, .graph = loader->source.bytes};
    if (tac_nnef_is_archive(loader->source.bytes))
        read_archive(container);
    if (!tac_loader_failed(loader) && (container->root || loader->source.is_folder))
        tac_nnef_find_file(container, NNEF_GRAPH_FILE, &container->graph);
    if (container->graph.count == 0)
        tac_loader_fail(loader, TAC_ERR_FORMAT, NNEF_GRAPH_FILE " is empty.");
    return !tac_loader_failed(loader);
}
