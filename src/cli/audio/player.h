/* Plays a source through a processor that has its model, block by block, into a sink for each of
 * the model's outputs. They come out aligned with the source. */
#ifndef TAC_CLI_AUDIO_PLAYER_H
#define TAC_CLI_AUDIO_PLAYER_H

#include "cli/audio/effect.h"
#include "cli/audio/sink.h"
#include "cli/audio/source.h"

enum { CLI_RANDOM_BLOCK_BITS = 12 };

typedef struct cli_player {
    tac_processor *processor;
    tac_processor_options host;
    const cli_effect *effect;
    cli_source *source;
    cli_sink *sinks;
    uint64_t random; /* 0 if every block is the largest. */

    /* The rest is its own. */
    size_t chunk;
    float *in, *out, *readings;
    size_t reading_room;
    int64_t *positions; /* By output: a reading's, or the frames of sound so far. */
    bool met_not_finite;
    double busy_seconds, worst_seconds, shown_at;
    size_t blocks, worst_frames;
} cli_player;

/* Finishes the sinks too. */
void cli_play(cli_player *player);
void cli_report_playing(const cli_player *player);

#endif
