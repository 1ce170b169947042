package packages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func TestMirrorsOfYarnUVMavenAndRubyGems(t *testing.T) {
	m := mirrorsOf(t, map[string]string{
		".yarnrc":            "# yarn lockfile v1\r\n\r\nregistry \"https://me:CANARY@yarn1.test/\"\r\n",
		".yarnrc.yml":        "\ufeffnpmRegistryServer: \"http://localhost:4873\" # ours\r\nnpmAuthToken: CANARY\r\n",
		".config/uv/uv.toml": "[[index]]\nurl = 'https://me:CANARY@uv.test/simple'\ndefault = true\n[[index]]\nurl = 'https://torch.test/whl'\nexplicit = true\n",
		".m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><id>corp</id><password>CANARY</password></server></servers>
			<mirrors><!-- ours --><mirror><id>corp</id><mirrorOf>*</mirrorOf><url> https://maven.test/all </url></mirror>
			<mirror><id>off</id><url>http://0.0.0.0/</url><blocked>true</blocked></mirror></mirrors></settings>`,
		".gemrc":         "---\n:backtrace: false\n:sources:\n- https://me:CANARY@gems.test/\n",
		".bundle/config": "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://bundle.test\"\nBUNDLE_BUNDLE__TEST: \"me:CANARY\"\n",
	}, map[string]string{"UV_INDEX": "corp=https://uv2.test/simple"})
	wantEnv := []string{
		"COREPACK_NPM_REGISTRY=https://yarn1.test", "npm_config_globalconfig=" + npmrcPath,
		"YARN_NPM_REGISTRY_SERVER=http://host.sandbox.internal:4873", "YARN_UNSAFE_HTTP_WHITELIST=host.sandbox.internal",
		"UV_DEFAULT_INDEX=https://uv.test/simple", "UV_INDEX=https://uv2.test/simple", "MAVEN_OPTS=-Dmaven.conf=" + mavenFolder,
		"GEMRC=" + gemrcPath, "BUNDLE_MIRROR__RUBYGEMS__ORG=https://bundle.test",
	}
	const wantHosts = "[yarn1.test:443 host.sandbox.internal:4873 torch.test:443 uv.test:443 uv2.test:443 maven.test:443 gems.test:443 bundle.test:443]"
	if diff := cmp.Diff(wantEnv, m.Env) + cmp.Diff(wantHosts, fmt.Sprint(m.Hosts)); diff != "" || m.Warnings != nil {
		t.Error(diff, m.Warnings)
	}
	files := fmt.Sprint(m.Files)
	if strings.Contains(files, "CANARY") || !strings.Contains(files, "<url>https://maven.test/all</url>") || !strings.Contains(files, `- "https://gems.test/"`) {
		t.Errorf("the files are %s", files)
	}
}

func TestBrokenSettingsAreNamedAndNotQuoted(t *testing.T) {
	for _, name := range []string{".yarnrc.yml", ".config/uv/uv.toml", ".m2/settings.xml", ".gemrc", ".bundle/config"} {
		m := mirrorsOf(t, map[string]string{name: "[<CANARY"}, nil)
		if len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0], name) || strings.Contains(m.Warnings[0], "CANARY") {
			t.Errorf("%s gave %q", name, m.Warnings)
		}
	}
}

func TestSettingsAreReadHoweverTheyWereSaved(t *testing.T) {
	const maven = `<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://mirror.test</url></mirror></mirrors></settings>`
	inUTF16 := func(text string) string {
		data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
		return string(data)
	}
	for name, files := range map[string]map[string]string{
		"Maven in UTF-16":  {".m2/settings.xml": inUTF16(`<?xml version="1.0" encoding="UTF-16"?>` + maven)},
		"Maven in Latin-1": {".m2/settings.xml": "<?xml version='1.0' encoding='ISO-8859-1'?><!-- caf\xe9 -->" + maven},
		"npm in UTF-16":    {".npmrc": inUTF16("registry=https://mirror.test\r\n")},
		"Yarn in Latin-1":  {".yarnrc.yml": "# caf\xe9\nnpmRegistryServer: https://mirror.test\n"},
	} {
		m := mirrorsOf(t, files, nil)
		if fmt.Sprint(m.Hosts) != "[mirror.test:443]" || m.Warnings != nil {
			t.Errorf("%s gave %+v", name, m)
		}
	}
}

