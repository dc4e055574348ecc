# The base, for a cluster that doesn't enforce NetworkPolicy. Each replica's
# config must also have, under kubernetes, fence: init-container.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, admission.yaml]
patches:
  # Even baseline forbids NET_ADMIN. admission.yaml stands in for what this gives up.
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: bulkhead-sandboxes
        labels:
          pod-security.kubernetes.io/enforce: privileged
