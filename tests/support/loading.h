/* For tests that link libtactus-io. */
#ifndef TESTS_SUPPORT_LOADING_H
#define TESTS_SUPPORT_LOADING_H

#include "support/heap.h"
#include "support/testing.h"

#include <tactus/io.h>

/* Fails each allocation of a load in turn: every one must give that error, and leak nothing. */
static inline void assert_load_survives_failures(const char *path)
{
    for (long allowed = 0;; allowed++) {
        test_heap heap = {.allowed = allowed};
        tac_error error;
        tac_model *model = tac_load(
            path, TAC_OPTIONS(tac_load_options, .allocator = heap_allocator(&heap)), &error);
        bool loaded = model != NULL;
        tac_model_free(model);
        assert_int_equal(heap.live, 0);
        if (loaded) {
            assert_true(allowed > 0);
            return;
        }
        if (error.status != TAC_ERR_MEMORY)
            fail_msg("after %ld allocations: %s", allowed, error.message);
    }
}

#endif
