# Servers get a namespace apart from the gateway's: whoever may create pods in
# one can read its Secrets. Keep none here but those for pulling images.
apiVersion: v1
kind: Namespace
metadata:
  name: bulkhead-sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bulkhead-deny-all
  namespace: bulkhead-sandboxes
spec:
  # Every pod has this label, but for the moment in which it shows that it could otherwise reach the probe's target.
  podSelector:
    matchLabels:
      bulkhead.fence: closed
  policyTypes: [Ingress, Egress]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bulkhead
  namespace: bulkhead-sandboxes
rules:
  # patch sets the fence's label.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # The channel. It opens with GET as a WebSocket, and with POST as SPDY.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To say why a pod doesn't start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # To see that no other policy opens the fence.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead
  namespace: bulkhead-sandboxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bulkhead
subjects:
  - kind: ServiceAccount
    name: bulkhead
    namespace: bulkhead
