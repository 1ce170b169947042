package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	maxWait      = 5 * time.Minute
	// With backoffs that triple, the attempts at an outage span about two minutes.
	outageAttempts = 10
	glitchAttempts = 3
)

// retryable is a failure that is worth another attempt.
type retryable struct {
	error
	// attempts bounds the failures of this sort in one request.
	attempts int
	// wait is the pause that the server asked for, if it did.
	wait time.Duration
	// rateLimit says that other requests to the server would be refused too.
	rateLimit bool
}

func (r retryable) Unwrap() error { return r.error }

// Outage marks a temporary failure, which is retried for about two minutes. wait is what the server asked for, or 0.
func Outage(err error, wait time.Duration) error {
	return retryable{error: err, attempts: outageAttempts, wait: wait}
}

// Glitch marks a failure that is retried only twice, because waiting longer would not help.
func Glitch(err error) error { return retryable{error: err, attempts: glitchAttempts} }

// retry runs attempt until it succeeds or fails for good. Each attempt makes its request with the context that it is
// given, through a client from [Client].
func (e Endpoint) retry(ctx context.Context, progress func(chat.Progress), attempt func(context.Context, *Exchange) error) error {
	failures := map[int]int{} // counted apart for outages and glitches, keyed by their limit on attempts
	backoff := firstBackoff
	shared := sharedPauses(ctx)
	for n := 1; ; n++ {
		if err := shared.await(ctx, e.Host, progress); err != nil {
			return err
		}
		err := e.exchange(ctx, attempt)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		var again retryable
		if !errors.As(err, &again) {
			return err
		}
		failures[again.attempts]++
		if failures[again.attempts] >= again.attempts {
			return fmt.Errorf("%w (tried %d times)", again.error, n)
		}
		if again.wait > maxWait {
			return fault.New(fault.Failed, again.error, fmt.Sprintf(
				"The server asks for a wait of %s. Resume the session then, or choose another model with --model.", again.wait.Round(time.Second)))
		}
		wait := max(again.wait, backoff+rand.N(backoff/4))
		backoff = min(3*backoff, maxBackoff)
		if again.rateLimit {
			shared.extend(e.Host, wait)
		}
		progress(chat.Progress{Retry: fmt.Sprintf("%v; trying again in %s", again.error, wait.Round(100*time.Millisecond))})
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}
