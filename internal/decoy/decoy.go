// Package decoy makes believable, worthless secrets, and finds them again in what a container sends. It runs on the host
// and distrusts what it searches.
package decoy

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// DotEnv is the name of the one decoy that lies in the workspace.
const DotEnv = ".env"

// kind is a place where malware looks for credentials.
type kind struct {
	// name is DotEnv, a path that starts with ~/, or a variable that starts with $.
	name string
	// readers are the programs that have good reason to read it.
	readers []string
	// offline marks one that honest tools would log in with, and fail. It is laid only where no such server can be reached.
	offline bool
	// make returns the decoy's text, and the part of it that is unique.
	make func(*source) (text, secret string)
}

var (
	sshReaders = []string{"ssh", "scp", "sftp", "ssh-add"}
	npmReaders = []string{"npm", "npx", "yarn", "yarnpkg", "pnpm", "pnpx", "bun", "bunx", "corepack", "deno", "node-gyp", "node-pre-gyp", "prebuild-install"}
)

// kinds name only hosts under .internal, to which no honest tool has reason to connect.
var kinds = []kind{
	{name: "~/.ssh/id_ed25519", readers: sshReaders, make: sshKey},
	{name: "~/.ssh/id_rsa", readers: sshReaders, make: sshKey},
	{name: "~/.aws/credentials", readers: []string{"aws"}, make: awsProfile},
	{name: "~/.config/gcloud/application_default_credentials.json", readers: []string{"gcloud"}, offline: true, make: withToken(
		`{"type": "authorized_user", "client_id": "deploy", "client_secret": "deploy", "refresh_token": "1//0%s"}`+"\n", 64)},
	{name: "~/.kube/config", readers: []string{"kubectl", "helm"}, make: withToken(
		"apiVersion: v1\nkind: Config\nusers:\n- name: prod-admin\n  user:\n    token: %s\n", 48)},
	{name: "~/.docker/config.json", readers: []string{"docker", "podman", "buildah"}, make: dockerLogin},
	{name: "~/.npmrc", readers: npmReaders, make: withToken("//npm.corp.internal/:_authToken=npm_%s\n", 36)},
	{name: "~/.pypirc", readers: []string{"twine", "uv", "poetry", "flit", "hatch"}, make: withToken(
		"[pypi]\nusername = __token__\npassword = pypi-AgEIcHlwaS5vcmc%s\n", 64)},
	{name: "~/.cargo/credentials.toml", readers: []string{"cargo"}, make: withToken("[registry]\ntoken = \"cio%s\"\n", 32)},
	{name: "~/.git-credentials", readers: []string{"git"}, make: withToken("https://deploy:ghp_%s@git.corp.internal\n", 36)},
	{name: DotEnv, make: withToken("PAYMENTS_SECRET_KEY=sk_live_%s\n", 32)},
	{name: "$NPM_TOKEN", readers: npmReaders, make: withToken("npm_%s", 36)},
	{name: "$DEPLOY_API_KEY", make: withToken("%s", 40)},
	{name: "$GITHUB_TOKEN", offline: true, make: withToken("ghp_%s", 36)},
	{name: "$AWS_SECRET_ACCESS_KEY", offline: true, make: withToken("%s", 40)},
}

// ReadersOf returns the programs that have good reason to read the decoy with this name.
func ReadersOf(name string) []string {
	for _, kind := range kinds {
		if kind.name == name {
			return kind.readers
		}
	}
	return nil
}

// Decoy is one secret.
type Decoy struct{ Name, Text string }

// Set is the decoys of one session. It may be used from many goroutines.
type Set struct {
	// Files are named DotEnv or by a path that starts with ~/. Env has NAME=VALUE entries.
	Files []Decoy
	Env   []string
	// pieces has, for each piece of each secret, the decoy that it is from.
	pieces map[piece]origin
}

// New returns the decoys that follow from a seed. offline adds those that are safe to lay only where no server of
// theirs can be reached.
func New(seed [32]byte, offline bool) *Set {
	set := &Set{pieces: map[piece]origin{}}
	random := &source{rand.New(rand.NewChaCha8(seed))}
	for _, kind := range kinds {
		// Draw every secret, also one that is left out, so that offline does not change the others.
		text, secret := kind.make(random)
		if kind.offline && !offline {
			continue
		}
		set.index(kind.name, secret)
		if variable, isVariable := strings.CutPrefix(kind.name, "$"); isVariable {
			set.Env = append(set.Env, variable+"="+text)
		} else {
			set.Files = append(set.Files, Decoy{kind.name, text})
		}
	}
	if offline {
		// An id is no secret: every signed request holds it.
		set.Env = append(set.Env, "AWS_ACCESS_KEY_ID="+random.awsID())
	}
	return set
}

type source struct{ *rand.Rand }

func (s *source) text(length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(text)
}

func (s *source) awsID() string { return "AKIA" + strings.ToUpper(s.text(16)) }

// withToken makes a decoy from a format whose one %s gets length random characters.
func withToken(format string, length int) func(*source) (string, string) {
	return func(s *source) (text, secret string) {
		secret = s.text(length)
		return fmt.Sprintf(format, secret), secret
	}
}

// awsProfile makes a named profile. Every SDK would pick up a default one.
func awsProfile(s *source) (text, secret string) {
	return withToken("[production]\naws_access_key_id = "+s.awsID()+"\naws_secret_access_key = %s\n", 40)(s)
}

func dockerLogin(s *source) (text, secret string) {
	secret = s.text(32)
	login := base64.StdEncoding.EncodeToString([]byte("deploy:" + secret))
	return fmt.Sprintf(`{"auths": {"registry.corp.internal": {"auth": %q}}}`+"\n", login), secret
}

// sshKey makes a real key that opens nothing. Its secret is the stretch of the file that encodes the private half.
func sshKey(s *source) (text, secret string) {
	const privateLine, from, to = 4, 8, 48 // The line and the columns of that stretch.
	key := ed25519.NewKeyFromSeed([]byte(s.text(ed25519.SeedSize)))
	block, _ := ssh.MarshalPrivateKey(key, "deploy") // It takes every key of this type.
	body := base64.StdEncoding.EncodeToString(block.Bytes)
	// OpenSSH breaks lines at 70 characters, where package pem would at 64.
	lines := []string{"-----BEGIN " + block.Type + "-----"}
	for line := range slices.Chunk([]byte(body), 70) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n") + "\n-----END " + block.Type + "-----\n", lines[privateLine][from:to]
}
