/* A Core ML model, alone or followed by its package's weights and manifest. */
#include "fuzz/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"Data/",         "Data/model.mlmodel",
                                        "Data/weights/", "Data/weights/weight.bin",
                                        "Manifest.json", NULL};
    if (fuzz_find_separator(data, size))
        fuzz_model_folder(data, size, names);
    else
        fuzz_model_bytes(data, size);
    return 0;
}
