apiVersion: v2
name: cgtide
description: CPU and memory of every pod, with the spikes, short jobs and OOM kills between samples
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [ebpf, monitoring, oom]
