/* The amp captures of the outside data, streamed in blocks of steady, odd and changing sizes:
 * alone, and against any other engines. */
#include "peers/tactus_amp.h"
#include "support/blocks.h"
#include "support/harness.h"

#include <dlfcn.h>
#include <glob.h>
#include <math.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { MOST_KNOBS = 8, MOST_PEERS = 32 };

/* The errors that pass. Other engines trade much of their accuracy for speed. */
static const double our_limit_db = -80, peer_limit_db = -20;

typedef struct sound {
    float *samples;
    size_t frames;
} sound;

typedef struct amp {
    const char *name;
    amp_job job;
    sound input, expected;
} amp;

/* Plays the input round and round. */
typedef struct player {
    const amp_engine *engine;
    void *session;
    bench_schedule schedule;
    const sound *input;
    float *output;
    size_t round, position;
    double error_db;
} player;

/* Captures of one kind against the peers, with the sums for their geometric means. */
typedef struct contest {
    const char *table;
    double log_speedups[BENCH_PATTERN_COUNT];
    size_t rows;
} contest;

typedef struct amp_bench {
    bench b; /* First, so that bench_each_folder's visitor can find the rest. */
    const char *table;
    void (*measure)(struct amp_bench *all, const amp *a);
    const amp_engine *peers[MOST_PEERS];
    size_t peer_count;
    contest convolutions, cells;
} amp_bench;

static sound read_sound(const char *folder, const char *name)
{
    char *path = app_format("%s/%s", folder, name);
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    if (!file || info.channels != 1)
        app_fail("%s is not a mono sound file", path);
    sound s = {app_allocate((size_t)info.frames, sizeof(float)), 0};
    s.frames = (size_t)sf_readf_float(file, s.samples, info.frames);
    sf_close(file);
    free(path);
    return s;
}

static void read_knobs(const char *folder, float *knobs)
{
    char *path = app_format("%s/knobs.txt", folder), text[256] = "", *at = text;
    FILE *file = fopen(path, "r");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    for (int i = 0; i < MOST_KNOBS; i++)
        knobs[i] = strtof(at, &at);
    free(path);
}

static void play_round(void *user)
{
    player *p = user;
    const bench_schedule *s = &p->schedule;
    if (p->position + s->frames_a_round > p->input->frames)
        p->position = 0;
    const unsigned short *sizes = s->sizes + p->round * s->blocks_a_round;
    for (size_t i = 0; i < s->blocks_a_round; p->position += sizes[i++])
        p->engine->play(p->session, p->input->samples + p->position, p->output + p->position,
                        sizes[i]);
    p->round = p->round + 1 < s->rounds ? p->round + 1 : 0;
}

/* Plays the input once, to measure the error. False if the engine lacks the model. */
static bool start_player(player *p, const amp_engine *engine, const amp *a,
                         const bench_pattern *pattern)
{
    amp_job job = a->job;
    job.longest_block = pattern->greatest;
    *p = (player){.engine = engine, .session = engine->open(&job), .input = &a->input};
    if (!p->session && engine == &bench_amp_engine)
        app_fail("cannot play %s", job.path);
    if (!p->session)
        return false;
    p->schedule = bench_schedule_of(pattern);
    p->output = app_allocate(a->input.frames, sizeof(float));
    while (p->position + p->schedule.frames_a_round <= a->expected.frames)
        play_round(p);
    p->error_db = 20 * log10(bench_error(p->output, a->expected.samples, p->position));
    return true;
}

static void stop_player(player *p)
{
    p->engine->close(p->session);
    free(p->schedule.sizes);
    free(p->output);
}

static double ns_a_sample(const bench_side *side)
{
    return side->median_ns / (double)((const player *)side->user)->schedule.frames_a_round;
}

static void compare_patterns(amp_bench *all, const amp *a)
{
    player players[BENCH_PATTERN_COUNT];
    bench_side sides[BENCH_PATTERN_COUNT + 1], *peak = &sides[BENCH_PATTERN_COUNT];
    double peak_work, worst_db = -INFINITY;
    for (int i = 0; i < BENCH_PATTERN_COUNT; i++) {
        start_player(&players[i], &bench_amp_engine, a, &bench_patterns[i]);
        worst_db = fmax(worst_db, players[i].error_db);
        sides[i] = (bench_side){.run = play_round, .user = &players[i]};
    }
    *peak = bench_peak(all->b.isa, &peak_work);
    bench_time(&all->b, sides, BENCH_PATTERN_COUNT + 1);

    double work = bench_multiply_adds(tactus_amp_context(players->session));
    bench_row row = {.table = "amps", .name = a->name};
    bench_cell(&row, "multiply-adds a sample", "%.0f", work / 64);
    for (int i = 0; i < BENCH_PATTERN_COUNT; i++)
        bench_cell(&row, bench_patterns[i].name, "%.0f", ns_a_sample(&sides[i]));
    bench_cell(&row, "64, 99.9%", "%.0f", sides->p999_ns / 64);
    bench_cell(&row, "share of FMA peak at 64", "%.0f%%",
               100 * work / sides->median_ns / (peak_work / peak->median_ns));
    bench_cell(&row, "error", "%.0f dB", worst_db);
    bench_report(&all->b, &row);
    all->b.status |= worst_db > our_limit_db;

    for (int i = 0; i < BENCH_PATTERN_COUNT; i++)
        stop_player(&players[i]);
}

