apiVersion: apps/v1
kind: Deployment
metadata:
  name: dibs
spec:
  # SQLite serves one process. For more replicas, set DIBS_DATABASE_URL and make the data volume an emptyDir.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set DIBS_PORT and the like, after the Service's name.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dibs
          image: dibs
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: DIBS_APP_ID
              valueFrom:
                secretKeyRef: {name: dibs, key: app-id}
            - name: DIBS_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef: {name: dibs, key: webhook-secret}
            - name: DIBS_PRIVATE_KEY_FILE
              value: /etc/dibs/private-key.pem
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: key, mountPath: /etc/dibs, readOnly: true}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: dibs-data
        - name: tmp
          emptyDir: {}
        - name: key
          secret:
            secretName: dibs
            defaultMode: 288 # 0440
            items:
              - {key: private-key.pem, path: private-key.pem}
