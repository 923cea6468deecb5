#include "cli/image_labels.h"

#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20 };

static char *read_text(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        app_fail("cannot open %s: %s", path, strerror(errno));
    char *text = app_allocate(MOST_BYTES + 1, 1);
    size_t length = fread(text, 1, MOST_BYTES + 1, file);
    if (ferror(file))
        app_fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    if (length > MOST_BYTES)
        app_fail("%s is past the limit of 16 MiB for labels", path);
    if (strlen(text) != length)
        app_fail("%s is UTF-16, or not text. Save the labels as UTF-8, one on each line.", path);
    return text;
}

/* The length of text[0..length) without any of `blanks` at its end. */
static size_t trimmed(const char *text, size_t length, const char *blanks)
{
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    return length;
}

image_labels image_labels_read(const char *path, size_t classes)
{
    char *text = read_text(path);
    text[trimmed(text, strlen(text), " \t\r\n")] = '\0';
    const char *line = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;

    image_labels labels = {app_allocate(classes, sizeof(char *)), 0};
    for (; *line; labels.count++) {
        size_t length = strcspn(line, "\r\n");
        if (labels.count < classes)
            labels.names[labels.count] =
                app_format("%.*s", (int)trimmed(line, length, " \t"), line);
        line += length;
        line += *line == '\r';
        line += *line == '\n';
    }
    free(text);
    if (labels.count != classes)
        app_fail("%s has %zu labels, but the model has %zu classes. Give one on each line.", path,
                 labels.count, classes);
    return labels;
}

void image_labels_free(image_labels *labels)
{
    for (size_t i = 0; i < labels->count; i++)
        free(labels->names[i]);
    free(labels->names);
}
