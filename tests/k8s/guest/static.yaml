apiVersion: v1
kind: Pod
metadata: {name: static, namespace: default}
spec:
  containers:
    - name: app
      image: localhost/tools:1
