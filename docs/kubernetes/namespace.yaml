apiVersion: v1
kind: Namespace
metadata:
  name: dibs
  labels:
    pod-security.kubernetes.io/enforce: restricted
