apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dibs
labels:
  - pairs:
      app.kubernetes.io/name: dibs
    includeSelectors: true
resources:
  - namespace.yaml
  - volume.yaml
  - deployment.yaml
  - service.yaml
images:
  # Build the image from the Dockerfile, push it, and name it here.
  - name: dibs
    newName: registry.example.com/dibs
    newTag: latest