func mirrorsOf(t *testing.T, files, env map[string]string) Mirrors {
	home := t.TempDir()
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return FindMirrors(home, func(name string) string { return strings.ReplaceAll(env[name], "~", home) })
}

func TestMirrorsComeWithoutTheirTokens(t *testing.T) {
	m := mirrorsOf(t, map[string]string{
		"goenv": "GOPROXY=https://me:CANARY@go.test/a|go2.test,direct\nGOPRIVATE=corp.test/*\nGOSUMDB=sum.test+key https://me:CANARY@db.test\nGOAUTH=CANARY\n",
		".npmrc": "\ufeffregistry = \"http://localhost:4873/\"\r\n; registry=https://old.test\r\n//npm.test/:_authToken=CANARY\r\n" +
			"@corp:registry=https://${CANARY}@npm.test/@corp/?key=CANARY ; ours\r\n",
		".config/pip/pip.conf": "[global]\nindex_url = http://me:CAN@ARY@pip.test/simple\ntrusted-host: pip.test\nextra-index-url =\n  # near\n  http://127.0.0.1:3141/a\n  https://pip2.test\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = 'corp'\n[source.corp]\nregistry = 'sparse+https://cargo.test/index/'\n" +
			"[registries.own]\nindex = 'https://CANARY@git.test/index'\ntoken = 'CANARY'\n",
	}, map[string]string{"GOENV": "~/goenv"})
	wantEnv := []string{
		"GOPROXY=https://go.test/a|https://go2.test,direct", "GOPRIVATE=corp.test/*", "GOSUMDB=sum.test+key https://db.test",
		"COREPACK_NPM_REGISTRY=http://host.sandbox.internal:4873", "npm_config_globalconfig=" + npmrcPath,
		"PIP_INDEX_URL=http://pip.test/simple", "PIP_EXTRA_INDEX_URL=http://host.sandbox.internal:3141/a https://pip2.test",
		"PIP_TRUSTED_HOST=pip.test host.sandbox.internal:3141",
	}
	wantFiles := []File{
		{npmrcPath, "@corp:registry=https://npm.test/@corp/\nregistry=http://host.sandbox.internal:4873/\n"},
		{cargoPath, "[source.crates-io]\nreplace-with = \"sandbox-mirror\"\n[source.sandbox-mirror]\nregistry = \"sparse+https://cargo.test/index/\"\n" +
			"[registries.\"own\"]\nindex = \"https://git.test/index\"\n"},
	}
	const wantHosts = "[go.test:443 go2.test:443 db.test:443 npm.test:443 host.sandbox.internal:4873 pip.test:80 " +
		"host.sandbox.internal:3141 pip2.test:443 cargo.test:443 git.test:443]"
	if diff := cmp.Diff(wantEnv, m.Env) + cmp.Diff(wantFiles, m.Files) + cmp.Diff(wantHosts, fmt.Sprint(m.Hosts)); diff != "" || m.Warnings != nil {
		t.Error(diff, m.Warnings)
	}
}

func TestAMirrorThatMayHideATokenIsLeftOut(t *testing.T) {
	for _, address := range []string{
		"https://npm.test/CANARY0123456789ab/npm/", "https://npm.test/${CANARY}/", "https://me:12/CANARY@npm.test/", "https://me:CANARY/x@npm.test/", "file:///CANARY",
		"https://npm.test/auth/123e4567-e89b-12d3-a456-426614174000/npm/", "https://npm.test/1ab2-CANARY0123456789ab/", "https://npm.test/t=CANARY0123456789ab.x/",
	} {
		m := mirrorsOf(t, nil, map[string]string{"npm_config_registry": address})
		if len(m.Hosts)+len(m.Env) != 0 || len(m.Warnings) != 1 || strings.Contains(m.Warnings[0], "CANARY") {
			t.Errorf("%s gave %+v", address, m)
		}
	}
	if m := mirrorsOf(t, nil, map[string]string{"npm_config_registry": "https://npm.test/repository/team-2024-npm-mirror-v2/"}); len(m.Hosts) != 1 {
		t.Errorf("an ordinary path gave %+v", m)
	}
}

func TestNoConfigurationGivesNothing(t *testing.T) {
	if m := mirrorsOf(t, nil, map[string]string{"GOPROXY": "direct", "GOPRIVATE": "corp.test"}); !cmp.Equal(m, Mirrors{}) {
		t.Errorf("got %+v", m)
	}
}
