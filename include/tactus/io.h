/* Model files, in and out (libtactus-io). docs/formats.md says what each format supports.
 * Every function here is [not real-time safe]. */
#ifndef TACTUS_IO_H
#define TACTUS_IO_H

#include <tactus/playback.h>

TAC_BEGIN_C

/* What a file holds: a graph, and what a host must know to run it. */
typedef struct tac_model tac_model;

typedef enum tac_bind {
    TAC_BIND_CONSTANT,  /* The input becomes this constant, and is no longer an argument. */
    TAC_BIND_SHAPE,     /* The input takes this shape, which may hold TAC_UPTO; data is unused. */
    TAC_BIND_AS_NEEDED, /* The first if it decides sizes, axes or a branch, else the second. */
    TAC_BIND_FILL /* A constant of the input's own type and shape, full of this f32 or i64 scalar.
                   */
} tac_bind;

typedef struct tac_input_binding {
    const char *name; /* NULL: the model's input at this binding's own position. */
    tac_bind how;
    tac_tensor tensor;
} tac_input_binding;

/* Gives the file's symbolic dimension `name` a size, or a bound with TAC_UPTO. */
typedef struct tac_dim_binding {
    const char *name;
    tac_dim dim;
} tac_dim_binding;

typedef struct tac_load_options {
    size_t size;
    tac_allocator allocator;
    const tac_input_binding *inputs;
    size_t input_count;
    const tac_dim_binding *dims; /* Those not named are TAC_ANY. */
    size_t dim_count;
    const char *function; /* In a file with several. NULL: its default. */
    float slimming;       /* A slimmable capture runs at size 1 - slimming. */
    int64_t size_limit;   /* On sizes that data decides: see tac_graph_set_size_limit. */
} tac_load_options;

/* Opens any supported file or folder, by its content. Returns NULL on failure. */
TAC_API tac_model *tac_load(const char *path, const tac_load_options *options, tac_error *error);
/* The same for a file's bytes, which are not kept. */
TAC_API tac_model *tac_load_memory(const void *bytes, size_t count, const tac_load_options *options,
                                   tac_error *error);
/* Frees its graph too, and unmaps any weights that the graph borrowed. Takes NULL. */
TAC_API void tac_model_free(tac_model *model);

/* An ordinary graph, which the model owns: compile it, or build it into another with tac_call. */
TAC_API const tac_graph *tac_model_graph(const tac_model *model);

/* Pointers last as long as the model. From `time_axis` to `knob_count`, it repeats what
 * tac_graph_playback says of the model's graph. */
typedef struct tac_model_info {
    size_t size;
    const char *format; /* "onnx", "tflite", "nam", "rtneural", "guitarml", "nnef" or "coreml" */
    /* The inputs that the file declares, in its order, bound ones included. */
    const char *const *input_names;
    size_t input_count;
    int time_axis;      /* Of the first input, if the model states one; else -1. */
    int64_t prewarm;    /* For tac_compile_options. */
    double sample_rate; /* In Hz; 0 if unknown. */
    double loudness_db; /* NaN if unknown, as are the two levels. */
    double input_level_dbu, output_level_dbu;
    const tac_knob *knobs;
    size_t knob_count;
    bool slimmable;
} tac_model_info;

/* Fills `info`, made with TAC_INIT. */
TAC_API void tac_model_query(const tac_model *model, tac_model_info *info);

/* Writes ONNX if `path` ends in .onnx, or NNEF for .nnef (a folder) and .tgz. For NAME.c it writes
 * that and NAME.h, which define `tac_graph *NAME_graph(void)` and need the core library alone.
 * On failure, whatever was at `path` is intact. */
TAC_API tac_status tac_save(const tac_graph *g, const char *path, tac_error *error);

/* Writes a context's plan as ONNX, which needs `keep_plan`, or as SVG, by the ending of `path`.
 * `step_ns` holds a time for each step, or is NULL. */
TAC_API tac_status tac_save_plan(const tac_context *ctx, const double *step_ns, const char *path,
                                 tac_error *error);

TAC_END_C

#endif
