package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/genai"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/runner/internal/model/transport"
)

// Search implements [chat.Searcher], with a request of its own: not every model can both search and call functions.
func (m *Model) Search(ctx context.Context, query string) (text string, used chat.Usage, err error) {
	if strings.TrimSpace(query) == "" {
		return "", used, errors.New("the query is empty")
	}
	var grounding *genai.GroundingMetadata
	search := func(ctx context.Context, a transport.Attempt) (chat.Reply, error) {
		config := &genai.GenerateContentConfig{Tools: []*genai.Tool{{GoogleSearch: &genai.GoogleSearch{}}}}
		s := &stream{Attempt: a}
		if err := s.read(m.models.GenerateContentStream(ctx, m.name, genai.Text(query), config)); err != nil {
			return chat.Reply{}, m.classifySearch(err, a)
		}
		grounding = s.grounding
		return m.buildReply(s)
	}
	req := chat.Request{History: []chat.Message{chat.Say(chat.User, query)}}
	reply, err := m.endpoint.Generate(ctx, req, schema.Set{}, nil, search)
	if err != nil {
		return "", used, err
	}
	return cite(reply.Message.Text(), grounding), reply.Usage, nil
}

// classifySearch tells a key whose tier has no search from a passing limit. Both get a 429, but only the second is told
// when to try again.
func (m *Model) classifySearch(cause error, a transport.Attempt) error {
	api, fromServer := errors.AsType[genai.APIError](cause)
	if fromServer && api.Code == http.StatusTooManyRequests {
		wait, exhausted := quota(api)
		if exhausted || wait == 0 && a.Exchange.RetryAfter == 0 {
			return fmt.Errorf("%w: %w", chat.ErrNoSearch, m.endpoint.Answered(api.Code, api.Message))
		}
	}
	return m.classify(cause, a)
}

// cite marks each supported passage of text with the numbers of its sources, and lists those.
func cite(text string, g *genai.GroundingMetadata) string {
	var sources strings.Builder
	numbers := map[int32]int{} // of the sources, by the index of their chunk
	if g != nil {
		for i, chunk := range g.GroundingChunks {
			if chunk != nil && chunk.Web != nil && chunk.Web.URI != "" {
				numbers[int32(i)] = len(numbers) + 1
				fmt.Fprintf(&sources, "\n[%d] %s (%s)", len(numbers), cmp.Or(chunk.Web.Title, "Untitled"), chunk.Web.URI)
			}
		}
	}
	if len(numbers) == 0 {
		return transport.WithNote(text, "The search gave no sources for this.")
	}

	marks := map[int][]int{} // the numbers that go at each offset in text
	for _, support := range g.GroundingSupports {
		if support == nil || support.Segment == nil {
			continue
		}
		end := segmentEnd(text, support.Segment)
		for _, i := range support.GroundingChunkIndices {
			if n, ok := numbers[i]; ok && !slices.Contains(marks[end], n) {
				marks[end] = append(marks[end], n)
			}
		}
	}
	var out strings.Builder
	from := 0
	for _, end := range slices.Sorted(maps.Keys(marks)) {
		out.WriteString(text[from:end])
		for _, n := range marks[end] {
			fmt.Fprintf(&out, "[%d]", n)
		}
		from = end
	}
	return out.String() + text[from:] + "\n\nSources:" + sources.String()
}

// segmentEnd finds where a passage ends. Its offsets count bytes within one part, and text is all parts joined, so
// the passage's own words decide when the two disagree.
func segmentEnd(text string, s *genai.Segment) int {
	end := min(max(int(s.EndIndex), 0), len(text))
	if !strings.HasSuffix(text[:end], s.Text) {
		if start := strings.Index(text, s.Text); start >= 0 {
			return start + len(s.Text)
		}
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return end
}
