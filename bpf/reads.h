/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reading the kernel at any address. What cannot be read is zero.
 *
 * The programs are built twice. With TIDE_PLAIN_LOADS a word is one guarded load, and without it a
 * call of a helper. One object cannot hold both ways, since 5.13 to 5.15 refuse the call of a
 * kernel function that they lack, even in dead code.
 */
#pragma once

#include "flavours.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define CACHE_LINE_WORDS 8

#define field_address(object, field) \
	((void *)(object) + bpf_core_field_offset(typeof(*(object)), field))
#define object_of(address, type, field) \
	((type *)((void *)(address)-bpf_core_field_offset(type, field)))

#ifndef TIDE_PLAIN_LOADS
#define TIDE_PLAIN_LOADS 0
#endif

#if TIDE_PLAIN_LOADS

/* From 6.2. The verifier notes the type, and turns the call into a move. */
extern void *bpf_rdonly_cast(const void *address, u32 type) __ksym;

/* Only a struct can be cast to, and any that holds a word would do. */
static __always_inline u64 load_word(const void *address)
{
	volatile struct page_counter *counter =
		bpf_rdonly_cast(object_of(address, struct page_counter, max),
				bpf_core_type_id_kernel(struct page_counter));

	return counter->max;
}

/* Copies @count words. @room is a constant, and no smaller. */
static __always_inline void read_words(void *to, u32 room, u32 count, const void *from)
{
	u64 __attribute__((may_alias)) *words = to;

#pragma unroll
	for (u32 i = 0; i < room; i++) {
		if (i < count)
			words[i] = load_word(from + i * sizeof(u64));
	}
}

#else

static __always_inline void read_words(void *to, u32 room, u32 count, const void *from)
{
	bpf_probe_read_kernel(to, count * sizeof(u64), from);
}

#endif

static __always_inline void read_field(void *to, u32 size, const void *from)
{
	if (size == sizeof(u64))
		read_words(to, 1, 1, from);
	else
		bpf_probe_read_kernel(to, size, from);
}

/* Each step of BPF_CORE_READ() is one of these. */
#undef bpf_core_read
#define bpf_core_read(to, size, from) read_field(to, size, __builtin_preserve_access_index(from))

/* Element @index of a kernel array of longs or pointers. */
static __always_inline u64 word_at(const void *array, u64 index)
{
	u64 word;

	read_words(&word, 1, 1, array + index * sizeof(word));
	return word;
}

/* A global function takes only numbers, and the verifier knows a typed pointer for what it is. */
static __always_inline u64 as_number(void *pointer)
{
	u64 number;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

/* BPF has no prefetch, but nothing waits for a load whose result is dropped. As read_words(). */
static __always_inline void warm_words(u32 room, u32 count, const void *from)
{
#pragma unroll
	for (u32 i = 0; i < room; i += CACHE_LINE_WORDS) {
		if (i < count)
			word_at(from, i);
	}
}
