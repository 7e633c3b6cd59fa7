# docs/install.md makes the ConfigMap and the Secrets that these use.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jobwatch
resources: [priority.yaml, agent.yaml, gateway.yaml]
images:
  - name: jobwatch
    newName: registry.example.invalid/jobwatch
    newTag: your-tag
