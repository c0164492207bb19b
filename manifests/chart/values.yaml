image:
  # Required: where you pushed the image. A released chart names the released one.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Policies to install, each {name, spec}. One with a `namespace` is an UsherPolicy, any other a
# ClusterUsherPolicy. These belong to the release, and go when it is uninstalled.
policies: []

# The built-in arm64 policy.
builtin: true

# derived: usher writes its own webhook entries, so that the API server calls it only for the pods
# that a policy could touch.
# static: the chart's entries send it every pod, and usher changes nothing in them but caBundle.
registration: derived

# What happens to the pods and DaemonSets that a policy could touch, and to writes of policies, while
# usher is down: Fail refuses them; Ignore admits them unplaced, onto reserved nodes too.
failurePolicy: Fail
timeoutSeconds: 5

# A label selector that limits usher to some namespaces, for a first rollout. Reservations do not
# hold against the namespaces that it leaves out.
namespaceSelector: {}

# Globs. Pods in these namespaces start while usher is down, may use reserved nodes, and match only
# the built-in policy and those that name their namespace in full.
systemNamespaces:
  - kube-system
  - usher-system
  - calico-apiserver
  - calico-system
  - cilium
  - kube-flannel
  - metallb-system
  - tigera-operator
  - aks-istio-system
  - istio-cni
  - istio-system
  - kmesh-system
  - kuma-system
  - linkerd-cni
  - local-path-storage
  - longhorn-system
  - mount-s3
  - openebs
  - piraeus-datastore
  - portworx
  - rook-ceph
  - topolvm-system
  - trident
  - vmware-system-csi
  - gpu-operator
  - kube-amd-gpu
  - node-feature-discovery
  - nvidia-device-plugin
  - nvidia-gpu-operator
  - nvidia-network-operator
  - cluster-autoscaler
  - karpenter
  - gke-managed-*
  - openshift-*
# Added to the list above. A name that is listed here stays a system namespace even if it has the
# label of a tenant, which usher otherwise refuses.
extraSystemNamespaces: []

tls:
  # managed: usher keeps its own CA and certificate in the Secret usher-tls.
  # certManager: cert-manager issues the certificate and injects the CA.
  # secret: you supply secretName and caBundle.
  mode: managed
  # For certManager, {name, kind, group}. Without it the chart makes a private CA.
  issuerRef: {}
  # A kubernetes.io/tls Secret in the release's namespace, valid for usher.NAMESPACE.svc.
  secretName: ""
  # The PEM text of the CA that signed it.
  caBundle: ""

# For a control plane that cannot reach pod addresses, such as EKS with a CNI of your own.
hostNetwork: false
ports:
  # Private GKE clusters let the control plane through on 10250.
  webhook: 10250
  metrics: 8080
# Used in place of `ports` with hostNetwork, where 10250 is the kubelet's.
hostPorts:
  webhook: 10270
  metrics: 10271

# A NetworkPolicy for usher's pods, which a default-deny policy needs. Each list holds NetworkPolicy
# peers, such as {ipBlock: {cidr: 10.0.0.0/28}}, and an empty one allows every address.
networkPolicy:
  enabled: false
  # Who may call the webhook, and whom usher may call.
  apiServer: []
  # Who may read the metrics.
  metricsFrom: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {}

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 256Mi
# An existing PriorityClass. Without it usher runs as system-cluster-critical.
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
  # usher cannot give itself this one. Remove it if your image is built for amd64 alone.
  - key: kubernetes.io/arch
    value: arm64
    effect: NoSchedule
affinity: {}
podLabels: {}
podAnnotations: {}
# More arguments and environment variables for `usher serve`.
extraArgs: []
env: []
