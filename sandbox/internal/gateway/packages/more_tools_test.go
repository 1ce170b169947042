package packages

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox/sandbox/internal/hostrule"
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

func TestARefusalSeldomWaitsForTheImage(t *testing.T) {
	// It has no way to ask an image, so asking would panic.
	var r Registries
	for host, want := range map[string]bool{"repo.maven.apache.org": true, "registry.yarnpkg.com": true, "rubygems.org": true, "docs.test": false, "notyarnpkg.com": false} {
		if got := r.Likely(t.Context(), hostrule.Target{Host: host, Port: 443}); got != want {
			t.Errorf("%s: got %v", host, got)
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
