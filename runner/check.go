package runner

import "context"

// CheckModel returns the name of the model that a session in workspace would use for name, which may be empty, or
// why it could not start, such as a missing key. It sends no request.
func CheckModel(ctx context.Context, name, workspace string) (string, error) {
	opened, err := openModel(ctx, name, workspace)
	return opened.name, err
}
