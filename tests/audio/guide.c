/* A host for the code of docs/plugins.md, which reports the latency on standard error.
 *
 *     audio_guide MODEL RATE < in.f32 > out.f32 */
#include <guide_code.h>
#include <math.h>
#include <stdlib.h>

enum { BLOCK = 77 };

int main(int argc, char **argv)
{
    tac_processor *processor = argc == 3 ? activate(strtod(argv[2], NULL), BLOCK) : NULL;
    if (!processor)
        return 2;
    open_model(processor, argv[1]);
    fprintf(stderr, "latency %d\n", (int)tac_processor_latency(processor));
    float samples[BLOCK];
    for (size_t frames = BLOCK; frames == BLOCK;) {
        frames = fread(samples, sizeof *samples, BLOCK, stdin);
        callback(processor, samples, samples, frames, NAN); /* Which sets no knob. */
        fwrite(samples, sizeof *samples, frames, stdout);
    }
    idle(processor);
    tac_processor_free(processor);
    return 0;
}
