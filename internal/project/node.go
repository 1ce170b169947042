package project

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

const npmInstallGlobal = "npm install --global --prefix ~/.local --no-audit --no-fund "

var (
	// namedManager matches a packageManager field. Nothing else of that field reaches a command.
	// Of a range, such as ^10.2.0, it takes the lowest version.
	namedManager    = regexp.MustCompile(`^\^?(npm|pnpm|yarn|bun)@(?:\^|~|>= ?)?(\d+(?:\.\d+){0,2}(?:-[0-9A-Za-z.]+)?)(?:\+.*)?$`)
	pnpmLockVersion = regexp.MustCompile(`(?m)^lockfileVersion: ['"]?(\d+)`)
)

// packageManager returns the program and the version that package.json names, if it names any.
func (f folder) packageManager() (program, version string) {
	var manifest struct {
		PackageManager string `json:"packageManager"`
		DevEngines     struct {
			PackageManager struct{ Name, Version string }
		}
	}
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // The package manager says what is wrong with it.
	dev := manifest.DevEngines.PackageManager
	match := namedManager.FindStringSubmatch(cmp.Or(manifest.PackageManager, dev.Name+"@"+dev.Version))
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}

// fetchFromNPM installs the version of a program that the project names, or else the usual one if the image has none.
func fetchFromNPM(f folder, program, usual string) string {
	if _, version := f.packageManager(); version != "" {
		return npmInstallGlobal + program + "@" + version
	}
	return fmt.Sprintf("command -v %s >/dev/null || %s%s@%s", program, npmInstallGlobal, program, usual)
}

func fetchPNPM(f folder) string {
	// These old versions of the lock file need an old major version of pnpm: a later one refuses them.
	pnpmForLock := map[string]string{"5": "7", "6": "8"}
	_, named := f.packageManager()
	match := pnpmLockVersion.FindStringSubmatch(f.read("pnpm-lock.yaml"))
	if named == "" && match != nil && pnpmForLock[match[1]] != "" {
		return npmInstallGlobal + "pnpm@" + pnpmForLock[match[1]]
	}
	return fetchFromNPM(f, "pnpm", "10")
}

func installPNPM(folder) []string {
	// Left to itself, pnpm puts its store in the workspace, since it cannot link from there to the home folder.
	return []string{"pnpm config set store-dir ~/.local/share/pnpm/store", "pnpm install"}
}

// modernYarn reports whether the project uses Yarn 2 or later, which is another package than Yarn 1.
func (f folder) modernYarn() bool {
	if _, version := f.packageManager(); version != "" {
		return !strings.HasPrefix(version+".", "1.")
	}
	return f.has(".yarnrc.yml") || strings.Contains(f.read("yarn.lock"), "\n__metadata:")
}

func fetchYarn(f folder) string {
	_, version := f.packageManager()
	if !f.modernYarn() {
		return fetchFromNPM(f, "yarn", "1")
	}
	return npmInstallGlobal + "@yarnpkg/cli-dist@" + cmp.Or(version, "4")
}

func installYarn(f folder) []string {
	if f.modernYarn() {
		return []string{"yarn install"}
	}
	// For root, Yarn 1 would keep these two folders in /usr/local/share, which is read-only.
	const folders = `printf '%s "%s"\n' cache-folder ~/.cache/yarn global-folder ~/.config/yarn/global >> ~/.yarnrc`
	return []string{folders, "yarn install --non-interactive"}
}

func fetchBun(f folder) string { return fetchFromNPM(f, "bun", "1") }

func installNPM(f folder) []string {
	var commands []string
	if _, version := f.packageManager(); version != "" {
		commands = append(commands, npmInstallGlobal+"npm@"+version)
	}
	if f.has("package-lock.json") || f.has("npm-shrinkwrap.json") {
		return append(commands, "npm ci --no-audit --no-fund")
	}
	return append(commands, "npm install --no-audit --no-fund --no-package-lock")
}

// NPXPackage returns the package that `npx args...` would fetch, or "".
func NPXPackage(args []string) string {
	for i, arg := range args {
		if name, found := strings.CutPrefix(arg, "--package="); found {
			return name
		}
		if (arg == "-p" || arg == "--package") && i+1 < len(args) {
			return args[i+1]
		}
		if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
}
