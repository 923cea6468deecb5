/* tactus as an amp engine, which is linked in as `bench_amp_engine`. */
#ifndef BENCH_PEERS_TACTUS_AMP_H
#define BENCH_PEERS_TACTUS_AMP_H

#include "amp_engine.h"

#include <tactus/tactus.h>

const tac_context *tactus_amp_context(const void *user);

#endif
