package project

// row is one package manager. In its commands, TOOL stands for the program, or for the project's wrapper of it.
type row struct {
	name string
	// family groups the rows that exclude each other. The first that matches wins.
	family  string
	program string
	wrapper string
	// toolchain is the kind that holds the program, where that is not the family's own.
	toolchain string
	// manifests lists files of which the project has at least one. If markers is not empty, it has one of those too, or
	// its package.json names the program.
	manifests, markers []string
	// locks are the files whose change puts an environment out of date.
	locks []string
	// fetch returns the command that installs the program itself.
	fetch   func(folder) string
	install func(folder) []string
	// warm fills caches. It may fail, since the task may be to mend the build.
	warm string
	test string
}

var (
	packageJSON  = []string{"package.json"}
	pyproject    = []string{"pyproject.toml"}
	requirements = []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt", "test-requirements.txt"}
	gradleBuilds = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
)

var table = []row{
	{
		name: "pnpm", family: "node", program: "pnpm", manifests: packageJSON, markers: []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"},
		locks: []string{"pnpm-lock.yaml"}, fetch: fetchPNPM, install: installPNPM, test: "pnpm test",
	},
	{
		name: "Yarn", family: "node", program: "yarn", manifests: packageJSON, markers: []string{"yarn.lock", ".yarnrc.yml"},
		locks: []string{"yarn.lock"}, fetch: fetchYarn, install: installYarn, test: "yarn test",
	},
	{
		name: "Bun", family: "node", program: "bun", manifests: packageJSON, markers: []string{"bun.lock", "bun.lockb"},
		locks: []string{"bun.lock", "bun.lockb"}, fetch: fetchBun, install: always("bun install"), test: "bun run test",
	},
	{
		name: "npm", family: "node", program: "npm", manifests: packageJSON,
		locks: []string{"package-lock.json", "npm-shrinkwrap.json"}, install: installNPM, test: "npm test",
	},
	{
		name: "Go", family: "go", program: "go", manifests: []string{"go.mod"},
		locks:   []string{"go.mod", "go.sum", "go.work.sum"},
		install: installGo, warm: "go test -count=1 -exec=true ./... >/dev/null", test: "go test ./...",
	},
	{
		name: "uv", family: "python", program: "uv", toolchain: "uv", manifests: pyproject, markers: []string{"uv.lock"},
		locks: []string{"uv.lock"}, fetch: fetchFromPyPI("uv"), install: always("uv sync --frozen"), test: "uv run --no-sync pytest",
	},
	{
		name: "Poetry", family: "python", program: "poetry", manifests: pyproject, markers: []string{"poetry.lock", "poetry.toml"},
		locks: []string{"poetry.lock"}, fetch: fetchFromPyPI("poetry"), install: always("poetry install --no-interaction"), test: "poetry run pytest",
	},
	{
		name: "pip", family: "python", program: "python3", manifests: append([]string{"pyproject.toml", "setup.py"}, requirements...),
		locks: requirements, install: installPip, test: ".venv/bin/python -m pytest",
	},
	{
		name: "Cargo", family: "rust", program: "cargo", manifests: []string{"Cargo.toml"},
		locks: []string{"Cargo.lock"}, install: always("cargo fetch"), warm: "cargo test --no-run", test: "cargo test",
	},
	{
		// Maven fetches the part that runs tests only when it runs some.
		name: "Maven", family: "java", program: "mvn", wrapper: "mvnw", toolchain: "maven", manifests: []string{"pom.xml"},
		install: always("TOOL -B test-compile"), warm: "TOOL -B -Dmaven.test.failure.ignore test", test: "TOOL -B test",
	},
	{
		name: "Gradle", family: "java", program: "gradle", wrapper: "gradlew", toolchain: "gradle", manifests: gradleBuilds,
		locks:   append([]string{"gradle.lockfile", "gradle/libs.versions.toml"}, gradleBuilds...),
		install: always("TOOL --no-daemon testClasses"), warm: "TOOL --no-daemon --continue test", test: "TOOL --no-daemon test",
	},
}

// always returns an install function whose commands do not depend on the project.
func always(commands ...string) func(folder) []string {
	return func(folder) []string { return commands }
}

func installGo(f folder) []string {
	if f.has("vendor/modules.txt") {
		return []string{"go version"} // Nothing needs a download, so only check that Go is there.
	}
	return []string{"go mod download"}
}
