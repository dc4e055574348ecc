apiVersion: v1
kind: Namespace
metadata:
  name: bulkhead
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bulkhead
  namespace: bulkhead
---
# A tenant's state is on one replica, so nothing balances among them. Each has
# a name of its own: bulkhead-0.bulkhead.bulkhead.svc.
apiVersion: v1
kind: Service
metadata:
  name: bulkhead
  namespace: bulkhead
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: bulkhead
  ports:
    - name: http
      port: 8080
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bulkhead
  namespace: bulkhead
spec:
  serviceName: bulkhead
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: bulkhead
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bulkhead
    spec:
      serviceAccountName: bulkhead
      enableServiceLinks: false
      # The drain, and then the removal of the servers' pods.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each start would open the private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: gateway
          image: bulkhead.invalid/bulkhead
          args:
            - serve
            - --config=/config/$(POD_NAME).yaml
            - --http=0.0.0.0:8080
            - --http-host=$(POD_NAME).bulkhead.$(POD_NAMESPACE).svc
            - --http-host=$(POD_NAME).bulkhead.$(POD_NAMESPACE).svc.cluster.local
            - --drain=60s
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: BULKHEAD_GUEST_IMAGE
              value: bulkhead.invalid/bulkhead
            - name: BULKHEAD_HOME
              value: /state/bulkhead
            # kubectl keeps its cache here.
            - name: HOME
              value: /tmp/home
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 5
          resources:
            # Each running sandbox keeps one kubectl here.
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: bulkhead}
        # A config names its keys as file:/secrets/KEY.
        - name: secrets
          secret: {secretName: bulkhead, optional: true, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
  volumeClaimTemplates:
    # Pins, approvals, tenants' secrets, the audit log, and the record of pods to remove.
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
