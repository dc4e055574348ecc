# Lets an overlay's images entry set BULKHEAD_GUEST_IMAGE too, so that gateway and guest are of one version.
images:
  - kind: StatefulSet
    path: spec/template/spec/containers[]/env[]/value
