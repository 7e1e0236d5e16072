# Needs a PostgreSQL database and the secret `fitserve`. docs/containers.md has the commands.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - home.yaml
  - api.yaml
  - worker.yaml
  - dask.yaml
images:
  - name: fitserve
    newName: registry.example.com/fitserve
    newTag: 0.2.0
