# Set the image here and the settings in nbstream.toml, then:  kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nbstream

images:
  - name: nbstream
    newName: registry.example.com/nbstream
    newTag: latest

resources:
  - service-account.yaml
  - deployment.yaml
  - disruption-budget.yaml

components:
  - monitoring       # needs the Prometheus Operator
  - autoscaling      # needs KEDA, and monitoring
  # - shared-volume  # keeps snapshots on a ReadWriteMany volume instead of in a bucket

configMapGenerator:
  - name: nbstream
    files: [nbstream.toml]
