#include "bitcrusher.h"

static tac_value input(tac_graph *g, const char *name, tac_dim frames, tac_dtype precision)
{
    return tac_cast(tac_input(g, name, TAC_F32, TAC_SHAPE(frames)), precision);
}

tac_graph *bitcrusher_graph(tac_dtype precision)
{
    tac_graph *g = tac_graph_new();
    tac_value source = input(g, "source", TAC_UPTO(BITCRUSHER_MAX_FRAMES), precision);
    tac_value resolution = input(g, "resolution", 1, precision);
    tac_value gain = input(g, "gain", 1, precision);
    tac_value mix = input(g, "mix", 1, precision);

    tac_value hot = tac_tanh(tac_mul(source, gain));
    tac_value wet = tac_div(tac_round(tac_mul(hot, resolution)), resolution);
    tac_value dry = tac_mul(source, tac_sub(tac_scalar(mix, 1), mix));
    tac_output("crushed", tac_cast(tac_add(tac_mul(wet, mix), dry), TAC_F32));
    tac_graph_set_knob(g, (tac_knob){"resolution", .least = 1, .greatest = 32768, .initial = 4});
    return g;
}

tac_context *bitcrusher_new(tac_dtype precision, tac_error *error)
{
    tac_graph *g = bitcrusher_graph(precision);
    tac_context *ctx = tac_compile(g, NULL, error);
    tac_graph_free(g);
    return ctx;
}

tac_status bitcrusher_run(tac_context *ctx, float *out, const float *in, size_t frames, int stride,
                          const bitcrusher_knobs *knobs) TAC_RT
{
    const tac_tensor args[] = {
        tac_tensor_wrap_strided(out, TAC_F32, TAC_SHAPE(frames), TAC_SHAPE(stride)),
        tac_tensor_wrap_strided(in, TAC_F32, TAC_SHAPE(frames), TAC_SHAPE(stride)),
        tac_tensor_wrap(&knobs->resolution, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(&knobs->gain, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(&knobs->mix, TAC_F32, TAC_SHAPE(1)),
    };
    return tac_execute(ctx, args, sizeof args / sizeof *args);
}
