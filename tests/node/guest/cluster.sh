#!/usr/bin/env bash
# Functions that start a cluster of one node. Its state is in /node, and outlasts a reboot.

API=https://192.0.2.1:6443
TOKEN='admin'

# eventually COMMAND...: tries for ten minutes, which allows for a slow, emulated machine.
eventually() {
  local deadline=$((SECONDS + 600))
  until "$@" >/node/eventually.out 2>&1; do
    if ((SECONDS > deadline)); then
      echo "This never succeeded: $*"
      cat /node/eventually.out
      return 1
    fi
    sleep 2
  done
}

# api PATH [CURL ARGUMENT...]: under emulation, kubectl takes seconds just to start.
api() {
  curl --silent --show-error --fail-with-body --cacert /node/ca.crt --header "Authorization: Bearer $TOKEN" \
    --header 'Content-Type: application/json' "$API$1" "${@:2}"
}

# in_cgroup NAME WEIGHT COMMAND...: outside a cgroup, each thread would get more CPU than all pods.
in_cgroup() (
  mkdir -p "/sys/fs/cgroup/$1"
  echo "$2" >"/sys/fs/cgroup/$1/cpu.weight"
  echo "$BASHPID" >"/sys/fs/cgroup/$1/cgroup.procs"
  "${@:3}"
)

daemon() { in_cgroup "$1" 100 exec "$@" >>"/node/$1.log" 2>&1 & }

configure() {
  local certificate=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc)
  "${certificate[@]}" -subj /CN=ca -keyout ca.key -out ca.crt 2>openssl.log
  "${certificate[@]}" -subj /CN=api -keyout api.key -out api.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:192.0.2.1,IP:203.0.113.1 2>>openssl.log
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  echo "$TOKEN,admin,admin,system:masters" >tokens.csv
  echo '127.0.0.1 localhost node' >/etc/hosts
  : >/etc/resolv.conf
  openssl rand -hex 16 >/etc/machine-id
  install --mode 600 /dev/stdin kubeconfig <<END
apiVersion: v1
kind: Config
current-context: node
contexts: [{name: node, context: {cluster: node, user: admin}}]
clusters: [{name: node, cluster: {server: "$API", certificate-authority: /node/ca.crt}}]
users: [{name: admin, user: {token: $TOKEN}}]
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
runtimeRequestTimeout: 10m
END
  cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.example/pause:1"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "/node/cni"}
END
  mkdir cni
  jq -n '{cniVersion: "1.0.0", name: "pods", plugins: [{type: "bridge", isDefaultGateway: true,
    ipam: {type: "host-local", subnet: "198.51.100.0/24"}}]}' >cni/pods.conflist
}

# Everything but the kubelet, so that no pod runs yet.
start_control_plane() {
  local controller=(--kubeconfig=kubeconfig --leader-elect=false --secure-port=0)
  daemon containerd --config=containerd.toml
  daemon etcd --data-dir=etcd
  daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=192.0.2.1 \
    --tls-cert-file=api.crt --tls-private-key-file=api.key --token-auth-file=tokens.csv \
    --authorization-mode=Node,RBAC --service-cluster-ip-range=203.0.113.0/24 \
    --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
    --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=InternalIP
  eventually api /readyz
  daemon kube-controller-manager "${controller[@]}" --root-ca-file=ca.crt \
    --service-account-private-key-file=accounts.key --node-monitor-grace-period=10m
  daemon kube-scheduler "${controller[@]}"
  daemon kube-proxy --kubeconfig=kubeconfig --conntrack-max-per-core=0
}

start_kubelet() { daemon kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --node-ip=192.0.2.1; }
