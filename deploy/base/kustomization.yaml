# A shared gateway whose servers run as pods. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, sandboxes.yaml]
configurations: [image-fields.yaml]
configMapGenerator:
  # One file for each replica, named after its pod.
  - name: bulkhead
    namespace: bulkhead
    files: [bulkhead-0.yaml, bulkhead-1.yaml]
