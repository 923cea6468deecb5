#include "loader.h"

#include <tactus/io.h>

static bool play(loader *self, const tac_graph *graph, tac_error *error)
{
    /* The ports run from 0 to 1, whatever the model. */
    const tac_play_options *how = TAC_OPTIONS(tac_play_options, .knobs_by_position = true);
    return tac_processor_play(self->processor, graph, how, error) == TAC_OK;
}

static bool play_nothing(loader *self, tac_error *error)
{
    tac_graph *wire = tac_graph_new();
    tac_output("out", tac_input(wire, "in", TAC_F32, TAC_SHAPE(TAC_ANY)));
    bool plays = play(self, wire, error);
    tac_graph_free(wire);
    if (plays)
        self->slimmable = false;
    return plays;
}

static bool play_choice(loader *self, const choice *wanted, tac_error *error)
{
    if (!wanted->path[0])
        return play_nothing(self, error);
    tac_model *model =
        tac_load(wanted->path, TAC_OPTIONS(tac_load_options, .slimming = 1 - wanted->size), error);
    bool plays = model && play(self, tac_model_graph(model), error);
    if (plays) {
        tac_model_info info = TAC_INIT(tac_model_info);
        tac_model_query(model, &info);
        self->slimmable = info.slimmable;
    }
    tac_model_free(model);
    return plays;
}

bool loader_open(loader *self, const choice *wanted, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool is_current = wanted->restores == self->chosen.restores;
    bool plays = is_current && play_choice(self, wanted, error);
    if (plays)
        self->chosen = *wanted;
    pthread_mutex_unlock(&self->lock);
    return plays || !is_current;
}

bool loader_resize(loader *self, float size, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool changes = self->slimmable && size != self->chosen.size;
    self->chosen.size = size;
    bool plays = !changes || play_choice(self, &self->chosen, error);
    pthread_mutex_unlock(&self->lock);
    return plays;
}

bool loader_restore(loader *self, const choice *wanted, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    self->chosen = *wanted;
    bool plays = play_choice(self, wanted, error);
    if (!plays)
        play_nothing(self, NULL);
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
    choice chosen = self->chosen;
    pthread_mutex_unlock(&self->lock);
    return chosen;
}
