# Starts a cluster of one node, as the units cluster-*, and gives it the images of phased and its target.
mkdir -p /srv/cluster
cd /srv/cluster
start() { systemd-run --quiet --collect --unit "cluster-$(basename "$1")" --same-dir -E GOGC=400 -p Restart=always -p RestartSec=5 -p TimeoutStopSec=1 "$@"; }

# A node's address cannot be 127.0.0.1.
address=192.0.2.1
ip address replace $address/32 dev lo

openssl genrsa -out accounts.key 2048
echo 'test,admin,1,system:masters' >tokens
cat >kubeconfig <<END
apiVersion: v1
kind: Config
clusters: [{name: guest, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: test}}]
contexts: [{name: guest, context: {cluster: guest, user: admin}}]
current-context: guest
END
cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:local"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: systemd
makeIPTablesUtilChains: false
resolvConf: ""
END

start containerd --config containerd.toml
start etcd
start /opt/kubernetes/bin/kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir . --token-auth-file tokens \
	--bind-address 127.0.0.1 --advertise-address $address --endpoint-reconciler-type none --kubelet-preferred-address-types Hostname \
	--service-account-issuer https://localhost --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
	--service-cluster-ip-range 10.0.0.0/24 --watch-cache=false --enable-priority-and-fairness=false
until test -S /run/containerd/containerd.sock; do sleep 1; done
for image in /var/lib/payload/image.tar /srv/cache.tar /srv/pause.tar; do ctr --namespace k8s.io images import $image; done
until /opt/kubernetes/bin/kubectl --kubeconfig kubeconfig get --raw /readyz; do sleep 10; done

start /opt/kubernetes/bin/kubelet --kubeconfig kubeconfig --config kubelet.yaml --hostname-override localhost --node-ip $address
start /opt/kubernetes/bin/kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
start /opt/kubernetes/bin/kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
	--controllers daemonset,serviceaccount
