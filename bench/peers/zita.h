/* zita-convolver, with no latency and none of its threads. */
#ifndef BENCH_PEERS_ZITA_H
#define BENCH_PEERS_ZITA_H

#include <tactus/types.h>

TAC_BEGIN_C

enum { ZITA_BLOCK = 64 };

typedef struct zita zita;

/* A convolver without threads has one size of partition. With a `largest` above ZITA_BLOCK, each
 * stretch of the filter gets one of its own, with partitions eight times the last's. */
zita *zita_new(const float *taps, size_t count, size_t largest);
void zita_process(zita *z, float *out, const float *in);
void zita_free(zita *z);

TAC_END_C

#endif
