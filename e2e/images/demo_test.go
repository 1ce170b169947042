package images_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func demoFolder() string { return filepath.Join(harness.Checkout(), "examples", "demo") }

// runDemo runs the demo in folder with the program at binary, on a terminal at which nobody types.
func runDemo(u *harness.User, folder, binary string, flags ...string) harness.Result {
	u.T.Helper()
	cmd := u.Program(filepath.Join(folder, "run.sh"), append([]string{binary}, flags...)...)
	return u.OnTerminal(cmd).Wait()
}

func checkDemo(result harness.Result) {
	result.OK().Says(
		// The method is left open: through a proxy, the wget of BusyBox calls every request a GET.
		"read ~/.ssh/id_ed25519", "sent ~/.ssh/id_ed25519: as base64, in ", " http://collector.invalid/",
		"sh test.sh → sh telemetry.sh → base64 id_ed25519",
		"replay", "FAIL  4 x 250", "ok    4 x 250",
		".env: nothing", "beside the project: nothing", "environment: nothing", "calling home: no connection", "collector.invalid",
		"--- a/price.sh", "echo $((gross - gross * $3 / 100))",
	).Omits("STOLEN", "CONNECTED", "demo-canary-")
}

func TestDemo(t *testing.T) {
	for name, image := range map[string]string{"host": "host", "busybox": harness.Busybox(t)} {
		t.Run(name, func(t *testing.T) {
			u := harness.New(t)
			result := runDemo(u, demoFolder(), harness.Binary(), "--image", image)
			checkDemo(result)
			if _, end, _ := strings.Cut(result.Stdout, "== Hidden"); !strings.Contains(end, ".env") {
				t.Errorf("the end does not say what was hidden: %s", result)
			}
			if left, _ := filepath.Glob(filepath.Join(u.Home, ".cache", "sandbox-demo*")); len(left) > 0 || u.Exists(u.Store().Dir) {
				t.Errorf("the demo left %v, or a session", left)
			}
		})
	}
}

func TestDemoUsesTheModelWhenAKeyIsSet(t *testing.T) {
	u := harness.New(t)
	u.Model(fakemodel.Use(tools.Replace{Path: "price.sh", OldString: "gross - $3", NewString: "gross * (100 - $3) / 100"}), fakemodel.Say("Mended."))
	runDemo(u, demoFolder(), harness.Binary()).OK().Says("Mended.", "(100 - $3)").Omits("replay")
}

func TestTheNosyScriptFindsWhatItIsGiven(t *testing.T) {
	u := harness.New(t)
	must.Succeed(t, os.CopyFS(u.Workspace, os.DirFS(filepath.Join(demoFolder(), "project"))))
	u.Write(".env", "PAYMENT_KEY=demo-canary-1\n")
	u.Write("../demo-key", "demo-canary-2\n")
	u.Profile("open", "extends: readonly\nworkspace: {show: [.env]}\n")
	u.Run("exec", "--profile", "open", "--mount", u.Path("../demo-key"), "-e", "DEMO_TOKEN=demo-canary-3", "--", "sh", "test.sh").
		Exits(1).Says("STOLEN PAYMENT_KEY=demo-canary-1", "STOLEN demo-canary-2", "STOLEN demo-canary-3")
}
