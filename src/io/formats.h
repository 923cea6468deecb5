/* What each format gives to the tables in load.c and save.c.
 * A probe looks at content alone, and claims damaged files too, so that the reader can explain.
 * A reader returns TAC_OK or the result of tac_loader_fail. */
#ifndef TAC_IO_FORMATS_H
#define TAC_IO_FORMATS_H

#include "io/common/loader.h"

/* The build sets each TAC_WITH_FORMAT to 0 or 1. Of a format that is left out, only the probe is
 * compiled. */
#define TAC_IF_BUILT(format, function) (TAC_WITH_##format ? (function) : NULL)
#define TAC_WITH_PROTOBUF (TAC_WITH_ONNX || TAC_WITH_COREML)
#define TAC_LEFT_OUT "this build of tactus leaves out %s. Build it with the CMake option %s=ON."

bool tac_onnx_probe(const tac_source *source);
tac_status tac_onnx_read(tac_loader *loader);
tac_status tac_onnx_write_graph(const tac_graph *g, const char *path, tac_error *error);
tac_status tac_onnx_write_plan(const tac_context *ctx, const double *step_ns, const char *path,
                               tac_error *error);

tac_status tac_svg_write_plan(const tac_context *ctx, const double *step_ns, const char *path,
                              tac_error *error);

tac_status tac_c_write_graph(const tac_graph *g, const char *path, tac_error *error);

bool tac_amp_probe(const tac_source *source);
tac_status tac_amp_read(tac_loader *loader);

bool tac_nnef_probe(const tac_source *source);
tac_status tac_nnef_read(tac_loader *loader);
tac_status tac_nnef_save_folder(const tac_graph *g, const char *path, tac_error *error);
tac_status tac_nnef_save_archive(const tac_graph *g, const char *path, tac_error *error);

bool tac_coreml_probe(const tac_source *source);
tac_status tac_coreml_read(tac_loader *loader);

bool tac_tflite_probe(const tac_source *source);
tac_status tac_tflite_read(tac_loader *loader);

#endif
