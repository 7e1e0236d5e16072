apiVersion: apps/v1
kind: Deployment
metadata:
  name: fitserve-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: fitserve-api}
  template:
    metadata:
      labels: {app: fitserve-api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: fitserve
          args: [serve, --train-workers, "0"]
          env:
            - {name: FITSERVE_LOG_FORMAT, value: json}
            - name: FITSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: fitserve, key: database-url}
            - {name: FITSERVE_ADMIN_KEYS_FILE, value: /keys/admin-keys}
            - {name: FITSERVE_PREDICT_KEYS_FILE, value: /keys/predict-keys}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Longer than a silent database takes to time out, so that a degraded replica stays ready.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 20
          # Lets the Service drop the pod before it stops listening.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /data}
            - {name: keys, mountPath: /keys, readOnly: true}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: home, persistentVolumeClaim: {claimName: fitserve-home}}
        - {name: keys, secret: {secretName: fitserve}}
---
apiVersion: v1
kind: Service
metadata:
  name: fitserve
spec:
  selector: {app: fitserve-api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fitserve-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: fitserve-api}
