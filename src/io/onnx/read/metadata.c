/* Playback in a model's metadata_props. Keys of other tools say nothing about the result. */
#include "io/common/metadata.h"
#include "io/common/protobuf.h"
#include "io/onnx/read/document.h"

void tac_onnx_read_metadata(onnx_document *document)
{
    tac_loader *loader = document->loader;
    bool *damaged = &document->damaged;
    tac_metadata metadata = {0};
    for (tac_pb_field f = tac_pb_open(loader->source.bytes, damaged); tac_pb_next(&f);) {
        if (f.tag != MODEL_METADATA)
            continue;
        tac_bytes key = tac_pb_find(f.bytes, ENTRY_KEY, damaged).bytes;
        tac_bytes value = tac_pb_find(f.bytes, ENTRY_VALUE, damaged).bytes;
        if (tac_has_at(key, 0, TAC_METADATA_PREFIX) &&
            !tac_metadata_add(&metadata, &loader->scratch, key, value))
            tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    }
    if (tac_onnx_check_intact(document))
        tac_metadata_apply(&metadata, loader);
}
