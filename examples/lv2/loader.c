#include "loader.h"

#include <tactus/io.h>

/* Recurrent captures that ask for no prewarming still take about this long to settle. */
enum { LEAST_PREWARM = 4096 };

static bool play(loader *self, const tac_graph *graph, const tac_model_info *info, tac_error *error)
{
    int64_t prewarm = info->prewarm > LEAST_PREWARM ? info->prewarm : LEAST_PREWARM;
    tac_context *ctx = tac_compile(graph,
                                   TAC_OPTIONS(tac_compile_options, .streaming = true,
                                               .time_axis = info->time_axis, .prewarm = prewarm),
                                   error);
    const tac_play_options *how = TAC_OPTIONS(tac_play_options, .sample_rate = info->sample_rate);
    bool plays = ctx && tac_processor_load(self->processor, ctx, how, error) == TAC_OK;
    tac_context_free(ctx);
    if (plays)
        self->slimmable = info->slimmable;
    return plays;
}

static bool play_nothing(loader *self, tac_error *error)
{
    tac_graph *wire = tac_graph_new();
    tac_output("out", tac_input(wire, "in", TAC_F32, TAC_SHAPE(TAC_ANY)));
    bool plays = play(self, wire, &(tac_model_info)TAC_INIT(tac_model_info), error);
    tac_graph_free(wire);
    return plays;
}

static bool play_file(loader *self, const choice *wanted, tac_error *error)
{
    tac_model *model =
        tac_load(wanted->path, TAC_OPTIONS(tac_load_options, .slimming = 1 - wanted->size), error);
    if (!model)
        return false;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    bool plays = play(self, tac_model_graph(model), &info, error);
    tac_model_free(model);
    return plays;
}

bool loader_open(loader *self, const choice *wanted, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool plays = wanted->path[0] ? play_file(self, wanted, error) : play_nothing(self, error);
    if (plays)
        self->loaded = *wanted;
    pthread_mutex_unlock(&self->lock);
    return plays;
}

bool loader_resize(loader *self, float size, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool changes = self->slimmable && size != self->loaded.size;
    self->loaded.size = size;
    bool plays = !changes || play_file(self, &self->loaded, error);
    pthread_mutex_unlock(&self->lock);
    return plays;
}

void loader_collect(loader *self)
{
    pthread_mutex_lock(&self->lock);
    tac_processor_collect(self->processor);
    pthread_mutex_unlock(&self->lock);
}

choice loader_choice(loader *self)
{
    pthread_mutex_lock(&self->lock);
    choice loaded = self->loaded;
    pthread_mutex_unlock(&self->lock);
    return loaded;
}
