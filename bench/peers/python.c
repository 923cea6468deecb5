#include "peers/python.h"

#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *open_in(const python_peer *peer, const char *name, const char *mode)
{
    char *path = app_format("%s/%s", peer->folder, name);
    FILE *file = fopen(path, mode);
    if (!file)
        app_fail("cannot open %s", path);
    free(path);
    return file;
}

static bool take_turn(python_peer *peer)
{
    double ns = 0;
    send(peer->socket, "r", 1, MSG_NOSIGNAL);
    if (recv(peer->socket, &ns, sizeof ns, MSG_WAITALL) != sizeof ns)
        return false;
    peer->best_ns = fmin(peer->best_ns, ns);
    peer->total_ns += ns;
    return true;
}

python_peer python_start(const char *script, const char *job, const void *input, size_t bytes)
{
    python_peer peer = {app_format("%s/tactus-bench-XXXXXX", P_tmpdir), .best_ns = INFINITY};
    int ends[2];
    if (!mkdtemp(peer.folder) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        app_fail("cannot make a folder and a socket for the peer");
    FILE *file = open_in(&peer, "input", "wb");
    if (fwrite(input, 1, bytes, file) != bytes || fclose(file) != 0)
        app_fail("cannot write to %s", peer.folder);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *const words[] = {"python", (char *)script, (char *)job, peer.folder, NULL};
    if (posix_spawnp(&peer.process, words[0], &actions, NULL, words, environ) != 0)
        app_fail("cannot start python. Use bench/run, which installs it with its packages.");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    peer.socket = ends[0];
    take_turn(&peer);
    return peer;
}

void python_run(void *user)
{
    if (!take_turn(user))
        app_fail("the Python peer failed");
}

float *python_result(const python_peer *peer, size_t count)
{
    float *result = app_allocate(count, sizeof *result);
    FILE *file = open_in(peer, "output", "rb");
    if (fread(result, sizeof *result, count, file) != count) {
        free(result);
        result = NULL;
    }
    fclose(file);
    return result;
}

void python_stop(python_peer *peer)
{
    close(peer->socket);
    waitpid(peer->process, NULL, 0);
    const char *const names[] = {"input", "output", "top.onnx", ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char *path = app_format("%s/%s", peer->folder, names[i]);
        remove(path);
        free(path);
    }
    free(peer->folder);
}

void *python_allocate(size_t bytes)
{
    enum { HUGE_PAGE = 1 << 21 };
    if (bytes < (size_t)2 * HUGE_PAGE)
        return app_allocate(bytes, 1);
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        app_fail("out of memory");
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}
