/* Packs a model's files as a gzipped tar archive. */
#include "io/nnef/write/writer.h"

#include <archive.h>
#include <archive_entry.h>

static la_ssize_t collect(struct archive *archive, void *buffer, const void *data, size_t count)
{
    (void)archive;
    tac_buffer_append(buffer, data, count);
    return (la_ssize_t)count;
}

static bool pack_entry(struct archive *archive, const tac_named_bytes *file)
{
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return false;
    archive_entry_set_pathname(entry, file->name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)file->bytes.count);
    bool packed = archive_write_header(archive, entry) == ARCHIVE_OK &&
                  archive_write_data(archive, file->bytes.data, file->bytes.count) ==
                      (la_ssize_t)file->bytes.count;
    archive_entry_free(entry);
    return packed;
}

tac_status tac_nnef_write_archive(const char *path, const tac_named_bytes *files, size_t count,
                                  tac_error *error)
{
    tac_buffer out = {0};
    struct archive *archive = archive_write_new();
    bool packed = archive && archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
                  archive_write_set_options(archive, "gzip:!timestamp") == ARCHIVE_OK &&
                  archive_write_set_format_ustar(archive) == ARCHIVE_OK &&
                  archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                  archive_write_open(archive, &out, NULL, collect, NULL) == ARCHIVE_OK;
    for (size_t i = 0; packed && i < count; i++)
        packed = pack_entry(archive, &files[i]);
    packed = packed && archive_write_close(archive) == ARCHIVE_OK && !out.failed;
    archive_write_free(archive);

    tac_status status = packed ? tac_write_file(path, tac_buffer_bytes(&out), error)
                               : tac_error_set(error, TAC_ERR_MEMORY, "%s: out of memory.", path);
    tac_buffer_free(&out);
    return status;
}
