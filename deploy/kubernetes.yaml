# Made by `make manifest` from deploy/helm/cgtide. Set the image to where you have pushed it.
apiVersion: v1
kind: Namespace
metadata:
  name: cgtide
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: cgtide-cgtide
  labels:
    app.kubernetes.io/name: cgtide
    app.kubernetes.io/instance: "cgtide"
    app.kubernetes.io/version: "0.2.0"
value: 1000000
preemptionPolicy: Never
description: Keeps cgtide on a node that is under pressure, without displacing any pod.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cgtide
  namespace: cgtide
  labels:
    app.kubernetes.io/name: cgtide
    app.kubernetes.io/instance: "cgtide"
    app.kubernetes.io/version: "0.2.0"
data:
  cgtide.conf: |
    cpu-delta = "250m"
    heartbeat = "30m"
    listen = ":9464"
    memory-delta-min = "32Mi"
    state-dir = "/var/lib/cgtide"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgtide
  namespace: cgtide
  labels:
    app.kubernetes.io/name: cgtide
    app.kubernetes.io/instance: "cgtide"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgtide
      app.kubernetes.io/instance: "cgtide"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cgtide
        app.kubernetes.io/instance: "cgtide"
      annotations:
        checksum/config: f297ba25ea42ba04a5182299349d461b41467a62d5354497e117611adb9d7104
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true
      priorityClassName: cgtide-cgtide
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
        - name: cgtide
          image: "localhost/cgtide:0.2.0"
          imagePullPolicy: IfNotPresent
          args: [watch, --config, /etc/cgtide/cgtide.conf]
          # Only what a second cgtide needs too, since `kubectl exec` inherits it.
          env:
            - name: CGTIDE_NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: CGTIDE_CGROUP_ROOT
              value: /host/sys/fs/cgroup
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          # Patient, since a node that is short of memory is when the agent is wanted most.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 100m
              memory: 64Mi
          securityContext:
            readOnlyRootFilesystem: true
            seLinuxOptions:
              type: spc_t
            privileged: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/cgtide
              readOnly: true
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
            - name: pod-logs
              mountPath: /host/var/log/pods
              readOnly: true
            - name: container-logs
              mountPath: /host/var/log/containers
              readOnly: true
            - name: state
              mountPath: /var/lib/cgtide
      volumes:
        - name: config
          configMap:
            name: cgtide
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: pod-logs
          hostPath:
            path: "/var/log/pods"
        - name: container-logs
          hostPath:
            path: "/var/log/containers"
        - name: state
          hostPath:
            path: "/var/lib/cgtide"
            type: DirectoryOrCreate
