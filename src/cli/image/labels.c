#include "cli/image/labels.h"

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

/* Counts the lines. Given `names`, it also points those at them, and ends each. */
static size_t split_lines(char *line, char **names)
{
    size_t count = 0;
    for (; *line; count++) {
        size_t length = strcspn(line, "\r\n");
        char *next = line + length;
        next += *next == '\r';
        next += *next == '\n';
        if (names) {
            line[trimmed(line, length, " \t")] = '\0';
            names[count] = line + strspn(line, " \t");
        }
        line = next;
    }
    return count;
}

image_labels image_labels_read(const char *path)
{
    if (!path)
        return (image_labels){0};
    char *text = read_text(path);
    text[trimmed(text, strlen(text), " \t\r\n")] = '\0';
    char *first = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    image_labels labels = {.path = path, .text = text, .count = split_lines(first, NULL)};
    labels.names = app_allocate(labels.count, sizeof *labels.names);
    split_lines(first, labels.names);
    return labels;
}

void image_labels_free(image_labels *labels)
{
    free(labels->text);
    free(labels->names);
}

void image_labels_require(const image_labels *labels, size_t classes)
{
    if (labels->path && labels->count != classes)
        app_fail("%s has %zu labels, but the model has %zu classes. Give one on each line.",
                 labels->path, labels->count, classes);
}

const char *image_label(const image_labels *labels, size_t index)
{
    if (labels->path && index >= labels->count)
        app_fail("%s has %zu labels, but the model found class %zu. Give one on each line, from "
                 "class 0.",
                 labels->path, labels->count, index);
    return labels->path ? labels->names[index] : NULL;
}
