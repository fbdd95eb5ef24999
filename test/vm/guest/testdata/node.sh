# Starts containerd and a kubelet with no control plane, as the units node-*. It runs the pods in /srv/node/pods.
cd /srv/node
start() { systemd-run --quiet --collect --unit "node-$(basename "$1")" --same-dir -E GOGC=400 -p TimeoutStopSec=1 "$@"; }

# A node's address cannot be 127.0.0.1.
address=192.0.2.1
ip address replace $address/32 dev lo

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
readOnlyPort: 10255
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: systemd
makeIPTablesUtilChains: false
resolvConf: ""
staticPodPath: /srv/node/pods
END

start containerd --config containerd.toml
until ctr version >/dev/null; do sleep 1; done
for image in /var/lib/payload/image.tar /srv/cache.tar /srv/pause.tar; do ctr --namespace k8s.io images import $image; done
start /opt/kubernetes/bin/kubelet --config kubelet.yaml --hostname-override localhost --node-ip $address
