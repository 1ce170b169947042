package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/session/chat"
)

// countingTransport answers every request without reading it.
type countingTransport struct{ requests int }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.requests++
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestOversizedRequestIsNotSent(t *testing.T) {
	base := &countingTransport{}
	send := func(size int64) error {
		return Endpoint{idle: time.Minute}.retry(t.Context(), func(chat.Progress) {}, func(ctx context.Context, _ *Exchange) error {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://model.invalid", strings.NewReader("{}"))
			if err != nil {
				return err
			}
			req.ContentLength = size
			resp, err := Client(base).Do(req)
			if err != nil {
				return err
			}
			return resp.Body.Close()
		})
	}
	if err := send(maxRequest + 1); !errors.Is(err, chat.ErrContextLimit) || base.requests != 0 {
		t.Errorf("over the limit: %v, after %d requests", err, base.requests)
	}
	if err := send(maxRequest); err != nil || base.requests != 1 {
		t.Errorf("at the limit: %v, after %d requests", err, base.requests)
	}
}
