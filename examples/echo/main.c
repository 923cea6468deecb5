/* Plays a sound file through the echo, as a host would, and prints the meter ten times a second. */
#include "app/messages.h"
#include "app/output.h"
#include "app/sound.h"
#include "echo.h"

#include <math.h>

enum { BLOCK = 100 };

static void play(tac_processor *echo, app_sound *in, app_sound_writer *out)
{
    const echo_knobs knobs = {.seconds = {0.25F, 0.375F}, .feedback = 0.5F, .cutoff = 2000};
    float frames[BLOCK][2], left[BLOCK], right[BLOCK], peaks[2];
    int64_t shown = 0;
    for (size_t count; (count = app_sound_read(in, *frames, BLOCK)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            left[i] = frames[i][0];
            right[i] = frames[i][1];
        }
        echo_run(echo, (float *[]){left, right}, (const float *[]){left, right}, count, &knobs);
        for (size_t i = 0; i < count; i++) {
            frames[i][0] = left[i];
            frames[i][1] = right[i];
        }
        app_sound_write(out, *frames, count);

        if (in->done - shown >= in->info.samplerate / 10 && echo_meter(echo, peaks)) {
            fprintf(stderr, "%6.1f dB %6.1f dB\n", 20 * log10((double)peaks[0]),
                    20 * log10((double)peaks[1]));
            shown = in->done;
        }
    }
}

int main(int argc, char **argv)
{
    app_watch_signals();
    if (argc != 3) {
        fputs("Usage: stereo_echo IN OUT\n", stderr);
        return 2;
    }
    app_protect_input(argv[2], argv[1]);
    app_sound in = app_sound_open(argv[1]);
    if (in.info.channels != 2)
        app_fail("%s has %d channels, but the echo takes two", in.path, in.info.channels);
    tac_error error;
    tac_processor *echo = echo_new(in.info.samplerate, &error);
    if (!echo)
        app_fail("%s", error.message);

    app_sound_writer *out = app_sound_create(argv[2], &in, NULL);
    play(echo, &in, out);
    app_sound_finish(out);
    app_sound_close(&in);
    app_commit_outputs();
    tac_processor_free(echo);
    return 0;
}
