# Without Pod Security, the right to create pods would be root on the nodes.
# This admits only pods of the shape that Bulkhead makes. It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-sandboxes
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    - name: all
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: a pod may share none of its node's namespaces or ports
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false) &&
        variables.all.all(c, !has(c.ports))
    # The node makes a probe's or a hook's request, to any host that the pod names.
    - message: a container may have no probe and no hook
      expression: variables.all.all(c, !has(c.livenessProbe) && !has(c.readinessProbe) && !has(c.startupProbe) && !has(c.lifecycle))
    - message: a volume must be an emptyDir or a claim
      expression: object.spec.?volumes.orValue([]).all(v, has(v.emptyDir) || has(v.persistentVolumeClaim))
    - message: a pod may set only the sysctl for low ports, and no security profile
      expression: >-
        object.spec.securityContext.?sysctls.orValue([]).all(s, s.name == 'net.ipv4.ip_unprivileged_port_start') &&
        !has(object.spec.securityContext.seLinuxOptions) && !has(object.spec.securityContext.appArmorProfile) &&
        object.metadata.?annotations.orValue({}).all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
    - message: every container must drop all privileges
      expression: >-
        variables.all.all(c, !c.securityContext.?privileged.orValue(false) && c.securityContext.allowPrivilegeEscalation == false &&
        'ALL' in c.securityContext.capabilities.drop && c.securityContext.seccompProfile.type == 'RuntimeDefault' &&
        !has(c.securityContext.seLinuxOptions) && !has(c.securityContext.appArmorProfile) && !has(c.securityContext.procMount))
    - message: only an init container may be root, or have a capability, and that only NET_ADMIN
      expression: >-
        object.spec.containers.all(c, c.securityContext.runAsNonRoot == true && size(c.securityContext.capabilities.?add.orValue([])) == 0) &&
        variables.all.all(c, c.securityContext.capabilities.?add.orValue([]).all(name, name == 'NET_ADMIN'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-sandboxes
spec:
  policyName: bulkhead-sandboxes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: bulkhead-sandboxes
