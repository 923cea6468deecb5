/* Each check must catch a deliberate violation of its own kind. */
#include "realtime/watch.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

enum { LENGTH = 5 };

static tac_context *compile_negation(const subject *s, tac_compile_options options,
                                     tac_error *error)
{
    (void)s;
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_neg(tac_input(g, "x", TAC_F32, TAC_SHAPE(LENGTH))));
    tac_context *ctx = tac_compile(g, &options, error);
    tac_graph_free(g);
    return ctx;
}

static observation watch_violation(void (*violate)(const scene *at))
{
    return watch(&(subject){.compile = compile_negation, .violate = violate});
}

static void do_nothing(const scene *at)
{
    (void)at;
}

static void passes_a_callback_that_keeps_the_contract(void **state)
{
    (void)state;
    observation seen = watch_violation(do_nothing);
    assert_int_equal(seen.verdict, KEPT_THE_CONTRACT);
    assert_true(seen.calls > 0);
}

static void allocate(const scene *at)
{
    at->allocator.release(at->allocator.user, at->allocator.allocate(at->allocator.user, 1));
}

static void catches_an_allocation(void **state)
{
    (void)state;
    verdict v = watch_violation(allocate).verdict;
#ifdef HAS_RTSAN
    assert_int_equal(v, STOPPED_BY_SANITIZER);
#else
    /* A thread's first malloc maps memory. */
    assert_true(v == ALLOCATED || (IS_NATIVE && v == MADE_A_SYSTEM_CALL));
#endif
}

static void release_nothing(const scene *at)
{
    at->allocator.release(at->allocator.user, NULL);
}

static void counts_calls_to_the_allocator(void **state)
{
    (void)state;
    assert_int_equal(watch_violation(release_nothing).verdict, ALLOCATED);
}

static void call_the_system(const scene *at)
{
    (void)at;
    (void)remove("");
}

static void catches_a_system_call(void **state)
{
    (void)state;
    if (!IS_NATIVE)
        skip();
    assert_int_equal(watch_violation(call_the_system).verdict, MADE_A_SYSTEM_CALL);
}

static void touch_a_fresh_page(const scene *at)
{
    *at->fresh_page = 1;
}

static void catches_one_page_fault(void **state)
{
    (void)state;
    if (!IS_NATIVE)
        skip();
    observation seen = watch_violation(touch_a_fresh_page);
    assert_int_equal(seen.verdict, FAULTED_A_PAGE_IN);
    assert_int_equal(seen.faults, 1);
}

static void read_past_the_end(const scene *at)
{
    (void)((volatile char *)at->args[1].data)[LENGTH * sizeof(float)];
}

static void write_before_the_beginning(const scene *at)
{
    ((volatile char *)at->args[0].data)[-1] = 0;
}

static void write_to_an_input(const scene *at)
{
    *(volatile char *)at->args[1].data = 0;
}

static void catches_one_stray_byte(void **state)
{
    (void)state;
    assert_int_equal(watch_violation(read_past_the_end).verdict, TOUCHED_A_GUARD_PAGE);
    assert_int_equal(watch_violation(write_before_the_beginning).verdict, TOUCHED_A_GUARD_PAGE);
    assert_int_equal(watch_violation(write_to_an_input).verdict, TOUCHED_A_GUARD_PAGE);
}

static void use_33_kib_of_stack(const scene *at)
{
    (void)at;
    volatile char frame[33 << 10];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 0;
}

static void catches_a_deep_stack(void **state)
{
    (void)state;
    if (!SEES_THE_STACK)
        skip();
    assert_int_equal(watch_violation(use_33_kib_of_stack).verdict, USED_TOO_MUCH_STACK);
}

static void flush_to_zero(const scene *at)
{
    (void)at;
#if defined(__x86_64__)
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#endif
}

static void catches_a_changed_float_mode(void **state)
{
    (void)state;
    assert_int_equal(watch_violation(flush_to_zero).verdict, CHANGED_THE_FLOAT_MODE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_a_callback_that_keeps_the_contract),
        cmocka_unit_test(catches_an_allocation),
        cmocka_unit_test(counts_calls_to_the_allocator),
        cmocka_unit_test(catches_a_system_call),
        cmocka_unit_test(catches_one_page_fault),
        cmocka_unit_test(catches_one_stray_byte),
        cmocka_unit_test(catches_a_deep_stack),
        cmocka_unit_test(catches_a_changed_float_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
