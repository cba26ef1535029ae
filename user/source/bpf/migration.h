/* SPDX-License-Identifier: Apache-2.0 */
/* Fits the hooks of bpf/migration.h to the kernel. */
#pragma once

struct bpf_object;
struct btf;

/* Call before loading @object. A kernel that cannot move pages lacks these hooks. */
void migration_choose_hooks(struct bpf_object *object, const struct btf *btf);
