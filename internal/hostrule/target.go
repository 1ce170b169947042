package hostrule

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Loopback is the name that stands for the host's loopback inside a sandbox.
const Loopback = "host.sandbox.internal"

const (
	// maxName and maxLabel are the limits of DNS on a name, and on each part of it.
	maxName  = 253
	maxLabel = 63
	// maxSpelling bounds a name as it was written, before an international one is turned into ASCII.
	maxSpelling = 1024
)

// Target is where a connection goes. Equal targets compare equal, however they were spelled.
type Target struct {
	// Host is a result of Normalize.
	Host string
	Port uint16
}

// ParseTarget reads HOST:PORT, or HOST alone if defaultPort is not zero.
func ParseTarget(hostport string, defaultPort uint16) (Target, error) {
	host, port, err := split(hostport)
	if err != nil {
		return Target{}, err
	}
	port = cmp.Or(port, defaultPort)
	if port == 0 {
		return Target{}, errors.New("the port is missing")
	}
	host, err = Normalize(host)
	if err != nil {
		return Target{}, err
	}
	return Target{Host: host, Port: port}, nil
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// Addr returns the target's address, if it is one and not a name.
func (t Target) Addr() (netip.Addr, bool) {
	addr, err := netip.ParseAddr(t.Host)
	return addr, err == nil
}

// Rule returns the rule that a user would write to allow t: the bare name for the web's ports, else with the port.
func (t Target) Rule() Rule {
	if !isAddress(t.Host) && t.Host != Loopback && isWebPort(t.Port) {
		return Rule{host: t.Host}
	}
	return Rule{host: t.Host, port: t.Port}
}

// Normalize returns the one spelling of a host: a name in lower-case ASCII with no trailing dot, or an address in its
// canonical form, without brackets. It refuses what only some resolvers read as an address, such as 0x7f.1.
func Normalize(host string) (string, error) {
	if len(host) > maxSpelling {
		return "", errors.New("the name is too long")
	}
	name := host
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		mapping := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
		name, err = mapping.ToASCII(name)
		if err != nil || !utf8.ValidString(host) {
			return "", errors.New("it is not a valid international name")
		}
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if addr, err := netip.ParseAddr(name); err == nil {
		if addr.Zone() != "" {
			return "", errors.New("an address cannot name an interface")
		}
		return addr.Unmap().String(), nil
	}
	if err := checkName(name); err != nil {
		return "", err
	}
	return name, nil
}

func checkName(name string) error {
	if name == "" {
		return errors.New("the name is empty")
	}
	if len(name) > maxName {
		return errors.New("the name is too long")
	}
	if name[0] == '-' {
		return errors.New("a name cannot start with a hyphen")
	}
	var last string
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel {
			return fmt.Errorf("each part of a name has 1 to %d characters", maxLabel)
		}
		if rest := strings.TrimLeft(label, "abcdefghijklmnopqrstuvwxyz0123456789-_"); rest != "" {
			return fmt.Errorf("a name cannot hold %q", rest[0])
		}
		last = label
	}
	// Some resolvers read a name that ends in a number as an address.
	if isNumber(last) {
		return errors.New("an IPv4 address is four decimal numbers up to 255, with no leading zeros")
	}
	return nil
}

// isNumber reports whether a label is a decimal or a hexadecimal number.
func isNumber(label string) bool {
	if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// split cuts off the port, which is zero if there is none, and the brackets of an IPv6 address.
func split(hostport string) (host string, port uint16, err error) {
	var digits string
	var hasPort bool
	switch {
	case strings.HasPrefix(hostport, "["):
		var rest string
		var closed bool
		host, rest, closed = strings.Cut(hostport[1:], "]")
		digits, hasPort = strings.CutPrefix(rest, ":")
		endsWell := hasPort || rest == ""
		if !closed || !endsWell || !strings.Contains(host, ":") {
			return "", 0, errors.New("brackets go around an IPv6 address")
		}
	case strings.Count(hostport, ":") == 1:
		host, digits, hasPort = strings.Cut(hostport, ":")
	default:
		host = hostport
	}
	if !hasPort {
		return host, 0, nil
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || n == 0 {
		return "", 0, errors.New("a port is a number from 1 to 65535")
	}
	return host, uint16(n), nil
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }
