package kubernetes

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/wire"
)

// TryFence implements engine.Fenced. The listener's pod lacks the label that our policy selects, so that only the
// sandbox's own side can stop a packet.
func (c *running) TryFence(ctx context.Context) (passed []string, err error) {
	e, spec := c.engine, c.spec
	spec.Companion = true
	p := e.planLoader(spec)
	name := p.pod.Metadata.Name
	listener, err := e.launch(ctx, spec, p, wire.RoleListen, func(*stream, pod) error { return nil })
	if err != nil {
		return nil, fmt.Errorf("start a listener: %w", err)
	}
	defer func() { err = e.abandon(ctx, name, err) }()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	context.AfterFunc(ctx, listener.close)
	address, err := e.podAddress(ctx, name)
	if err != nil {
		return nil, err
	}
	// The sandbox's pod sends one word to the listener, and then the listener's own pod sends another. When the second
	// arrives, we know that the listener works, and that the first is not still on its way.
	word, control := rand.Text(), rand.Text()
	if err := e.knock(ctx, c.name, address, word); err != nil {
		return nil, err
	}
	if err := e.knock(ctx, name, address, control); err != nil {
		return nil, err
	}
	heard := map[string]bool{}
	const maxHeard = 100
	for !heard["tcp "+control] || !heard["udp "+control] {
		line, err := listener.readLine()
		if err != nil || len(heard) > maxHeard {
			return nil, fmt.Errorf("the listener in the pod %s does not hear even itself, so the check would show nothing", name)
		}
		heard[line] = true
	}
	for _, protocol := range []string{"tcp", "udp"} {
		if heard[protocol+" "+word] {
			passed = append(passed, strings.ToUpper(protocol))
		}
	}
	return passed, nil
}

func (e *Engine) podAddress(ctx context.Context, name string) (string, error) {
	began := time.Now()
	for {
		p, err := e.pod(ctx, name)
		if err != nil || p.Status.PodIP != "" {
			return p.Status.PodIP, err
		}
		if err := backOff(ctx, began); err != nil {
			return "", err
		}
	}
}

// knock sends a word to an address from a pod's loader. The loader shares the sandbox's network, but runs no guest that
// would pass the connection to the gateway.
func (e *Engine) knock(ctx context.Context, from, address, word string) error {
	s, err := e.exec(ctx, from, wire.LoaderGuest, wire.RoleKnock, address, word)
	if err != nil {
		return err
	}
	defer s.close()
	defer context.AfterFunc(ctx, s.close)()
	if err := s.exchange(nil, wire.SaidReady); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, s)
	return err
}

var _ engine.Fenced = (*running)(nil)
