/* Unlocking memory, where pages are of each size that systems have. The linker hands this file the
 * library's calls to the system. */
#include "rt/system.h"
#include "support/testing.h"

#include <unistd.h>

static size_t page;
static uintptr_t unlocked_start, unlocked_end;

long real_sysconf(int name) __asm__("__real_sysconf");
long fake_sysconf(int name) __asm__("__wrap_sysconf");
int fake_munlock(const void *memory, size_t bytes) __asm__("__wrap_munlock");

/* A sanitizer's runtime asks too. */
long fake_sysconf(int name)
{
    return name == _SC_PAGESIZE && page ? (long)page : real_sysconf(name);
}

int fake_munlock(const void *memory, size_t bytes)
{
    unlocked_start = (uintptr_t)memory;
    unlocked_end = unlocked_start + bytes;
    return 0;
}

static uintptr_t block_start, block_end;

static bool note_block(void *memory, size_t bytes)
{
    block_start = (uintptr_t)memory;
    block_end = block_start + bytes;
    return true;
}

/* The system unlocks every page that a range touches, and a neighbour may have locked those at the
 * ends. */
static void just_the_whole_pages_of_a_block_are_unlocked(void **state)
{
    (void)state;
    tac_pool pool = {0};
    assert_non_null(tac_pool_take_untouched(&pool, 300000));
    tac_pool_visit(&pool, note_block);
    for (page = 4096; page <= 65536; page *= 4) {
        tac_unlock_pool(&pool);
        assert_int_equal(unlocked_start, (block_start + page - 1) / page * page);
        assert_int_equal(unlocked_end, block_end / page * page);
    }
    page = 0;
    tac_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(just_the_whole_pages_of_a_block_are_unlocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
