package schema

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/tools"
)

func TestBuiltinToolsNeedNoChange(t *testing.T) {
	builtin := tools.Builtin()
	set := Fit(builtin)
	if len(set.Skipped) > 0 {
		t.Fatal(set.Skipped)
	}
	for i, d := range set.Declarations {
		if d.Name != builtin[i].Name || string(d.Schema) != string(builtin[i].Schema) {
			t.Errorf("%s was changed to %s %s", builtin[i].Name, d.Name, d.Schema)
		}
	}
}

func TestNamesAreValidDistinctAndReversible(t *testing.T) {
	long := strings.Repeat("n", 70)
	all := []tools.Declaration{{Name: "a_b"}, {Name: "a.b"}, {Name: "a/b"}, {Name: "9"}, {Name: ""}, {Name: "名"}, {Name: long + "a"}, {Name: long + "b"}}
	for i := len(all); i <= maxTools; i++ {
		all = append(all, tools.Declaration{Name: "t" + strconv.Itoa(i)})
	}
	set, valid := Fit(all), regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,62}$`)
	if len(set.Declarations) != maxTools || len(set.Skipped) != 1 {
		t.Fatalf("%d declared; skipped: %v", len(set.Declarations), set.Skipped)
	}
	for i, d := range set.Declarations {
		if !valid.MatchString(d.Name) || set.Original(d.Name) != all[i].Name {
			t.Errorf("%q became %q", all[i].Name, d.Name)
		}
	}
}

func TestSchemas(t *testing.T) {
	property := func(schema string) string { return `{"properties":{"p":` + schema + `},"type":"object"}` }
	for given, want := range map[string]string{
		`{"$schema":"x"}`: `{"properties":{},"type":"object"}`,
		property(`{"minimum":1,"exclusiveMinimum":true,"exclusiveMaximum":false}`): property(`{"exclusiveMinimum":1}`),
		property(`{"items":[{"$ref":"#/gone"}]}`):                                  property(`{"items":{"anyOf":[{}]}}`),
		property(`{"properties":{"a":{}},"required":["a","b"]}`):                   property(`{"properties":{"a":{}},"required":["a"]}`),
		property(`{"required":true,"maxLength":100000}`):                           property(`{}`),
		property(`{"default":{"$schema":1},"$ref":"#"}`):                           property(`{"default":{"$schema":1},"$ref":"#"}`),
		`{"required":["p"],"properties":{"p":{"$ref":"#"}}}`:                       "its schema requires # to contain itself",
		property(strings.Repeat(`{"items":`, 30) + "{}" + strings.Repeat("}", 30)): "its schema is nested more than 20 deep",
		`{"type":"string"}`: "its arguments are not an object",
		`{"type":{}}`:       "its arguments are not an object",
		`[`:                 "its schema is not a JSON object",
	} {
		got, err := fitSchema([]byte(given))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}
