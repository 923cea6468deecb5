/* NNEF has no metadata, so playback goes in comments, which other tools pass over:
 *
 *     # tactus.sample_rate = 48000 */
#ifndef TAC_IO_NNEF_METADATA_H
#define TAC_IO_NNEF_METADATA_H

#include "io/common/metadata.h"

void tac_nnef_write_metadata(tac_buffer *text, const tac_metadata *metadata);
void tac_nnef_read_metadata(tac_loader *loader, tac_bytes text);

#endif