/* Adds a cell for tactus against the fastest peer, and returns their ratio, or 0 with no peer. */
static double race(amp_bench *all, const amp *a, const bench_pattern *pattern, bench_row *row,
                   double *peer_db)
{
    player players[1 + MOST_PEERS];
    bench_side sides[1 + MOST_PEERS];
    size_t count = 0;
    for (size_t i = 0; i <= all->peer_count; i++) {
        player *p = &players[count];
        if (!start_player(p, i ? all->peers[i - 1] : &bench_amp_engine, a, pattern))
            continue;
        if (p->error_db > (i ? peer_limit_db : our_limit_db)) {
            app_note("%s is off by %.0f dB on %s", p->engine->name, p->error_db, a->name);
            all->b.status = 1;
        }
        sides[count++] = (bench_side){.run = play_round, .user = p};
    }

    double speedup = 0;
    if (count > 1) {
        bench_time(&all->b, sides, count);
        size_t best = 1;
        for (size_t i = 2; i < count; i++)
            best = sides[i].median_ns < sides[best].median_ns ? i : best;
        speedup = sides[best].median_ns / sides->median_ns;
        *peer_db = fmax(*peer_db, players[best].error_db);
        bench_cell(row, pattern->name, "%.0f / %.0f %s = %.2fx", ns_a_sample(sides),
                   ns_a_sample(&sides[best]), players[best].engine->name, speedup);
    }
    for (size_t i = 0; i < count; i++)
        stop_player(&players[i]);
    return speedup;
}

static bool has_cell(const char *path)
{
    tac_model *model = tac_load(path, NULL, NULL);
    tac_node_info node = TAC_INIT(tac_node_info);
    bool found = false;
    for (uint32_t id = 1; !found && tac_graph_node(tac_model_graph(model), id, &node); id++)
        found = strcmp(node.op, "recurrent") == 0;
    tac_model_free(model);
    return found;
}

static void compare_engines(amp_bench *all, const amp *a)
{
    contest *c = has_cell(a->job.path) ? &all->cells : &all->convolutions;
    bench_row row = {.table = c->table, .name = a->name};
    double speedups[BENCH_PATTERN_COUNT], peer_db = -INFINITY;
    for (int i = 0; i < BENCH_PATTERN_COUNT; i++)
        if ((speedups[i] = race(all, a, &bench_patterns[i], &row, &peer_db)) == 0)
            return;
    bench_cell(&row, "their error", "%.0f dB", peer_db);
    bench_report(&all->b, &row);
    for (int i = 0; i < BENCH_PATTERN_COUNT; i++)
        c->log_speedups[i] += log(speedups[i]);
    c->rows++;
}

static void report_means(const bench *b, const contest *c)
{
    if (c->rows == 0)
        return;
    bench_row row = {.table = c->table, .name = "geometric mean"};
    for (int i = 0; i < BENCH_PATTERN_COUNT; i++)
        bench_cell(&row, bench_patterns[i].name, "%.2fx",
                   exp(c->log_speedups[i] / (double)c->rows));
    bench_report(b, &row);
}

/* expected.wav is the output at full size, and expected-size<s>.wav that at size s. */
static void measure_size(amp_bench *all, amp a, const char *folder, const char *expected)
{
    const char *size = strstr(expected, "-size");
    a.job.size = size ? strtof(size + strlen("-size"), NULL) : 1;
    char *title = size ? app_format("%s, size %g", a.name, a.job.size) : app_format("%s", a.name);
    if (bench_wanted(&all->b, all->table, title)) {
        a.name = title;
        a.expected = read_sound(folder, expected);
        all->measure(all, &a);
        free(a.expected.samples);
    }
    free(title);
}

static void measure_folder(bench *b, const char *name, const char *folder)
{
    char *pattern = app_format("%s/{*.nam,*.json,expected*.wav}", folder);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        app_fail("%s holds no capture", folder);

    float knobs[MOST_KNOBS];
    read_knobs(folder, knobs);
    amp a = {.name = name,
             .job = {.path = found.gl_pathv[0], .knobs = knobs},
             .input = read_sound(folder, "../input.wav")};
    for (size_t i = 1; i < found.gl_pathc; i++)
        measure_size((amp_bench *)b, a, folder, strrchr(found.gl_pathv[i], '/') + 1);

    free(a.input.samples);
    globfree(&found);
    free(pattern);
}

static void load_peers(amp_bench *all, const char *pattern)
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0 || found.gl_pathc > MOST_PEERS)
        app_fail("%s must match from 1 to %d engines", pattern, MOST_PEERS);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        void *library = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
        all->peers[i] = library ? dlsym(library, "bench_amp_engine") : NULL;
        if (!all->peers[i])
            app_fail("%s", dlerror());
    }
    all->peer_count = found.gl_pathc;
    globfree(&found);
}

int main(int argc, char **argv)
{
    amp_bench all = {.b = bench_start(argc, argv),
                     .table = "amps",
                     .measure = compare_patterns,
                     .convolutions.table = "convolution-engines",
                     .cells.table = "cell-engines"};
    bench_each_folder(&all.b, "amps", measure_folder);

    /* Last, since an engine may leave flush-to-zero on. */
    const char *peers = getenv("TACTUS_AMP_ENGINES");
    if (peers) {
        load_peers(&all, peers);
        all.table = "engines";
        all.measure = compare_engines;
        bench_each_folder(&all.b, "amps", measure_folder);
        report_means(&all.b, &all.convolutions);
        report_means(&all.b, &all.cells);
    }
    return all.b.status;
}
