/* The calls that take structs, in a form that worklet.js can make. */
#include <linkhash.h>
#include <tactus/audio.h>
#include <tactus/io.h>

/* NULL on failure. */
tac_processor *player_new(double sample_rate, size_t max_block);
/* Returns NULL, or why the capture cannot be played. Whatever was playing then plays on. */
const char *player_open(tac_processor *processor, const void *file, size_t bytes);

tac_processor *player_new(double sample_rate, size_t max_block)
{
    /* json-c's usual hash is seeded from /dev/urandom, for which a worklet has no source. */
    json_global_set_string_hash(JSON_C_STR_HASH_PERLLIKE);
    return tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = sample_rate, .max_block = max_block),
        NULL);
}

const char *player_open(tac_processor *processor, const void *file, size_t bytes)
{
    static tac_error error;
    const tac_play_options *how = TAC_OPTIONS(tac_play_options, .knobs_by_position = true);
    tac_model *model = tac_load_memory(file, bytes, NULL, &error);
    bool plays =
        model && tac_processor_play(processor, tac_model_graph(model), how, &error) == TAC_OK;
    tac_model_free(model);
    return plays ? NULL : error.message;
}
