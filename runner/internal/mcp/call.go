package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/tools"
)

const defaultCallTimeout = 10 * time.Minute

// Tool is a tool that a server offers. Its declaration is one that every model takes, and is never ReadOnly: that
// would be the server's own word.
type Tool struct {
	tools.Declaration
	// Server is the alias, and Original the server's name for the tool.
	Server, Original string
	// Trusted says that the settings spare the question.
	Trusted bool

	server *server
}

// Call sends args, a JSON object, as they are. What goes wrong is in the result; an error means that ctx ended, and
// the server has then been told to stop. A call is never sent twice, since it may have had its effect.
func (t Tool) Call(ctx context.Context, args json.RawMessage) (tools.Result, error) {
	conn, err := t.server.connection(ctx)
	if err != nil {
		return tools.Result{Error: err.Error()}, ctx.Err()
	}
	limit := t.server.timeout(defaultCallTimeout)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := conn.session.CallTool(limited, &sdk.CallToolParams{Name: t.Original, Arguments: args})
	if errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed) {
		conn.drop(err)
	}
	var problem string
	switch {
	case err == nil && result.NeedsInput():
		problem = "asks for input from the user or the model, which is not supported."
	case err == nil:
		return convert(result, conn.reporter.secrets), nil
	case ctx.Err() != nil:
		return tools.Result{}, ctx.Err()
	case !conn.alive():
		problem = "ended during the call, which may or may not have had its effect. It starts again for the next one. The cause: " +
			conn.explain(err)
	case limited.Err() != nil:
		problem = fmt.Sprintf("did not answer within %s, and was told to stop the call%s", limit, conn.output.quote())
	default:
		problem = "failed the call: " + conn.reporter.quotable(err)
	}
	return tools.Result{Error: "The MCP server " + t.Server + " " + problem}, nil
}
