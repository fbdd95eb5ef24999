# One phased on each node. Set the image and the targets, then: kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: phased
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID, hostPath and the capabilities
---
apiVersion: v1
kind: ConfigMap
metadata: {name: phased, namespace: phased}
data:
  phased.yaml: |
    metrics: ":9477"
    targets:
      - name: cache
        match: {name: redis-server}
        min_phase: 1s
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: phased, namespace: phased}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: phased}
  template:
    metadata:
      labels: {app.kubernetes.io/name: phased}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9477"}
    spec:
      hostPID: true # to see the node's processes
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named phased would set PHASED_* variables
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists, effect: NoSchedule}]
      containers:
        - name: phased
          image: phased:local # built from configs/Containerfile, and pushed where your nodes can pull it
          ports: [{name: metrics, containerPort: 9477}]
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 150Mi}
            limits: {memory: 400Mi}
          securityContext:
            runAsUser: 0 # Kubernetes gives added capabilities to no other user
            readOnlyRootFilesystem: true
            seccompProfile: {type: Unconfined} # the default of older CRI-O refuses perf_event_open
            appArmorProfile: {type: Unconfined} # the default forbids reading the node's own processes
            capabilities:
              drop: [ALL]
              # IPC_LOCK is for the rings, and phased.service gives the reason for the others.
              # Add SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, IPC_LOCK]
          volumeMounts:
            - {name: config, mountPath: /etc/phased, readOnly: true}
            - {name: state, mountPath: /var/lib/phased}
            - {name: socket, mountPath: /run/phased}
      volumes:
        - {name: config, configMap: {name: phased}}
        - {name: state, hostPath: {path: /var/lib/phased, type: DirectoryOrCreate}}
        - {name: socket, hostPath: {path: /run/phased, type: DirectoryOrCreate}}
