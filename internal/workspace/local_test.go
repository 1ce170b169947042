package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

func (f *fixture) withDefaultLists() *fixture {
	f.t.Helper()
	profile, err := profiles.Load("untrusted", "")
	must(f.t, err)
	f.Policy = profile.Workspace
	return f
}

const writeKey = "echo '-----BEGIN EC PRIVATE KEY-----' > "

func TestTheUsersOwnSecretsAreHidden(t *testing.T) {
	names := []string{
		"terraform.tfstate", "terraform.tfstate.backup", "a/prod.tfvars", "kubeconfig", ".docker/config.json", ".npmrc",
		".pgpass", ".vault-token", "prod.env", ".env~", ".dev.vars",
	}
	f := newFixture(t, "mkdir a .docker; echo secret | tee "+strings.Join(names, " ")+" a/target\n"+
		writeKey+"tls.pem;"+writeKey+"a/TLS.KEY; echo '-----BEGIN CERTIFICATE-----' > cert.pem\n"+
		"ln -s target a/.npmrc; ln .pgpass hard; mkdir a/kubeconfig; touch a/kubeconfig/load.go")
	same(t, f.another("2").open().Hidden(), nil)
	want := slices.Concat(names, []string{"tls.pem", "a/TLS.KEY", "a/target", "hard"})
	same(t, f.withDefaultLists().open().Hidden(), slices.Sorted(slices.Values(want)))
}

func TestCommittedFilesAndPackagesAreNoSecrets(t *testing.T) {
	f := newFixture(t, "mkdir -p test nested; echo a | tee .npmrc edited.env crlf.env test/a.tfvars nested/.npmrc;"+writeKey+"'test/*.key'\n"+
		"(cd nested; "+commitAll+")\n"+commitAll+
		`echo token >> edited.env; printf 'a\r\n' > crlf.env; echo token > staged.env; git add staged.env
		mkdir -p node_modules/x env/lib/site-packages;`+writeKey+"node_modules/x/a.pem;"+writeKey+"env/lib/site-packages/a.pem")
	same(t, f.withDefaultLists().open().Hidden(), []string{"edited.env", "staged.env"})
	sub := f.another("2")
	sub.Root += "/test"
	same(t, sub.open().Hidden(), nil)
}

func TestPendingChangesAreJudgedByTheListsThatTheSessionHad(t *testing.T) {
	f := newFixture(t, "echo a | tee .npmrc prod.env").open()
	f.session("echo b >> .npmrc; touch mise.dev.toml")
	f.expect("m .npmrc", "a mise.dev.toml")
	f.Close()
	same(t, f.withDefaultLists().open().Hidden(), []string{"prod.env"})
	f.expect("m .npmrc", "a mise.dev.toml!")
}
