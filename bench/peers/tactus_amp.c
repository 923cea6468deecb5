/* It uses only the public headers, so that an older release can be built as a peer. */
#include "tactus_amp.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { MOST_ARGUMENTS = 10 };

typedef struct session {
    tac_context *ctx;
    tac_tensor args[MOST_ARGUMENTS];
    size_t count;
    int time_axis;
} session;

static tac_model *load(const amp_job *job, const tac_input_binding *audio)
{
    return tac_load(job->path,
                    TAC_OPTIONS(tac_load_options, .slimming = 1 - job->size, .inputs = audio,
                                .input_count = audio != NULL),
                    NULL);
}

/* As a plug-in would: the block's size is a bound, not a constant. */
static tac_context *compile(const amp_job *job, int *time_axis)
{
    tac_model *model = load(job, NULL);
    if (!model)
        return NULL;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_model_query(model, &info);
    tac_graph_port(tac_model_graph(model), TAC_PORT_INPUT, 0, &port);
    int64_t prewarm = strcmp(info.format, "nam") == 0 ? info.prewarm : 0;
    tac_model_free(model);

    *time_axis = info.time_axis;
    port.shape.dims[info.time_axis] = TAC_UPTO((tac_dim)job->longest_block);
    model = load(job, &(tac_input_binding){NULL, TAC_BIND_SHAPE, {.shape = port.shape}});
    tac_context *ctx = tac_compile(tac_model_graph(model),
                                   TAC_OPTIONS(tac_compile_options, .streaming = true,
                                               .time_axis = info.time_axis, .prewarm = prewarm),
                                   NULL);
    tac_model_free(model);
    return ctx;
}

static void close_session(void *user)
{
    tac_context_free(((session *)user)->ctx);
    free(user);
}

static void *open_session(const amp_job *job)
{
    session *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->ctx = compile(job, &s->time_axis);
    s->count = tac_argument_count(s->ctx);
    if (!s->ctx || s->count > MOST_ARGUMENTS) {
        close_session(s);
        return NULL;
    }
    for (size_t i = 0; i < s->count; i++)
        s->args[i] = tac_tensor_wrap(i < 2 ? NULL : &job->knobs[i - 2], TAC_F32,
                                     tac_argument_shape(s->ctx, i));
    return s;
}

static void play(void *user, const float *input, float *output, size_t frames)
{
    session *s = user;
    s->args[0].data = output;
    s->args[1].data = (void *)input;
    s->args[0].shape.dims[s->time_axis] = s->args[1].shape.dims[s->time_axis] = (tac_dim)frames;
    if (tac_execute(s->ctx, s->args, s->count) != TAC_OK)
        abort();
}

const tac_context *tactus_amp_context(const void *user)
{
    return ((const session *)user)->ctx;
}

const amp_engine bench_amp_engine = {"tactus", open_session, play, close_session};
