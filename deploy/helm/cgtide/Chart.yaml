apiVersion: v2
name: cgtide
description: CPU and memory of every pod, with the spikes, short jobs and OOM kills between samples
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [ebpf, monitoring, oom]
