package event

import "time"

// Sink receives events, from any goroutine. A nil Sink drops them.
type Sink func(Event)

// Payload is one of the structs that an Event can carry.
type Payload interface{ event() Event }

// New stamps p with the time.
func New(p Payload) Event {
	e := p.event()
	e.Time = time.Now().UTC()
	return e
}

// Emit sends p as an event of this moment.
func (s Sink) Emit(p Payload) {
	if s != nil {
		s(New(p))
	}
}

// Notice tells the user something.
func (s Sink) Notice(text string) { s.Emit(Message{Role: RoleNotice, Text: text}) }

// Warn tells the user of something that went wrong and did not stop the session.
func (s Sink) Warn(text string) { s.Emit(Message{Role: RoleWarning, Text: text}) }

func (p Message) event() Event     { return Event{Kind: KindMessage, Message: &p} }
func (p Tool) event() Event        { return Event{Kind: KindTool, Tool: &p} }
func (p Approval) event() Event    { return Event{Kind: KindApproval, Approval: &p} }
func (p Output) event() Event      { return Event{Kind: KindOutput, Output: &p} }
func (p Network) event() Event     { return Event{Kind: KindNetwork, Network: &p} }
func (p MCP) event() Event         { return Event{Kind: KindMCP, MCP: &p} }
func (p Profile) event() Event     { return Event{Kind: KindProfile, Profile: &p} }
func (p Container) event() Event   { return Event{Kind: KindContainer, Container: &p} }
func (p Service) event() Event     { return Event{Kind: KindService, Service: &p} }
func (p Process) event() Event     { return Event{Kind: KindProcess, Process: &p} }
func (p Decoy) event() Event       { return Event{Kind: KindDecoy, Decoy: &p} }
func (p Persistence) event() Event { return Event{Kind: KindPersistence, Persistence: &p} }
