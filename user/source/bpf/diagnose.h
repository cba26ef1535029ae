/* SPDX-License-Identifier: Apache-2.0 */
/* Why BPF cannot be used, each cause with its fix. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct bpf_object;

/* Checks the privileges, and begins to keep libbpf's messages for diagnose_refusal(). */
int diagnose_prepare(struct error *error);

/* Drops libbpf's complaint, before another try. */
void diagnose_forget(void);

/* Both explain @code, and return it. */
int diagnose_btf(int code, struct error *error);
int diagnose_refusal(int code, struct error *error);

/* Call between loading @object and attaching it. Fails if running it could crash the kernel. */
int diagnose_interpreter(const struct bpf_object *object, struct error *error);
