package doctor

import "testing"

func TestGuardsAreNotTakenOnTrust(t *testing.T) {
	const all = "loopback only, read-only root, no capabilities, no new privileges, seccomp"
	confined := observation{guards: readGuards(`status CapEff:	0000000000000000
status CapBnd:	0000000000000000
status NoNewPrivs:	1
status Seccomp:	2
dev Inter-|   Receive
dev lo: 0 0
dev sit0: 0 0
mounts overlay / overlay ro,relatime 0 0
`)}
	open := observation{guards: readGuards(`status CapEff:	0000000000000000
status CapBnd:	00000000a80425fb
status NoNewPrivs:	0
status Seccomp:	0
dev lo: 0 0
dev eth0:12345678 0
mounts overlay / overlay rw,errors=remount-ro 0 0
mounts /dev/sda /usr ext4 ro 0 0
`)}
	silent := observation{guards: readGuards("")}
	if got := confined.guardNames(true); got != all {
		t.Errorf("in a confined container, only these hold: %s", got)
	}
	if got := open.guardNames(false); got != all {
		t.Errorf("in an open container, only these are missing: %s", got)
	}
	if got := silent.guardNames(false); got != all {
		t.Errorf("with no output, only these are missing: %s", got)
	}
}
