package runner

import "github.com/sandbox/sandbox/tools"

// What a model reads is sent again with every later request. These are bytes of text.
const (
	smallestRead = 8_000
	usualRead    = 48_000
)

// readLimit is how much text one call may read: a quarter of the model's room at most, and of a single file no more
// than usualRead unless the model names its last line. It is zero for an MCP client, which minds its own context.
func (s *Session) readLimit(args tools.Args) int {
	if s.cfg.ForClient {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := max(int(s.model.room())*bytesPerToken/4, smallestRead)
	if file, is := args.(tools.ReadFile); is && file.EndLine == 0 {
		return min(limit, usualRead)
	}
	return limit
}
