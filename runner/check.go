package runner

import "context"

// CheckModel returns the name of the model that a session would use for name, which may be empty, or why it could
// not start, such as a missing key. It sends no request.
func CheckModel(ctx context.Context, name string) (string, error) {
	opened, err := openModel(ctx, name)
	return opened.name, err
}
