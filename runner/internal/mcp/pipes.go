package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessage = 16 << 20
	// maxUnread is what may wait for a server that does not read its input.
	maxUnread = 16 << 20
)

// pipes is the transport to a process. The SDK's own gives up at the first line that is no message, and blocks its
// callers for as long as the server does not read.
type pipes struct {
	conn   *connection
	stdin  *inputBuffer
	stdout *lines
}

func newPipes(conn *connection) *pipes {
	stdin := &inputBuffer{}
	stdin.changed.L = &stdin.mu
	context.AfterFunc(conn.ctx, stdin.end)
	stdout := &lines{conn: conn, messages: make(chan jsonrpc.Message), closed: make(chan struct{})}
	return &pipes{conn: conn, stdin: stdin, stdout: stdout}
}

func (p *pipes) Connect(context.Context) (sdk.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-p.stdout.messages:
		return message, nil
	case <-p.stdout.closed:
	case <-p.conn.ctx.Done():
	}
	return nil, io.EOF
}

func (p *pipes) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err == nil && !p.stdin.add(append(data, '\n')) {
		err = fmt.Errorf("it has left more than %d MiB of its input unread", maxUnread>>20)
		p.conn.drop(err)
	}
	return err
}

func (p *pipes) Close() error {
	p.stdin.end()
	p.stdout.closeOnce.Do(func() { close(p.stdout.closed) })
	return nil
}

// inputBuffer is a process's input, which can be added to without waiting.
type inputBuffer struct {
	mu      sync.Mutex
	changed sync.Cond
	data    bytes.Buffer
	ended   bool
}

// add reports whether there was room.
func (b *inputBuffer) add(data []byte) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data.Len() > maxUnread {
		return false
	}
	b.data.Write(data)
	b.changed.Signal()
	return true
}

func (b *inputBuffer) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	b.changed.Signal()
}

func (b *inputBuffer) Read(into []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.data.Len() == 0 && !b.ended {
		b.changed.Wait()
	}
	return b.data.Read(into)
}

// lines turns a process's stdout into messages, and sets the rest aside.
type lines struct {
	conn     *connection
	messages chan jsonrpc.Message
	// closed is closed when nobody reads messages any more.
	closed    chan struct{}
	closeOnce sync.Once
	partial   []byte
}

func (l *lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(l.partial)+len(piece) > maxMessage {
			err := fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)
			l.partial = nil
			l.conn.drop(err)
			return 0, err
		}
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' {
			l.flush()
		}
	}
	return len(data), nil
}

// flush takes what has come so far as a whole line.
func (l *lines) flush() {
	line := bytes.TrimSpace(bytes.TrimPrefix(l.partial, []byte("\ufeff")))
	l.partial = nil
	// A banner without a line end stands right before the first message.
	start := max(bytes.IndexByte(line, '{'), 0)
	message, err := jsonrpc.DecodeMessage(line[start:])
	if err != nil {
		start = len(line)
	}
	if start > 0 {
		l.conn.reporter.warn("it prints text on stdout, which is for the protocol; `sandbox logs --kind mcp` has the text")
		l.conn.output.stray(line[:start])
	}
	if err != nil {
		return
	}
	if _, isRequest := message.(*jsonrpc.Request); isRequest {
		l.conn.countMessage()
	}
	select {
	case l.messages <- message:
	case <-l.closed:
	case <-l.conn.ctx.Done():
	}
}
