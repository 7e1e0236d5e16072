# It has no port to probe. It replaces its own children, and a job that it drops is taken over.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fitserve-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app: fitserve-worker}
  template:
    metadata:
      labels: {app: fitserve-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: fitserve
          args: [worker, --train-workers, "1"]
          env:
            - {name: FITSERVE_LOG_FORMAT, value: json}
            - name: FITSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: fitserve, key: database-url}
            - {name: FITSERVE_DASK_SCHEDULER, value: "tcp://dask-scheduler:8786"}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "2", memory: 8Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /data}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: home, persistentVolumeClaim: {claimName: fitserve-home}}
