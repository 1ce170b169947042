package kubernetes

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	gorilla "github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/sandbox/sandbox/internal/bounded"
)

// execProtocol is spoken by every release of Kubernetes, and the API passes it to the node untranslated. Each message
// begins with the number of its channel.
const execProtocol = "v4.channel.k8s.io"

const (
	channelStdin = iota
	channelStdout
	channelStderr
)

// maxMessage fits in one frame of the connection. A node takes each frame for a message.
const maxMessage = 32 << 10

// stream is the stdio of a program that runs in a pod's loader. Unlike that of an attach, none of it is logged.
type stream struct {
	conn   *gorilla.Conn
	stderr bounded.Tail
	// unread is the rest of a message from stdout, or nil.
	unread io.Reader

	writing sync.Mutex
	message []byte
}

// exec starts a program in a pod's loader.
func (e *Engine) exec(ctx context.Context, name string, argv ...string) (*stream, error) {
	transport, holder, err := websocket.RoundTripperFor(e.config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	query := url.Values{"container": {loaderName}, "command": argv, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.address(e.podsPath(name, "exec"), query), nil)
	if err != nil {
		return nil, err
	}
	conn, err := websocket.Negotiate(transport, holder, request, execProtocol)
	if err != nil {
		return nil, e.explain(asRefusal(err))
	}
	return &stream{conn: conn}, nil
}

// asRefusal returns the API's answer to a handshake that failed, if it gave one.
func asRefusal(err error) error {
	var upgrade *httpstream.UpgradeFailureError
	if !errors.As(err, &upgrade) {
		return err
	}
	var status *apierrors.StatusError
	if errors.As(upgrade.Cause, &status) {
		return &refusal{Code: int(status.ErrStatus.Code), Message: status.ErrStatus.Message}
	}
	return &refusal{Code: http.StatusBadGateway, Message: upgrade.Cause.Error()}
}

// Read returns stdout, and keeps the end of stderr on the way.
func (s *stream) Read(p []byte) (int, error) {
	for {
		if s.unread == nil {
			if err := s.nextMessage(); err != nil {
				return 0, err
			}
			continue
		}
		n, err := s.unread.Read(p)
		if errors.Is(err, io.EOF) {
			s.unread, err = nil, nil
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

func (s *stream) nextMessage() error {
	_, message, err := s.conn.NextReader()
	if errors.As(err, new(*gorilla.CloseError)) {
		return io.EOF
	}
	if err != nil {
		return err
	}
	var channel [1]byte
	// An empty message says nothing, and a broken one fails the next read.
	_, _ = io.ReadFull(message, channel[:])
	switch channel[0] {
	case channelStdout:
		s.unread = message
	case channelStderr:
		_, _ = io.Copy(&s.stderr, message)
	}
	return nil
}

func (s *stream) Write(p []byte) (written int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for chunk := range slices.Chunk(p, maxMessage) {
		s.message = append(s.message[:0], channelStdin)
		s.message = append(s.message, chunk...)
		if err := s.conn.WriteMessage(gorilla.BinaryMessage, s.message); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// readLine returns the next line without its newline, or the start of a long one. It reads no byte past that.
func (s *stream) readLine() (string, error) {
	const maxLine = 200
	var line strings.Builder
	next := make([]byte, 1)
	for line.Len() < maxLine {
		if _, err := io.ReadFull(s, next); err != nil {
			return "", err
		}
		if next[0] == '\n' {
			break
		}
		line.WriteByte(next[0])
	}
	return line.String(), nil
}

// close ends the program's stdin. It can be called twice.
func (s *stream) close() { _ = s.conn.Close() }
