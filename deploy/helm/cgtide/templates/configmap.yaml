apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cgtide.metadata" . | nindent 2 }}
data:
  cgtide.conf: |
    {{- include "cgtide.config" . | nindent 4 }}
