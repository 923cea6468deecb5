/* Stockham's ordering: each stage goes from one table to the other, and needs no bit reversal. */
#include "kernels/dft/vector/fft.h"

TAC_INLINE cvec add(cvec a, cvec b)
{
    return (cvec){a.re + b.re, a.im + b.im};
}

TAC_INLINE cvec subtract(cvec a, cvec b)
{
    return (cvec){a.re - b.re, a.im - b.im};
}

TAC_INLINE cvec times_i(cvec a)
{
    return (cvec){-a.im, a.re};
}

TAC_INLINE cvec add_scaled(cvec sum, cvec a, float scale)
{
    return (cvec){vec_fma(a.re, vec_splat(scale), sum.re), vec_fma(a.im, vec_splat(scale), sum.im)};
}

/* Points j and radix - j meet conjugate roots, so they are taken as a sum and a difference. */
TAC_INLINE void odd_butterfly(const tac_fft_pass *pass, int radix, const cvec *x, cvec *y)
{
    int64_t apart = pass->length / radix;
    cvec sums[TAC_FFT_MAX_RADIX / 2], differences[TAC_FFT_MAX_RADIX / 2];
    y[0] = x[0];
    TAC_UNROLLED(j, radix / 2) {
        sums[j] = add(x[j + 1], x[radix - 1 - j]);
        differences[j] = subtract(x[j + 1], x[radix - 1 - j]);
        y[0] = add(y[0], sums[j]);
    }
    TAC_UNROLLED(k, radix / 2) {
        cvec even = x[0], odd = {vec_zero(), vec_zero()};
        TAC_UNROLLED(j, radix / 2) {
            int64_t root = (j + 1) * (k + 1) % radix * apart;
            even = add_scaled(even, sums[j], pass->roots.re[root]);
            odd = add_scaled(odd, differences[j], pass->roots.im[root]);
        }
        y[k + 1] = add(even, times_i(odd));
        y[radix - 1 - k] = subtract(even, times_i(odd));
    }
}

TAC_INLINE void butterfly(const tac_fft_pass *pass, int radix, const cvec *x, cvec *y)
{
    if (radix == 2) {
        y[0] = add(x[0], x[1]);
        y[1] = subtract(x[0], x[1]);
    } else if (radix == 4) {
        cvec even = add(x[0], x[2]), odd = add(x[1], x[3]);
        cvec across = subtract(x[0], x[2]), turned = times_i(subtract(x[1], x[3]));
        y[0] = add(even, odd);
        y[1] = subtract(across, turned);
        y[2] = subtract(even, odd);
        y[3] = add(across, turned);
    } else {
        odd_butterfly(pass, radix, x, y);
    }
}

/* `done` is the product of the radices so far, and a row is `width` vectors. */
TAC_INLINE void run_stage(const tac_fft_pass *pass, int radix, int64_t done, int64_t width,
                          const cvec *restrict from, cvec *restrict to)
{
    int64_t groups = pass->length / (done * radix), run = done * width;
    for (int64_t group = 0; group < groups; group++) {
        for (int64_t i = 0; i < run; i++) {
            cvec x[TAC_FFT_MAX_RADIX], y[TAC_FFT_MAX_RADIX];
            TAC_UNROLLED(j, radix)
                x[j] = from[(group + j * groups) * run + i];
            butterfly(pass, radix, x, y);
            TAC_UNROLLED(k, radix) {
                int64_t root = k * group * done;
                cvec turn = {vec_splat(pass->roots.re[root]), vec_splat(pass->roots.im[root])};
                to[(group * radix + k) * run + i] =
                    k == 0 || group == 0 ? y[k] : cvec_mul(y[k], turn);
            }
        }
    }
}

/* Exchanges the tables as it goes, so that `*table` holds the result. */
static void run_pass(const tac_fft_pass *pass, int64_t width, cvec **table, cvec **spare)
{
    int64_t done = 1;
    for (const uint8_t *radix = pass->radices; *radix; done *= *radix++) {
        cvec *from = *table, *to = *spare;
        // clang-format off
        switch (*radix) {
        case 2:  run_stage(pass, 2, done, width, from, to); break;
        case 3:  run_stage(pass, 3, done, width, from, to); break;
        case 4:  run_stage(pass, 4, done, width, from, to); break;
        case 5:  run_stage(pass, 5, done, width, from, to); break;
        case 7:  run_stage(pass, 7, done, width, from, to); break;
        case 11: run_stage(pass, 11, done, width, from, to); break;
        default: run_stage(pass, 13, done, width, from, to); break;
        }
        // clang-format on
        *table = to;
        *spare = from;
    }
}

static void turn_and_transpose(const tac_fft *fft, const cvec *from, cvec *to, int64_t width)
{
    for (int64_t block = 0; block < width; block++) {
        vec re[VEC_LANES], im[VEC_LANES];
        TAC_UNROLLED(i, VEC_LANES) {
            int64_t row = tac_min64(block * VEC_LANES + i, fft->rows.length - 1);
            cvec turned = cvec_mul(from[row], cvec_load(fft->twiddles, row * VEC_LANES));
            re[i] = turned.re;
            im[i] = turned.im;
        }
        vec_transpose(re);
        vec_transpose(im);
        TAC_UNROLLED(i, VEC_LANES)
            to[i * width + block] = (cvec){re[i], im[i]};
    }
}

void TAC_ISA(tac_run_fft)(const tac_fft *fft, tac_split_complex signal, cvec *table, cvec *spare)
    TAC_RT
{
    int64_t rows = fft->rows.length, columns = fft->columns.length;
    int64_t width = tac_ceil_div(rows, VEC_LANES);
    for (int64_t row = 0; row < rows; row++)
        table[row] = cvec_load(signal, row * columns);
    run_pass(&fft->rows, 1, &table, &spare);
    turn_and_transpose(fft, table, spare, width);
    run_pass(&fft->columns, width, &spare, &table);
    /* What spills past the end of one stretch is overwritten by the next. */
    for (int64_t column = 0; column < columns; column++)
        for (int64_t block = 0; block < width; block++)
            cvec_store(signal, column * rows + block * VEC_LANES, spare[column * width + block]);
}
