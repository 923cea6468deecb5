/* A TFLite file. tests/tflite/tflite_cases.py writes its seeds. */
#include "fuzz/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_model_bytes(data, size);
    return 0;
}
