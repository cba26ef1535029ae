/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel types that the programs read, with only the fields used. libbpf finds each field's
 * real place by name, so order and array lengths here mean nothing. Other shapes that a type has
 * had are in flavours.h.
 */
#pragma once

#include "types.h"

/* Macros in the kernel, hence not in BTF. None has changed since 5.10. */
#define CSS_ONLINE 0x2
#define EXIT_DEAD 0x10
#define MAX_NR_GENS 4
#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define SIGNAL_GROUP_EXIT 0x4
#define TASK_DEAD 0x80
#define XA_CHUNK_SIZE 64

/* The order that the kernel's own arithmetic on these relies on. */
enum lru_list {
	LRU_INACTIVE_ANON,
	LRU_ACTIVE_ANON,
	LRU_INACTIVE_FILE,
	LRU_ACTIVE_FILE,
	LRU_UNEVICTABLE,
	NR_LRU_LISTS,
};

enum {
	BLKG_IOSTAT_READ,
	BLKG_IOSTAT_WRITE,
};

enum {
	MM_FILEPAGES,
	MM_ANONPAGES,
	MM_SWAPENTS,
	MM_SHMEMPAGES,
};

/* These values vary: read them with bpf_core_enum_value(). */
enum cgroup_subsys_id {
	cpu_cgrp_id,
	io_cgrp_id,
	memory_cgrp_id,
	hugetlb_cgrp_id,
};

enum memcg_memory_event {
	MEMCG_OOM,
	MEMCG_OOM_KILL,
};

enum memcg_stat_item {
	MEMCG_SWAP,
	MEMCG_SOCK,
	MEMCG_PERCPU_B,
	MEMCG_KMEM,
	MEMCG_NR_STAT,
};

enum node_stat_item {
	NR_SLAB_RECLAIMABLE_B,
	NR_SLAB_UNRECLAIMABLE_B,
	WORKINGSET_REFAULT_ANON,
	WORKINGSET_REFAULT_FILE,
	NR_ANON_MAPPED,
	NR_FILE_PAGES,
	NR_FILE_DIRTY,
	NR_WRITEBACK,
	NR_SHMEM,
	NR_KERNEL_STACK_KB,
	NR_PAGETABLE,
};

enum scx_ent_flags {
	SCX_TASK_STATE_MASK,
};

enum zone_type {
	__MAX_NR_ZONES,
};

enum pageflags {
	PG_active,
	PG_head,
	PG_swapbacked,
	PG_uptodate,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	s64 counter;
} atomic64_t;

typedef atomic64_t atomic_long_t;

struct list_head {
	struct list_head *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_node {
	struct hlist_node *next;
};

struct percpu_counter {
	s64 count;
};

struct xarray {
	void *xa_head;
};

struct xa_node {
	unsigned char shift;
	void *slots[XA_CHUNK_SIZE];
};

struct idr {
	struct xarray idr_rt;
};

struct hrtimer {
	unsigned char is_soft;
};

struct bpf_array {
	void *pptrs[1];
};

/* Files */

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct super_block {
	u32 s_dev;
};

struct inode {
	unsigned long i_ino;
	struct super_block *i_sb;
	void *i_private;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct kernfs_node {
	const char *name;
	void *priv;
	u64 id;
};

/* Cgroups */

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	struct list_head sibling;
	struct list_head children;
	unsigned int flags;
};

struct task_cputime {
	unsigned long long sum_exec_runtime;
};

struct cgroup_base_stat {
	struct task_cputime cputime;
};

struct cgroup_rstat_base_cpu {
	struct cgroup_base_stat bstat;
};

enum psi_states {
	PSI_IO_SOME,
	PSI_IO_FULL,
	PSI_MEM_SOME,
	PSI_MEM_FULL,
	PSI_CPU_SOME,
	PSI_CPU_FULL,
};

/* Its totals begin with those that the files show. */
struct psi_group {
	bool enabled;
	void *pcpu;
	u64 total[1];
};

struct cgroup {
	struct cgroup_subsys_state self;
	int nr_dying_descendants;
	struct kernfs_node *kn;
	struct cgroup_subsys_state *subsys[1];
	struct cgroup_root *root;
	struct psi_group *psi;
	struct cgroup_rstat_base_cpu *rstat_base_cpu;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct cfs_bandwidth {
	s64 period;
	u64 quota;
	int nr_periods;
	int nr_throttled;
	u64 throttled_time;
};

struct task_group {
	struct cfs_bandwidth cfs_bandwidth;
};

struct blkg_iostat {
	u64 bytes[3];
};

struct blkg_iostat_set {
	struct blkg_iostat cur;
	struct blkg_iostat last;
};

struct blkcg_gq {
	struct hlist_node blkcg_node;
	struct blkg_iostat_set *iostat_cpu;
	struct blkg_iostat_set iostat;
};

struct blkcg {
	struct hlist_head blkg_list;
};

/* Memory */

struct page {
	struct address_space *mapping;
	unsigned long memcg_data;
};

struct obj_cgroup {
	struct mem_cgroup *memcg;
	bool is_root;
};

struct page_counter {
	atomic_long_t usage;
	unsigned long high;
	unsigned long max;
	unsigned long watermark;
};

struct hugetlb_cgroup {
	struct page_counter hugepage[1];
};

struct lru_gen_folio {
	unsigned long max_seq;
	long nr_pages[1];
};

struct lruvec {
	struct lru_gen_folio lrugen;
};

struct mem_cgroup_per_node {
	struct lruvec lruvec;
	unsigned long lru_zone_size[1];
	struct obj_cgroup *objcg;
};

struct memcg_vmstats {
	long state[1];
};

struct mem_cgroup {
	struct cgroup_subsys_state css;
	struct page_counter memory;
	struct page_counter memsw;
	struct page_counter kmem;
	struct page_counter tcpmem;
	struct memcg_vmstats *vmstats;
	atomic_long_t memory_events_local[1];
	struct mem_cgroup_per_node *nodeinfo[1];
};

struct mm_struct {
	struct percpu_counter rss_stat[4];
	struct file *exe_file;
	unsigned long exec_vm;
	unsigned long start_stack;
};

/* Tasks */

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct idr idr;
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[1];
	struct upid numbers[1];
};

struct rq {
	u64 clock;
};

struct cfs_rq {
	struct rq *rq;
	u64 throttled_clock_self_time;
	u64 throttled_clock_pelt_time;
	u64 throttled_clock_task_time;
};

struct sched_entity {
	u64 sum_exec_runtime;
	u64 prev_sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay;
	unsigned long long last_queued;
};

struct sched_ext_entity {
	u32 flags;
};

struct signal_struct {
	atomic_t live;
	int nr_threads;
	struct list_head thread_head;
	int group_exit_code;
	unsigned int flags;
	unsigned long long sum_sched_runtime;
	unsigned long maxrss;
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	int exit_state;
	int exit_code;
	int pid;
	int tgid;
	unsigned char on_cpu; /* an int on older kernels, of which this is the low byte */
	int prio;
	struct sched_entity se;
	struct sched_ext_entity scx;
	struct sched_info sched_info;
	u64 utime;
	u64 stime;
	u64 start_time;
	u64 self_exec_id;
	struct list_head tasks;
	struct list_head thread_node;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct mm_struct *mm;
	struct files_struct *files;
	struct signal_struct *signal;
	struct css_set *cgroups;
	char comm[16];
};

#pragma clang attribute pop
