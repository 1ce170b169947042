package sandbox

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/gateway"
	"github.com/sandbox/sandbox/sandbox/internal/link"
)

const unfilteredNotice = "Nothing is traced under this runtime. Without the proxy, programs reach names on ports 22, 80, 443 " +
	"and those that you allow. Any other port, and any bare address, fails with no question and no record."

// serveDirect returns the handler of the connections that programs make without the proxy.
func (c *container) serveDirect(st stage) func(link.Connection) {
	return func(conn link.Connection) {
		if service := c.services.find(conn.Client.To.Host); service != nil {
			service.serve(conn)
			return
		}
		st.network.gateway.ServeDirect(gateway.Direct{
			Conn: conn, To: conn.Client.To.String(), Opened: conn.Opened, Forwarded: st.policy.Forwarded(),
		})
	}
}

// forwards lists where ports of the container's localhost lead.
func (st stage) forwards() []wire.Destination {
	forwards := serviceForwards(st.policy.Profile.Services)
	for _, port := range st.policy.Forwarded() {
		forwards = append(forwards, wire.Destination{Host: hostrule.Loopback, Port: port})
	}
	return forwards
}

// namedPorts lists the ports that the policy names, for a guest that has to listen on them in advance.
func (st stage) namedPorts() []uint16 {
	var ports []uint16
	for _, service := range st.services {
		ports = append(ports, service.Ports...)
	}
	for _, entry := range slices.Concat(st.policy.Network().Allow, st.policy.RememberedHosts(), st.network.gateway.Grants()) {
		if port, named := portOf(entry); named {
			ports = append(ports, port)
		}
	}
	return ports
}

func portOf(entry string) (port uint16, named bool) {
	target, err := hostrule.ParseTarget(strings.TrimPrefix(entry, "*."), 0)
	return target.Port, err == nil
}

// expectPort tells a guest that has no filter of the port in an entry that has just been granted.
func (s *Session) expectPort(entry string) {
	_, c := s.current()
	port, named := portOf(entry)
	if named && c.wait(s.life) == nil && c.hello.Unfiltered {
		_ = c.link.Expect(s.life, port) // If the container has broken, the next one gets the port as it starts.
	}
}
