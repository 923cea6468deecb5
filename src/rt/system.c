#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include "rt/system.h"

#include "base/error.h"

#include <string.h>
#include <time.h>

/* Steps of this size meet every page, however large. */
enum { SMALLEST_PAGE = 4096 };

/* It reads the gaps between variables too, which sanitizers would report. */
__attribute__((no_sanitize("address", "thread"), unused)) static void touch(uintptr_t start,
                                                                            size_t bytes)
{
    for (uintptr_t at = start; at < start + bytes; at = (at | (SMALLEST_PAGE - 1)) + 1)
        (void)*(const volatile char *)at;
}

#ifdef _WIN32
#include <windows.h>

static void touch_module(HMODULE module)
{
    MEMORY_BASIC_INFORMATION region;
    for (const char *at = (const char *)module;
         VirtualQuery(at, &region, sizeof region) && region.AllocationBase == module;
         at += region.RegionSize)
        if (region.Protect == PAGE_EXECUTE_READ || region.Protect == PAGE_READONLY)
            touch((uintptr_t)at, region.RegionSize);
}

void tac_touch_code(void)
{
    /* Where memcpy and the maths may be. Each is held, since it may be another plug-in's. */
    static const char *const runtimes[] = {"ucrtbase", "ucrtbased", "vcruntime140", "vcruntime140d",
                                           "msvcrt",   "sleef",     "libsleef"};
    HMODULE module;
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        if (GetModuleHandleExA(0, runtimes[i], &module)) {
            touch_module(module);
            FreeLibrary(module);
        }
    }
    MEMORY_BASIC_INFORMATION self;
    if (VirtualQuery((const void *)(uintptr_t)tac_touch_code, &self, sizeof self))
        touch_module(self.AllocationBase);
}

static bool lock(void *memory, size_t bytes)
{
    return VirtualLock(memory, bytes);
}

static bool unlock(void *memory, size_t bytes)
{
    VirtualUnlock(memory, bytes);
    return true;
}

double tac_now_ns(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart * 1e9 / (double)rate.QuadPart;
}

#else
#include <sys/mman.h>
#include <unistd.h>

#ifdef __APPLE__
#include <dlfcn.h>
#include <mach-o/getsect.h>

/* The system's libraries are in the shared cache, so only this image is touched. */
void tac_touch_code(void)
{
    Dl_info self;
    unsigned long bytes = 0;
    if (dladdr((const void *)(uintptr_t)tac_touch_code, &self)) {
        const uint8_t *text = getsegmentdata(self.dli_fbase, "__TEXT", &bytes);
        touch((uintptr_t)text, text ? bytes : 0);
    }
}

#elif defined(__wasm__)
/* A module's code is outside its memory. */
void tac_touch_code(void)
{
}

#else
#include <link.h>

static bool is_reachable(const struct dl_phdr_info *module)
{
    uintptr_t here = (uintptr_t)tac_touch_code - module->dlpi_addr;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD &&
            here - module->dlpi_phdr[i].p_vaddr < module->dlpi_phdr[i].p_memsz)
            return true;
    const char *name = module->dlpi_name ? module->dlpi_name : "";
    return strstr(name, "/libc.") || strstr(name, "/libm.") || strstr(name, "/libsleef.");
}

static int touch_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!is_reachable(module))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R)
            touch(module->dlpi_addr + segment->p_vaddr, segment->p_filesz);
    }
    return 0;
}

void tac_touch_code(void)
{
    dl_iterate_phdr(touch_module, NULL);
}
#endif

static bool lock(void *memory, size_t bytes)
{
    return mlock(memory, bytes) == 0;
}

/* Locks do not nest, so a page at either end, which another context may share, stays locked. */
static bool unlock(void *memory, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skip = -(uintptr_t)memory % page;
    if (bytes >= skip + page)
        munlock((char *)memory + skip, (bytes - skip) / page * page);
    return true;
}

double tac_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
#endif

tac_status tac_lock_pool(const tac_pool *pool, tac_error *error)
{
    if (tac_pool_visit(pool, lock))
        return TAC_OK;
    return tac_error_set(error, TAC_ERR_SYSTEM,
                         "the system refused to lock the context's memory. Raise its limit on "
                         "locked memory, or leave lock_memory off.");
}

void tac_unlock_pool(const tac_pool *pool)
{
    tac_pool_visit(pool, unlock);
}
