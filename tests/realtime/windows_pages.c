/* Wine counts no page faults, but it tells which pages are resident. After a compile, all the code
 * and constants that a call can reach must be: this program's, and the C runtime's. */
#include "support/testing.h"

#include <windows.h>

#include <psapi.h>

enum { PAGE = 4096 };

static size_t count_absent_pages(HMODULE module)
{
    size_t absent = 0;
    MEMORY_BASIC_INFORMATION region;
    for (char *at = (char *)module;
         VirtualQuery(at, &region, sizeof region) && region.AllocationBase == module; at += PAGE) {
        PSAPI_WORKING_SET_EX_INFORMATION page = {.VirtualAddress = at};
        assert_true(K32QueryWorkingSetEx(GetCurrentProcess(), &page, sizeof page));
        if (region.Protect == PAGE_EXECUTE_READ || region.Protect == PAGE_READONLY)
            absent += !page.VirtualAttributes.Valid;
    }
    return absent;
}

static void compiling_touches_every_page(void **state)
{
    (void)state;
    HMODULE runtime = GetModuleHandleW(L"ucrtbase.dll");
    HMODULE modules[] = {GetModuleHandleW(NULL),
                         runtime ? runtime : GetModuleHandleW(L"msvcrt.dll")};
    for (size_t i = 0; i < 2; i++)
        assert_true(count_absent_pages(modules[i]) > 0);

    tac_graph *g = tac_graph_new();
    tac_output("y", tac_sin(tac_input(g, "x", TAC_F32, TAC_SHAPE(8))));
    tac_context *ctx = tac_compile(g, NULL, NULL);
    assert_non_null(ctx);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(count_absent_pages(modules[i]), 0);
    tac_context_free(ctx);
    tac_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiling_touches_every_page)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
