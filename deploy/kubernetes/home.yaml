# Every pod mounts this. Its file system must share locks among machines, as NFS 4 does.
# User 10001 must be able to write to its root. Many shared volumes ignore fsGroup: see docs/containers.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fitserve-home
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
