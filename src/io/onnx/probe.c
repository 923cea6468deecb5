#include "io/common/protobuf.h"
#include "io/formats.h"
#include "io/onnx/schema.h"

bool tac_onnx_probe(const tac_source *source)
{
#if TAC_WITH_PROTOBUF
    bool damaged = false;
    if (tac_pb_find(source->bytes, MODEL_GRAPH, &damaged).tag && !damaged)
        return true;
#endif
    /* Writers put the IR version first, so even a damaged file begins with its tag. */
    return source->bytes.count > 0 && source->bytes.data[0] == MODEL_IR_VERSION << 3;
}
