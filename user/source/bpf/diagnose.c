// SPDX-License-Identifier: Apache-2.0
#include "source/bpf/diagnose.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/privileges.h"
#include "base/text.h"

/* libbpf's printer takes no context. */
static char first_complaint[200];

static int keep_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG)
		return 0;
	if (getenv("CGTIDE_BPF_LOG"))
		return vfprintf(stderr, format, arguments);
	if (level == LIBBPF_WARN && !first_complaint[0] && !strstr(format, "RLIMIT_MEMLOCK")) {
		vsnprintf(first_complaint, sizeof(first_complaint), format, arguments);
		*strchrnul(first_complaint, '\n') = '\0';
	}
	return 0;
}

void diagnose_forget(void)
{
	first_complaint[0] = '\0';
}

int diagnose_prepare(struct error *error)
{
	diagnose_forget();
	libbpf_set_print(keep_complaint);
	if (privileges_have(CAP_SYS_ADMIN) ||
	    (privileges_have(CAP_BPF) && privileges_have(CAP_PERFMON)))
		return 0;
	return error_set(error, -EPERM,
			 "no permission to load BPF programs; "
			 "run as root (sudo), or with CAP_BPF and CAP_PERFMON");
}

int diagnose_btf(int code, struct error *error)
{
	return error_set(error, code,
			 "no BTF at " KERNEL_BTF "; use a kernel built with CONFIG_DEBUG_INFO_BTF "
			 "(5.10 or later), and in a container mount /sys");
}

/* Whether the kernel accepts a program that only calls @helper(word, 8, NULL). */
static bool offers_helper(enum bpf_func_id helper)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	CLEANUP(close_fd)
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL", program,
			       ARRAY_SIZE(program), NULL);

	return fd >= 0;
}

/*
 * Lockdown can come from the command line, the kernel's build or Secure Boot, and securityfs is
 * seldom mounted in a container. So ask the kernel whether it withholds the helper.
 */
static bool is_locked_down(void)
{
	return offers_helper(BPF_FUNC_get_current_task) &&
	       !offers_helper(BPF_FUNC_probe_read_kernel);
}

static const char *suggest_fix(int code)
{
	char text[4096];
	uint64_t mode;

	if (is_locked_down())
		return "the kernel is in confidentiality lockdown, which forbids reading its memory; "
		       "use lockdown=integrity, or a kernel that does not force more";
	if (code == -ENOMEM)
		return "raise the memory limit, or lower --max-cgroups";
	file_read(AT_FDCWD, "/proc/self/status", text, sizeof(text));
	if (file_field(text, "Seccomp:", &mode) && mode &&
	    (code == -EPERM || code == -EACCES || code == -ENOSYS))
		return "allow bpf(2) in the seccomp profile";
	if (code == -EPERM)
		return "run outside any user namespace, allow bpf(2) in SELinux or AppArmor, "
		       "and on 5.10 raise `ulimit -l`";
	return "use Linux 5.10 or later, built with CONFIG_MEMCG and CONFIG_BPF_EVENTS; "
	       "CGTIDE_BPF_LOG=1 shows the verifier's log";
}

int diagnose_refusal(int code, struct error *error)
{
	const char *complaint = text_after(first_complaint, "libbpf: ");

	return error_set(error, code, "the kernel refused the BPF programs (%s); %s",
			 complaint ? complaint : strerror(-code), suggest_fix(code));
}

static bool is_interpreted(const struct bpf_object *object)
{
	struct bpf_program *program = NULL;

	while ((program = bpf_object__next_program(object, program))) {
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) ||
		     !info.jited_prog_len))
			return true;
	}
	return false;
}

/*
 * From 6.10 the verifier leaves some helpers for the JIT to inline, even if there will be no JIT.
 * The interpreter then jumps to a wild address. x86's JIT asks for none.
 */
static bool interpreter_can_crash(void)
{
#ifdef __x86_64__
	return false;
#else
	struct btf *btf = btf__parse(KERNEL_BTF, NULL);
	bool can = !btf || btf__find_by_name(btf, "bpf_jit_inlines_helper_call") > 0;

	btf__free(btf);
	return can;
#endif
}

int diagnose_interpreter(const struct bpf_object *object, struct error *error)
{
	if (!is_interpreted(object) || !interpreter_can_crash())
		return 0;
	return error_set(error, -EOPNOTSUPP,
			 "BPF's JIT is off or full, and this kernel can crash without it; "
			 "set net.core.bpf_jit_enable=1, or raise net.core.bpf_jit_limit");
}
