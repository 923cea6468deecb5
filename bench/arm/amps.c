/* amps CAPTURE SIZE plays 512 frames in blocks of 64, 16 and 1, each between marks for counter.c.
 */
#include "../peers/amp_engine.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { FRAMES = 512, LONGEST_BLOCK = 64 };

static float input[FRAMES], output[FRAMES];

static void play(void *session, size_t frames, size_t block)
{
    for (size_t at = 0; at < frames; at += block)
        bench_amp_engine.play(session, input + at, output + at, block);
}

int main(int argc, char **argv)
{
    static const float knobs[8] = {0.75F};
    static const size_t blocks[] = {LONGEST_BLOCK, 16, 1};
    if (argc != 3)
        return 2;
    void *session =
        bench_amp_engine.open(&(amp_job){argv[1], strtof(argv[2], NULL), knobs, LONGEST_BLOCK});
    if (!session)
        return 1;

    for (int i = 0; i < FRAMES; i++)
        input[i] = 0.3F * sinf(0.03F * (float)i);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        play(session, 4 * blocks[i], blocks[i]);
        getppid();
        play(session, FRAMES, blocks[i]);
        getppid();
    }
    bench_amp_engine.close(session);
    return 0;
}
