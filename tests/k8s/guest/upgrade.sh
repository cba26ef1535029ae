# shellcheck shell=bash disable=SC2016 # the dollars are jq's
# An upgrade of the package from an earlier release, whose receiver is down until afterwards.

kill_a_job() {
	systemd-run -q --unit "$1" --collect -p MemoryMax=32M -p MemorySwapMax=0 \
		dd if=/dev/zero of=/dev/null bs=64M count=1
	await "the kill of $1 is reported" journal_has ".event == \"oom_kill\" and .unit == \"$1.service\""
}

# Whether the receiver has each event of that run, as the agent printed it.
run_is_delivered() {
	journalctl -q -u cgtide -o cat | grep -F "$1" | sort >printed
	[ -s printed ] && [ -z "$(grep -F "$1" delivered | sort -u | comm -23 printed -)" ]
}

check_an_upgrade() {
	local run

	mkdir -p /etc/cgtide
	printf 'period = 1s\nhttp = http://127.0.0.1:8081\n' >/etc/cgtide/cgtide.conf
	dpkg -i --force-confold earlier/*.deb >/dev/null
	await "the earlier release runs" journal_has \
		".state == \"started\" and .version == \"$(dpkg-deb -f earlier/cgtide_*.deb Version)\""
	run=$(journalctl -q -u cgtide -o cat | grep '^{' | tail -n 1 | jq -r .run_id)
	kill_a_job before

	await "the upgrade asks nothing" eval 'dpkg -i cgtide_*.deb </dev/null'
	printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n' >answer
	socat TCP-LISTEN:8081,bind=127.0.0.1,fork "SYSTEM:cat answer; cat >>delivered" &
	await "the new release delivers all that the earlier one could not" run_is_delivered "$run"
	say "that was $(wc -l <printed) events"
	kill_a_job after
	await "why explains the new kill" eval 'cgtide why after | grep "OOM-killed at its limit of 32 MiB"'
	await "top shows it" eval 'cgtide top --at now --once | grep after.service'
	await "watch runs beside the service" eval \
		'cgtide watch --source bpf --period 1s --duration 2s | jq -se "any(.event == \"usage\")"'
	dpkg --purge cgtide >/dev/null
}
