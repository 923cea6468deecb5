#include "peers/zita.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <list>
#include <zita-convolver.h>

struct zita {
    struct Level {
        Convproc convolver;
        size_t size = 0, filled = 0;
    };
    std::list<Level> levels;
};

/* A larger level is heard a partition late, so it starts that far into the filter. */
zita *zita_new(const float *taps, size_t count, size_t largest)
{
    auto *z = new zita;
    for (size_t size = ZITA_BLOCK, first = 0; first < count; size *= 8) {
        size_t end = size < largest ? std::min(8 * size, count) : count;
        zita::Level &level = z->levels.emplace_back();
        auto part = static_cast<uint32_t>(level.size = size);
        auto length = static_cast<int32_t>(end - first);
        level.convolver.set_options(Convproc::OPT_FFTW_MEASURE | Convproc::OPT_VECTOR_MODE);
        if (level.convolver.configure(1, 1, static_cast<uint32_t>(length), part, part, part, 1) ||
            level.convolver.impdata_create(0, 0, 1, const_cast<float *>(taps + first), 0, length) ||
            level.convolver.start_process(0, 0))
            std::abort();
        first = end;
    }
    return z;
}

void zita_process(zita *z, float *out, const float *in)
{
    std::fill_n(out, ZITA_BLOCK, 0.0F);
    for (zita::Level &level : z->levels) {
        std::copy_n(in, ZITA_BLOCK, level.convolver.inpdata(0) + level.filled);
        if (level.size == ZITA_BLOCK)
            level.convolver.process(true);
        const float *part = level.convolver.outdata(0) + level.filled;
        std::transform(out, out + ZITA_BLOCK, part, out, std::plus<>());
        level.filled = (level.filled + ZITA_BLOCK) % level.size;
        if (level.size > ZITA_BLOCK && level.filled == 0)
            level.convolver.process(true);
    }
}

void zita_free(zita *z)
{
    delete z;
}
