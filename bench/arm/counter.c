/* A plug-in for qemu. It prints how many instructions run between each two calls of getppid. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

enum { GETPPID_ON_AARCH64 = 173, INLINE_ADD_U64 = 0 };

/* Debian packages no header for this interface. */
const int qemu_plugin_version = 1;
struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *block, int operation,
                                              void *target, uint64_t operand);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin,
                                           void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, void (*)(uint64_t, unsigned, int64_t));

static uint64_t instructions, marks;

static void on_translation(uint64_t plugin, struct qemu_plugin_tb *block)
{
    qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &instructions,
                                             qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t plugin, unsigned cpu, int64_t number)
{
    if (number != GETPPID_ON_AARCH64)
        return;
    if (++marks % 2 == 0)
        fprintf(stderr, "%" PRIu64 "\n", instructions);
    instructions = 0;
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
    return 0;
}
