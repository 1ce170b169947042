package runner

import "context"

// system returns the system prompt. Providers cache what a request shares with the one before, and Claude's thinking
// is bound to it, so the prompt stays as it was first sent until the history is rewritten, the profile changes or the
// user refreshes it. What changes meanwhile, such as a note or an allowed host, reaches the model in the conversation.
func (s *Session) system(ctx context.Context) (string, error) {
	if pinned := s.pinnedSystem.Load(); pinned != nil {
		return *pinned, nil
	}
	remembered, err := s.Memory(ctx, false)
	if err != nil {
		return "", err
	}
	opening, err := s.opening(ctx)
	if err != nil {
		return "", err
	}
	system := systemPrompt(s.Session.Status(), s.cfg.Interactive) + opening + remembered
	s.pinnedSystem.Store(&system)
	return system, nil
}

// renewSystem has the next request write the system prompt anew.
func (s *Session) renewSystem() {
	s.pinnedSystem.Store(nil)
	s.instructionLog.forgetHistory()
}
