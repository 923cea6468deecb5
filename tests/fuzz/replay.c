/* Runs a fuzz target on each file named, where there is no libFuzzer. */
#include "fuzz/fuzz.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool replay(const char *path)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t size = (size_t)about.st_size;
    uint8_t *data = malloc(size ? size : 1); /* No longer, so that ASan sees a read past it. */
    bool read = data && fread(data, 1, size, file) == size;
    fclose(file);
    if (read)
        LLVMFuzzerTestOneInput(data, size);
    free(data);
    return read;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!replay(argv[i])) {
            perror(argv[i]);
            return 1;
        }
    }
    printf("replayed %d files\n", argc - 1);
    return argc < 2;
}
