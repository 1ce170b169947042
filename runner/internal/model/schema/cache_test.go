package schema

import (
	"encoding/json"
	"testing"

	"github.com/sandbox/sandbox/tools"
)

func TestACacheFitsAgainOnlyAfterAChange(t *testing.T) {
	var cache Cache
	declarations := tools.Builtin()
	first := cache.Fit(declarations)
	cache.Fit(nil)
	again := cache.Fit(tools.Builtin())
	if &again.Declarations[0] != &first.Declarations[0] {
		t.Error("the same declarations were fitted again")
	}

	declarations[0].Description = "Changed."
	if got := cache.Fit(declarations).Declarations[0].Description; got != "Changed." {
		t.Errorf("after a change the description is %q", got)
	}
	const other = `{"type":"object","properties":{}}`
	declarations[0].Schema = json.RawMessage(other)
	if got := cache.Fit(declarations).Declarations[0].Schema; string(got) != other {
		t.Errorf("after a change the schema is %s", got)
	}
}
