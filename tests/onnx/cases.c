#include "onnx/cases.h"

#include "app/npy.h"
#include "support/system.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

static void finish_case(onnx_case *c, const char *wanted, case_visitor *visit, void *user)
{
    if (c->model && strstr(c->name, wanted))
        visit(c, user);
    for (size_t i = 0; i < MOST_FILES; i++) {
        free(c->inputs[i].tensor.data);
        free(c->expected[i].data);
    }
    free(c->model);
    *c = (onnx_case){0};
}

/* `file` is model.onnx, in/K.npy or out/K.npy. Takes the bytes. */
static void add_file(onnx_case *c, const char *file, char *bytes, size_t count)
{
    const char *slash = strchr(file, '/');
    if (!slash) {
        c->model = bytes;
        c->model_bytes = count;
        return;
    }
    npy_array array;
    FILE *stream = open_bytes(bytes, count);
    assert_null(npy_read(stream, &array));
    fclose(stream);
    free(bytes);
    size_t k = strtoul(slash + 1, NULL, 10);
    assert_true(k < MOST_FILES);
    if (file[0] == 'i')
        c->inputs[k] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, array.tensor};
    else
        c->expected[k] = array.tensor;
    ++*(file[0] == 'i' ? &c->input_count : &c->output_count);
}

void for_each_case(const char *wanted, case_visitor *visit, void *user)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, CASES_ARCHIVE, 1 << 16) != ARCHIVE_OK) {
        archive_read_free(archive);
        print_message("the outside test data is not at %s\n", CASES_ARCHIVE);
        skip();
        return;
    }

    onnx_case c = {0};
    for (struct archive_entry *entry; archive_read_next_header(archive, &entry) == ARCHIVE_OK;) {
        const char *path = archive_entry_pathname(entry);
        size_t length = strcspn(path, "/"), count = (size_t)archive_entry_size(entry);
        if (strlen(c.name) != length || strncmp(c.name, path, length) != 0)
            finish_case(&c, wanted, visit, user);
        snprintf(c.name, sizeof c.name, "%.*s", (int)length, path);
        char *bytes = malloc(count);
        assert_int_equal(archive_read_data(archive, bytes, count), count);
        add_file(&c, path + length + 1, bytes, count);
    }
    finish_case(&c, wanted, visit, user);
    archive_read_free(archive);
}
