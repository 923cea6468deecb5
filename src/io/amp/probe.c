#include "io/amp/json.h"
#include "io/formats.h"

#include <string.h>

bool tac_json_is_utf16(tac_bytes bytes)
{
    return bytes.count >= 4 &&
           (memcmp(bytes.data, "\xff\xfe{\0", 4) == 0 || memcmp(bytes.data, "\xfe\xff\0{", 4) == 0);
}

bool tac_amp_probe(const tac_source *source)
{
    return tac_json_is_utf16(source->bytes) ||
           tac_has_at(source->bytes, tac_text_start(source->bytes), "{");
}
