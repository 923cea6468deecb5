/* An NNEF graph or archive, or a graph followed by a tensor file and a quantisation file. */
#include "fuzz/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"graph.nnef", "w.dat", "graph.quant", NULL};
    if (fuzz_find_separator(data, size))
        fuzz_model_folder(data, size, names);
    else
        fuzz_model_bytes(data, size);
    return 0;
}
