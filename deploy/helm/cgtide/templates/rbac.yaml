{{- if .Values.kubeApi.enabled -}}
{{- $role := printf "%s:%s" .Release.Namespace (include "cgtide.name" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cgtide.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "cgtide.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "cgtide.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "cgtide.name" . }}
    namespace: {{ .Release.Namespace }}
{{- else if .Values.kubeApi.podLabels }}
{{- fail "kubeApi.podLabels needs kubeApi.enabled" }}
{{- end }}
