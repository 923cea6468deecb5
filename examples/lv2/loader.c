#include "loader.h"

#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <tactus/io.h>

enum { MOST_IR_SAMPLES = 1 << 25 };

static bool refuse_ir(const char *path, const char *cause, tac_error *error)
{
    error->status = TAC_ERR_FORMAT;
    snprintf(error->message, sizeof error->message, "cannot read %.800s: %s", path, cause);
    return false;
}

/* Give its samples to free, whether this fails or not. */
static bool read_ir(tac_impulse_response *ir, const char *path, tac_error *error)
{
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    if (!file)
        return refuse_ir(path, sf_strerror(NULL), error);
    bool fits = info.frames <= MOST_IR_SAMPLES / info.channels;
    float *samples =
        fits ? calloc((size_t)info.frames + 1, (size_t)info.channels * sizeof *samples) : NULL;
    *ir = (tac_impulse_response){samples, (size_t)info.frames, (size_t)info.channels,
                                 info.samplerate};
    bool whole = samples && sf_readf_float(file, samples, info.frames) == info.frames;
    sf_close(file);
    return whole || refuse_ir(path, samples ? "it is cut short" : "it is too long", error);
}

/* The processor puts the impulse response after the model, in one graph. */
static bool play(loader *self, const tac_graph *graph, const char *ir_path, tac_error *error)
{
    tac_impulse_response ir = {0};
    const tac_play_options *how =
        TAC_OPTIONS(tac_play_options, .impulse_response = ir_path[0] ? &ir : NULL,
                    .knobs_by_position = true); /* The ports run from 0 to 1, whatever the model. */
    bool plays = (!ir_path[0] || read_ir(&ir, ir_path, error)) &&
                 tac_processor_play(self->processor, graph, how, error) == TAC_OK;
    free((float *)ir.samples);
    return plays;
}

static bool first_knob_has_elements(const tac_processor *processor)
{
    tac_audio_port port = TAC_INIT(tac_audio_port);
    for (size_t i = 0; tac_processor_port(processor, i, &port); i++)
        if (port.role == TAC_AUDIO_KNOB)
            return port.elements > 1;
    return false;
}

/* If it plays, it becomes the one that is chosen. */
static bool play_choice(loader *self, const choice *wanted, unsigned left_out, tac_error *error)
{
    const char *model_path = left_out & 1U << MODEL_FILE ? "" : wanted->paths[MODEL_FILE];
    const char *ir_path = left_out & 1U << IR_FILE ? "" : wanted->paths[IR_FILE];
    tac_model_info info = TAC_INIT(tac_model_info);
    bool plays;
    if (model_path[0]) {
        tac_model *model = tac_load(
            model_path, TAC_OPTIONS(tac_load_options, .slimming = 1 - wanted->size), error);
        plays = model && play(self, tac_model_graph(model), ir_path, error);
        if (plays)
            tac_model_query(model, &info);
        tac_model_free(model);
    } else {
        tac_graph *wire = tac_graph_new();
        tac_output("out", tac_input(wire, "in", TAC_F32, TAC_SHAPE(TAC_ANY)));
        plays = play(self, wire, ir_path, error);
        tac_graph_free(wire);
    }
    if (!plays)
        return false;
    self->chosen = *wanted;
    self->chosen.one_knob = info.knob_count == 0 && first_knob_has_elements(self->processor);
    self->left_out = left_out;
    self->slimmable = info.slimmable;
    return true;
}

bool loader_open(loader *self, file_kind kind, const char *path, float size, uint32_t restores,
                 tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    choice wanted = self->chosen;
    wanted.size = size;
    snprintf(wanted.paths[kind], PATH_BYTES, "%s", path);
    bool plays = restores != wanted.restores ||
                 play_choice(self, &wanted, self->left_out & ~(1U << kind), error);
    pthread_mutex_unlock(&self->lock);
    return plays;
}

bool loader_resize(loader *self, float size, tac_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool changes = self->slimmable && size != self->chosen.size;
    self->chosen.size = size;
    bool plays = !changes || play_choice(self, &self->chosen, self->left_out, error);
    pthread_mutex_unlock(&self->lock);
    return plays;
}

bool loader_restore(loader *self, const choice *wanted, tac_error *error)
{
    static const unsigned fallbacks[] = {1U << IR_FILE, 1U << MODEL_FILE, (1U << FILE_KINDS) - 1};
    pthread_mutex_lock(&self->lock);
    self->chosen = *wanted;
    bool whole = play_choice(self, wanted, 0, error), plays = whole;
    tac_error unread;
    for (size_t i = 0; !plays && i < sizeof fallbacks / sizeof *fallbacks; i++)
        plays = play_choice(self, wanted, fallbacks[i], &unread);
    pthread_mutex_unlock(&self->lock);
    return whole;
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
