#include "realtime/sandbox.h"

#include <stdlib.h>

enum { STACK_BYTES = 1 << 20, DONE = 100 };

typedef struct continuation {
    void (*run)(void *user, unsigned char *stack);
    void *user;
    unsigned char *stack;
} continuation;

#ifdef _WIN32
#include <windows.h>

typedef struct job {
    void (*run)(const subject *s, observation *seen);
    const subject *subject;
    observation seen;
} job;

/* Gives its exit code. */
static DWORD run_thread(LPTHREAD_START_ROUTINE start, void *argument)
{
    DWORD code;
    HANDLE thread = CreateThread(NULL, STACK_BYTES, start, argument, 0, NULL);
    if (!thread || WaitForSingleObject(thread, INFINITE) != WAIT_OBJECT_0 ||
        !GetExitCodeThread(thread, &code))
        abort();
    CloseHandle(thread);
    return code;
}

static LONG WINAPI end_on_violation(EXCEPTION_POINTERS *exception)
{
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_ACCESS_VIOLATION)
        ExitThread(EXCEPTION_ACCESS_VIOLATION);
    return EXCEPTION_CONTINUE_SEARCH;
}

static DWORD WINAPI start_job(void *argument)
{
    job *j = argument;
    j->run(j->subject, &j->seen);
    return 0;
}

observation run_in_sandbox(void (*run)(const subject *s, observation *seen), const subject *s)
{
    job j = {.run = run, .subject = s};
    void *handler = AddVectoredExceptionHandler(true, end_on_violation);
    DWORD code = run_thread(start_job, &j);
    RemoveVectoredExceptionHandler(handler);
    if (code != DONE)
        j.seen.verdict = code == EXCEPTION_ACCESS_VIOLATION ? TOUCHED_A_GUARD_PAGE : FAILED_TO_RUN;
    return j.seen;
}

void leave_sandbox(void)
{
    ExitThread(DONE);
}

/* The system commits the whole of a stack whose size it is given. */
static DWORD WINAPI resume(void *argument)
{
    const continuation *c = argument;
    c->run(c->user, (unsigned char *)__builtin_frame_address(0) - STACK_BYTES / 2);
    return 0;
}

void continue_on_new_thread(void (*run)(void *user, unsigned char *stack), void *user)
{
    ExitThread(run_thread(resume, &(continuation){.run = run, .user = user}));
}

bool forbid_system_calls(void)
{
    return false;
}

size_t page_faults(void)
{
    return 0;
}

#else
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *map(size_t bytes, int sharing)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

observation run_in_sandbox(void (*run)(const subject *s, observation *seen), const subject *s)
{
    observation *shared = map(sizeof *shared, MAP_SHARED);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        /* cmocka and the sanitizers would catch these. */
        signal(SIGSEGV, SIG_DFL);
        signal(SIGSYS, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        run(s, memset(shared, 0, sizeof *shared));
        abort();
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    observation seen = *shared;
    munmap(shared, sizeof *shared);

    if (WIFSIGNALED(status))
        seen.verdict = WTERMSIG(status) == SIGSYS    ? MADE_A_SYSTEM_CALL
                       : WTERMSIG(status) == SIGSEGV ? TOUCHED_A_GUARD_PAGE
                                                     : FAILED_TO_RUN;
    else if (WEXITSTATUS(status) != DONE)
        seen.verdict = STOPPED_BY_SANITIZER;
    return seen;
}

void leave_sandbox(void)
{
    _exit(DONE);
}

static void *resume(void *argument)
{
    const continuation *c = argument;
    c->run(c->user, c->stack);
    return NULL;
}

void continue_on_new_thread(void (*run)(void *user, unsigned char *stack), void *user)
{
    continuation c = {run, user, memset(map(STACK_BYTES, MAP_PRIVATE), 0, STACK_BYTES)};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (IS_NATIVE)
        pthread_attr_setstack(&attributes, c.stack, STACK_BYTES);
    if (pthread_create(&thread, &attributes, resume, &c) == 0)
        pthread_join(thread, NULL);
    abort();
}

bool forbid_system_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    return filter && seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(getrusage), 0) == 0 &&
           seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0) == 0 &&
           seccomp_load(filter) == 0;
}

size_t page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (size_t)(usage.ru_minflt + usage.ru_majflt);
}
#endif
