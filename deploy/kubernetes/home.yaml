# Every pod mounts this. Its file system must share locks among machines, as NFS 4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fitserve-home
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
