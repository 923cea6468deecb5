#include "io/formats.h"

bool tac_tflite_probe(const tac_source *source)
{
    return tac_has_at(source->bytes, 4, "TFL3");
}
