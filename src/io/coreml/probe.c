#include "io/common/files.h"
#include "io/common/protobuf.h"
#include "io/coreml/schema.h"
#include "io/formats.h"

#include <string.h>

#if TAC_WITH_PROTOBUF
/* ONNX begins with the same two fields, but has none with as high a number. */
static bool is_model_file(const tac_source *source)
{
    bool damaged = false;
    tac_pb_field f = tac_pb_open(source->bytes, &damaged);
    if (!tac_pb_next(&f) || f.tag != MODEL_VERSION || f.wire != TAC_PB_VARINT || !tac_pb_next(&f) ||
        f.tag != MODEL_DESCRIPTION)
        return false;
    while (f.tag < MODEL_FIRST_KIND && tac_pb_next(&f))
        continue;
    return f.tag >= MODEL_FIRST_KIND;
}
#else
/* Neither format is built, so this only chooses which of them the refusal names. */
static bool is_model_file(const tac_source *source)
{
    const char *ending = source->path ? strrchr(source->path, '.') : NULL;
    return ending && strcmp(ending, ".mlmodel") == 0;
}
#endif

bool tac_coreml_probe(const tac_source *source)
{
    char manifest[] = MANIFEST, compiled_model[] = "coremldata.bin";
    if (!source->is_folder)
        return is_model_file(source);
    return tac_find_in_any_case(source->folder, manifest) ||
           tac_find_in_any_case(source->folder, compiled_model);
}
