/* What every benchmark shares. A program reports rows of named tables; bench/run gathers them into
 * docs/performance.md, each between its markers <!-- bench:TABLE --> and <!-- /bench -->.
 *
 *     bench_NAME [--json] [--busy] [--seconds S] [--data DIR] [--zoo DIR] [WORD]...
 *
 * runs the rows whose "table/name" holds one of the words, or all of them. */
#ifndef BENCH_SUPPORT_HARNESS_H
#define BENCH_SUPPORT_HARNESS_H

#include "app/messages.h"
#include "app/shapes.h"
#include "app/system/system.h"

#include <tactus/tactus.h>

typedef struct bench {
    const char **words;
    const char *data; /* The folder of outside test data. */
    const char *zoo;  /* The folder that zoo/export.py filled, or NULL. */
    double seconds;   /* For each side of a row. */
    int json;
    int busy;   /* Others use the machine, so the clock is this process's CPU time. */
    int status; /* For main to return: 1 once an output was wrong. */
    const char *isa;
} bench;

bench bench_start(int argc, char **argv);
bool bench_wanted(const bench *b, const char *table, const char *name);
/* Visits each folder in DATA/`kind`, or says that there is none. */
void bench_each_folder(bench *b, const char *kind,
                       void (*visit)(bench *b, const char *name, const char *folder));

/* One way to do a job. */
typedef struct bench_side {
    const char *name;
    void (*run)(void *user);
    void *user;
    const double *clock_ns; /* If not NULL, the side times itself, and adds to this. */
    bool wrong;             /* Its output failed the check, so its time does not count. */
    /* Of a call. Calls under 2 us are timed in batches of that length. */
    double best_ns, median_ns, p999_ns;
} bench_side;

/* Times the sides in turns of a few milliseconds, so that all meet the same machine. */
void bench_time(const bench *b, bench_side *sides, size_t count);

/* Times the sides and reports a row with each one's ratio to the first, which is tactus. Given
 * multiply-adds, the row also has the share of the FMA peak, which is timed along with them. */
void bench_compare(bench *b, const char *table, const char *name, bench_side *sides, size_t count,
                   double multiply_adds);

/* A side that does nothing but `*multiply_adds` fused multiply-adds, with the vectors of `isa`. */
bench_side bench_peak(const char *isa, double *multiply_adds);

/* For a table of another kind. */
typedef struct bench_row {
    const char *table, *name;
    struct {
        char heading[48], text[48];
    } cells[16];
    size_t count;
    const char *rival; /* If not NULL, the chart shows tactus as `speedup` times as fast as it. */
    double speedup;
} bench_row;

void bench_cell(bench_row *row, const char *heading, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void bench_time_cell(bench_row *row, const char *heading, double ns);
void bench_report(const bench *b, const bench_row *row);

/* A context and its arguments, as the `user` of bench_execute. */
typedef struct bench_call {
    tac_context *ctx;
    tac_tensor *args;
    size_t count;
} bench_call;

void bench_execute(void *call);
/* Compiles with real-time defaults, and frees the graph. */
tac_context *bench_compile(tac_graph *g);
double bench_multiply_adds(const tac_context *ctx);

/* The RMS of the difference, as a share of the RMS of `want`. */
double bench_error(const float *got, const float *want, size_t count);

/* Numbers from -1 to 1, to be given to free. */
float *bench_random(size_t count, unsigned short seed);

#endif
