/* Flush-to-zero, so that a decaying signal costs no more than a loud one, and rounding to nearest.
 */
#ifndef TAC_RT_FLOAT_MODE_H
#define TAC_RT_FLOAT_MODE_H

#include <stdint.h>

#if defined(__SSE__)
enum { TAC_STICKY_FLAGS = 0x3f };

static inline uint64_t tac_read_float_mode(void)
{
    return __builtin_ia32_stmxcsr();
}

static inline void tac_write_float_mode(uint64_t mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}

static inline uint64_t tac_our_float_mode(uint64_t theirs)
{
    return (theirs & TAC_STICKY_FLAGS) | 0x9fc0; /* FTZ, DAZ and no traps. */
}

#elif defined(__aarch64__)
/* The high half holds the sticky flags, since each flush to zero raises the underflow flag. */
static inline uint64_t tac_read_float_mode(void)
{
    uint64_t control, flags;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("mrs %0, fpsr" : "=r"(flags));
    return flags << 32 | control;
}

static inline void tac_write_float_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode & UINT32_MAX) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"(mode >> 32) : "memory");
}

static inline uint64_t tac_our_float_mode(uint64_t theirs)
{
    return theirs >> 32 << 32 | 1 << 24; /* FZ, and no traps. */
}

#else /* The mode is left as it is. */
static inline uint64_t tac_read_float_mode(void)
{
    return 0;
}

static inline void tac_write_float_mode(uint64_t mode)
{
    (void)mode;
}

static inline uint64_t tac_our_float_mode(uint64_t theirs)
{
    return theirs;
}
#endif

/* Returns the caller's mode. Writing one is slow, and audio hosts have usually set ours already. */
static inline uint64_t tac_enter_float_mode(void)
{
    uint64_t theirs = tac_read_float_mode();
    if (tac_our_float_mode(theirs) != theirs)
        tac_write_float_mode(tac_our_float_mode(theirs));
    return theirs;
}

static inline void tac_leave_float_mode(uint64_t theirs)
{
    if (tac_our_float_mode(theirs) != theirs)
        tac_write_float_mode(theirs);
}

#endif
