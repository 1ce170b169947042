package manual_test

import (
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/testing/agenttest"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

func TestTheGuidePrintsWhatItShows(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	machine.NeedPrograms(t, "node", "npm", "curl", "perl")
	u := harness.New(t)
	// The guide's project needs one package. This stands in for it.
	ms := registry.Files{
		"package/package.json": `{"name": "ms", "version": "2.1.3"}`,
		"package/index.js":     `module.exports = (days) => parseInt(days) * 24 * 60 * 60 * 1000;`,
	}
	u.Setenv("npm_config_registry=" + u.Serve(registry.NPMTarballs(t, ms.Tarball(t))).LocalURL)

	guide := readPage(t, "docs/guide.md")
	newReader(u).follow(guide.name, guide.blocks)
}

func TestTheReadmePrintsWhatItShows(t *testing.T) {
	t.Parallel()
	machine.NeedPrograms(t, "node", "npm", "curl")
	u := harness.New(t)
	agent := agenttest.Gemini
	agent.Registry(u)
	server := agent.Server(t, func(r fakemodel.Request) fakemodel.Step {
		hasResult := func(part chat.Part) bool { return part.Result != nil }
		if slices.Contains(r.Tools, agent.ShellTool) && !slices.ContainsFunc(r.History[len(r.History)-1].Parts, hasResult) {
			return agent.Shell(`echo '- A discount is a percentage.' > CHANGES.md`)
		}
		return fakemodel.Say("I wrote CHANGES.md.")
	})
	u.Setenv(server.Env()...)
	u.Setenv("SANDBOX_MODEL=replay:" + u.Path("examples/demo/replay.json"))

	readme := readPage(t, "README.md")
	newReader(u).follow(readme.name, readme.blocks)
}
