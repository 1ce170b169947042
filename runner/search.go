package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/tools"
)

const searchIsOff = "Search is off for this session, because the key's tier or quota does not allow it. Do not call it again."

// searchApproval spares the question where the query could go to any public host anyway.
func searchApproval(network profiles.Network) profiles.Approval {
	if network.Mode == profiles.NetworkPublic {
		return profiles.Allow
	}
	return profiles.Ask
}

// search is a request to the model's provider, and is recorded as a use of the network.
func (s *Session) search(ctx context.Context, query string, approval profiles.Approval) (tools.Result, error) {
	searcher, can := s.model.Model.(chat.Searcher)
	if !can {
		return tools.Result{}, errors.New("this model cannot search")
	}
	text, used, err := searcher.Search(ctx, query)
	s.Count(func(stats *session.Stats) { stats.Add(used) })
	use := event.Network{
		Host: "google-search:443", Protocol: "search", Allowed: true, By: cmp.Or(s.gate.approvesAll(), event.ByUser),
		Reason: "a grounded request to the model's provider", Sent: int64(len(query)), Received: int64(len(text)),
	}
	if approval == profiles.Allow {
		use.By = event.ByProfile
	}
	s.Events().Emit(use)
	if errors.Is(err, chat.ErrNoSearch) {
		s.noSearch.Store(true)
		s.Events().Warn("search is off for this session: " + err.Error())
		return tools.Result{Error: searchIsOff}, nil
	}
	if err != nil && ctx.Err() == nil {
		return tools.Result{Error: "The search failed: " + err.Error()}, nil
	}
	return tools.Result{Output: text}, err
}
