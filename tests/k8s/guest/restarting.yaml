apiVersion: v1
kind: Pod
metadata: {name: restarting, namespace: shop}
spec:
  containers:
    - name: steady
      image: localhost/tools:1
    - name: crashing
      image: localhost/tools:1
      command: [busybox, sh, -c, 'echo "anon 70; spin 300; sleep 6000; exit 1" | workload']
