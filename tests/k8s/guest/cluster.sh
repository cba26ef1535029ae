# shellcheck shell=bash
# A cluster of one node. The API server has the Service's own address, so no kube-proxy is needed.

address=10.96.0.1
keys=/etc/kubernetes
export KUBECONFIG=$keys/kubeconfig

api() {
	curl -sf -m 30 --cacert $keys/tls.crt --cert $keys/tls.crt --key $keys/tls.key \
		"https://$address$1" "${@:2}"
}

start() {
	systemd-run -q -u "test-$1" -p Restart=on-failure -p Delegate=yes -p KillMode=process \
		-E GOGC=400 "$@"
}

# QEMU 7.2 can hang when the kernel patches code that another CPU runs; see tests/vm/init.
bring_up_second_cpu() {
	local instance event

	modprobe -a overlay bridge veth br_netfilter nf_conntrack nf_tables nft_compat dummy
	mkdir /sys/kernel/tracing/instances/second
	for instance in /sys/kernel/tracing /sys/kernel/tracing/instances/second; do
		echo 0 >$instance/tracing_on
		for event in sched/sched_{switch,process_exec,process_exit} pagemap cgroup oom/mark_victim; do
			echo 1 >"$instance/events/$event/enable"
		done
	done
	systemd-run -q -u test-quota -p CPUQuota=50% -p IPAddressDeny=any sleep infinity
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

make_keys() {
	mkdir -p $keys/manifests
	openssl ecparam -name prime256v1 -genkey -noout -out $keys/tls.key
	openssl req -x509 -key $keys/tls.key -out $keys/tls.crt -subj /O=system:masters/CN=test \
		-addext "subjectAltName=IP:$address"
	cat >$KUBECONFIG <<-END
		apiVersion: v1
		kind: Config
		clusters: [{name: c, cluster: {server: "https://$address", certificate-authority: tls.crt}}]
		users: [{name: u, user: {client-certificate: tls.crt, client-key: tls.key}}]
		contexts: [{name: c, context: {cluster: c, user: u}}]
		current-context: c
	END
	chmod 600 $KUBECONFIG
}

configure_node() {
	local driver cri='plugins."io.containerd.grpc.v1.cri"'

	driver=$(sed 's/.*cgtide.driver=\([a-z]*\).*/\1/' /proc/cmdline)
	ip link add cluster type dummy
	ip address add $address/24 dev cluster
	ip link set cluster up
	rm -rf /etc/cni/net.d
	mkdir -p /etc/cni/net.d
	jq -n '{cniVersion: "1.0.0", name: "pods", plugins: [{type: "bridge", bridge: "cni0",
		isDefaultGateway: true, ipam: {type: "host-local", subnet: "10.244.0.0/24"}}]}' \
		>/etc/cni/net.d/10-pods.conflist
	cat >/etc/containerd/config.toml <<-END
		version = 2
		[$cri]
		sandbox_image = "localhost/tools:1"
		disable_apparmor = true
		cni.bin_dir = "/usr/lib/cni"
		[$cri.containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		options.SystemdCgroup = $([ "$driver" = systemd ] && echo true || echo false)
	END
	cat >$keys/kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		cgroupDriver: $driver
		authentication: {x509: {clientCAFile: $keys/tls.crt}}
		tlsCertFile: $keys/tls.crt
		tlsPrivateKeyFile: $keys/tls.key
		staticPodPath: $keys/manifests
		resolvConf: ""
		makeIPTablesUtilChains: false
		singleProcessOOMKill: true
		featureGates: {KubeletCrashLoopBackOffMax: true}
		crashLoopBackOff: {maxContainerRestartPeriod: 2s}
	END
}

start_api_server() {
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address \
		--secure-port 443 --service-cluster-ip-range 10.96.0.0/24 --allow-privileged \
		--tls-cert-file $keys/tls.crt --tls-private-key-file $keys/tls.key \
		--client-ca-file $keys/tls.crt --authorization-mode RBAC \
		--kubelet-client-certificate $keys/tls.crt --kubelet-client-key $keys/tls.key \
		--kubelet-preferred-address-types InternalIP --service-account-issuer test \
		--service-account-key-file $keys/tls.key --service-account-signing-key-file $keys/tls.key
}

# The guest has no mirror, so the Containerfile's first stage is what the host has built.
build_images() {
	podman build -q --pull-never -f Containerfile --build-context build=built \
		-t "localhost/cgtide:$(dpkg-deb -f cgtide_*.deb Version)" built
	podman build -q --pull-never -f tests/k8s/guest/Containerfile -t localhost/tools:1 tools
	podman images --format '{{.Repository}}:{{.Tag}}' | grep ^localhost | xargs podman save -q -m -o images.tar
	ctr -n k8s.io images import images.tar
} >/dev/null

node_is_ready() {
	api /api/v1/nodes/node | jq -e '.status.conditions[] | select(.type == "Ready").status == "True"' &&
		api /api/v1/namespaces/default/serviceaccounts/default
}

start_node() {
	bring_up_second_cpu
	make_keys
	configure_node
	start containerd
	build_images
}

start_cluster() {
	start etcd --data-dir /run/etcd
	start_api_server
	await "the API server" api /readyz
	start kubelet --config $keys/kubelet.yaml --kubeconfig $KUBECONFIG --node-ip $address
	start kube-controller-manager --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0 \
		--service-account-private-key-file $keys/tls.key --root-ca-file $keys/tls.crt
	start kube-scheduler --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0
	await "the node" node_is_ready
}
