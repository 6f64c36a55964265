apiVersion: v1
kind: Service
metadata:
  name: dibs
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
