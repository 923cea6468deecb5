/* A context is a graph optimised once, then executed any number of times. */
#ifndef TACTUS_CONTEXT_H
#define TACTUS_CONTEXT_H

#include <tactus/graph.h>

TAC_BEGIN_C

typedef struct tac_context tac_context;

/* The optimisations that can be switched off. */
enum {
    TAC_PASS_SIMPLIFY = 1 << 0,
    TAC_PASS_SLICE_REORDERING = 1 << 1,
    TAC_PASS_LAYOUT = 1 << 2,
    TAC_PASS_FUSION = 1 << 3,
    TAC_PASS_COPY_ELISION = 1 << 4,
    TAC_PASS_WEIGHT_REPACKING = 1 << 5,
    TAC_PASS_MEMORY_SHARING = 1 << 6
};

/* The caller's thread pool. `run` calls task(job, i) once for each i below `count`, which is at
 * most `workers`, on any threads, and returns when all are done. Results do not depend on it. */
typedef struct tac_parallel {
    void (*run)(void *user, void (*task)(void *job, size_t index), void *job, size_t count);
    void *user;
    size_t workers;
} tac_parallel;

/* The signature of cblas_sgemm. */
typedef void tac_sgemm_fn(int order, int transpose_a, int transpose_b, int m, int n, int k,
                          float alpha, const float *a, int lda, const float *b, int ldb, float beta,
                          float *c, int ldc);

typedef struct tac_compile_options {
    size_t size;
    tac_allocator allocator; /* For the context and its clones. */
    tac_logger logger;       /* Hears what each pass did, and why compiling failed. */
    tac_parallel parallel;
    size_t memory_limit; /* The most bytes of arena, or of state, to allocate. 0 means 4 GiB. */

    /* Caps the instruction set: "portable", "avx2", "avxvnni", "avx512", "avx512vnni", "neon",
     * "neondot" or "simd128". If NULL, the environment variable TACTUS_ISA does. */
    const char *isa;
    uint32_t disabled_passes;
    bool precise_math;       /* exp, tanh, sigmoid and erf to 1 or 2 ULP, at some cost. */
    bool report_bad_indices; /* tac_execute returns TAC_ERR_INDEX after clamping one. */
    bool check_finite;       /* For debugging: stop at the first step that gives NaN or infinity. */
    bool keep_plan;          /* Keep the optimised graph, for tac_context_graph. */
    bool lock_memory;        /* Ask the system never to page the context out. */
    bool external_arena;     /* Allocate no arena: the caller will call tac_use_arena. */

    /* Gives up the real-time contract: borrowed constants are used where they lie, and large
     * products of two run-time operands go to `sgemm`, if given. */
    bool not_real_time;
    tac_sgemm_fn *sgemm;

    /* Streaming: see stream.h. With no `time_axis` or `time_input`, those that the graph states
     * are used. Prewarming runs with knobs at their initial values, and other inputs at 0. */
    bool streaming;
    int time_axis;          /* An axis of flexible size; negative counts from the back. */
    const char *time_input; /* The input that has it. NULL means the first. */
    int64_t prewarm;        /* Frames of silence that a new or reset stream has already heard. */
} tac_compile_options;

/* Returns NULL on failure, with the graph's own first mistake if it has one. The graph is unchanged
 * and may be freed at once. [not real-time safe] */
TAC_API tac_context *tac_compile(const tac_graph *g, const tac_compile_options *options,
                                 tac_error *error);

/* A context that shares this one's weights, with its own arena and a fresh state. The two may be
 * freed in either order. [not real-time safe] */
TAC_API tac_context *tac_context_clone(const tac_context *ctx, tac_error *error);

/* Takes NULL. [not real-time safe] */
TAC_API void tac_context_free(tac_context *ctx);

/* Runs the graph once. `args` holds the outputs, then the inputs, each in declared order.
 * The tensors stay the caller's and are not kept. An output may be the same memory as an input in
 * an elementwise graph or a stream; elsewhere that is refused if it would corrupt the result.
 * After TAC_ERR_ARGUMENT, _TYPE, _SHAPE or _OVERLAP, outputs and state are untouched, unless
 * the fault lay in a size that data decides.
 * [real-time safe] */
TAC_API tac_status tac_execute(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT;

/* tac_execute in parts, with the same result, so that several callbacks can share a costly call.
 * tac_execute_begin takes the arguments, whose memory must then be left alone. Each
 * tac_execute_resume works while `*budget` is above 0, and takes from it what the work is estimated
 * to cost, roughly in cycles; the last piece of work may overdraw it. A failure also finishes the
 * call. Until then the context can only be read, or given to tac_reset, which drops the call.
 * [real-time safe] */
TAC_API tac_status tac_execute_begin(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT;
TAC_API tac_status tac_execute_resume(tac_context *ctx, int64_t *budget, bool *finished) TAC_RT;

/* The last failure of tac_execute or tac_output_shapes, or TAC_OK if there has been none. The
 * message names the argument or step, and what was wrong with it. [not real-time safe] */
TAC_API tac_status tac_context_error(const tac_context *ctx, tac_error *error);

/* The shapes that the next tac_execute needs for its outputs, given those of its inputs. Where
 * data decides a size, that is the most that it can be. [real-time safe] */
TAC_API tac_status tac_output_shapes(tac_context *ctx, const tac_shape *inputs, size_t input_count,
                                     tac_shape *outputs, size_t output_count) TAC_RT;

/* The true shape of an output, just after a call that succeeded. One with a size that data decides
 * is written packed in that shape, from the start of its memory. [real-time safe] */
TAC_API tac_shape tac_result_shape(const tac_context *ctx, size_t position) TAC_RT;

/* Makes room for inputs up to these shapes, as TAC_ANY needs. Room only grows, and state is kept.
 * [not real-time safe] */
TAC_API tac_status tac_reserve(tac_context *ctx, const tac_shape *inputs, size_t input_count,
                               tac_error *error);

/* Puts every state back to where it started, prewarming included. [real-time safe] */
TAC_API void tac_reset(tac_context *ctx) TAC_RT;

/* Makes the present state the one that tac_reset returns to, and that this context's clones start
 * in. [real-time safe] */
TAC_API void tac_set_reset_point(tac_context *ctx) TAC_RT;

/* The arena holds nothing between calls, so contexts that never run at once can share one.
 * tac_use_arena takes memory of any alignment, of at least tac_arena_size bytes, which must outlive
 * its use; ask again after tac_reserve. [not real-time safe] */
TAC_API size_t tac_arena_size(const tac_context *ctx);
TAC_API tac_status tac_use_arena(tac_context *ctx, void *memory, size_t bytes);

/* Arguments, by their position in tac_execute. Names last as long as the context. A flexible size
 * shows as TAC_UPTO(n) or TAC_ANY. Out of range, they give NULL, -1, 0 and rank 0.
 * [real-time safe] */
TAC_API size_t tac_argument_count(const tac_context *ctx) TAC_RT;
TAC_API size_t tac_output_count(const tac_context *ctx) TAC_RT;
TAC_API const char *tac_argument_name(const tac_context *ctx, size_t position) TAC_RT;
TAC_API ptrdiff_t tac_argument_position(const tac_context *ctx, const char *name) TAC_RT;
TAC_API tac_dtype tac_argument_dtype(const tac_context *ctx, size_t position) TAC_RT;
TAC_API tac_shape tac_argument_shape(const tac_context *ctx, size_t position) TAC_RT;

TAC_END_C

#endif
