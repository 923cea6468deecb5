/* NNEF's tensor files: a header of 128 bytes, then the items. */
#ifndef TAC_IO_NNEF_TENSOR_FILE_H
#define TAC_IO_NNEF_TENSOR_FILE_H

#include "io/common/bytes.h"

typedef struct nnef_stored {
    tac_tensor tensor; /* Free its data with tac_release. */
    bool codes;        /* The floats are quantised values, yet to be decoded. */
} nnef_stored;

bool tac_nnef_holds_doubles(tac_bytes file);

/* Gives i32, bool or the float type `scalar`, but never narrows a double. */
tac_status tac_nnef_read_tensor(tac_bytes file, tac_dtype scalar, const tac_allocator *allocator,
                                nnef_stored *stored, tac_error *error);

/* Appends the file for a packed f32, f64, i32 or bool tensor of less than 4 GiB. */
void tac_nnef_write_tensor(tac_buffer *out, tac_tensor tensor);

#endif
