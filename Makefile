PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
# The architectures whose guest is embedded. For any other, sandbox compiles one on first use.
GUEST_ARCHS ?= $(shell go env GOHOSTARCH)
AGENTS := $(basename $(notdir $(wildcard profiles/agents/*.yaml)))
PREBUILT := images/internal/guestbin/prebuilt
TEST_ENV := SANDBOX_TEST_BINARY="$(CURDIR)/bin/sandbox"
# Outside CI, the tests leave out what a failed set-up would have given them, and say so.
OPTIONAL := $(if $(filter true,$(CI)),,|| true)

# Every target compiles with the same settings, so that the dependencies are compiled once.
export CGO_ENABLED := 0

.PHONY: build guest extras test test-short test-release test-race test-vm test-arm64 test-live lint bench bench-peer fuzz demo release install uninstall clean

build: guest
	go build -tags prebuilt -ldflags '-s -w -X main.version=$(VERSION)' -o bin/sandbox ./cmd/sandbox

# -T is wire.GuestLinkerFlags, which says why.
guest:
	@rm -f $(filter-out $(GUEST_ARCHS:%=$(PREBUILT)/guest-linux-%),$(wildcard $(PREBUILT)/*))
	for arch in $(GUEST_ARCHS); do \
		GOOS=linux GOARCH=$$arch go build -buildvcs=false -ldflags '-s -w -T 0x5b011000' -o $(PREBUILT)/guest-linux-$$arch ./cmd/sandbox-guest || exit; \
	done

# Shell completions and man pages.
extras: build
	rm -rf bin/extras
	mkdir -p bin/extras/completions
	bin/sandbox completion bash >bin/extras/completions/sandbox.bash
	bin/sandbox completion zsh >bin/extras/completions/_sandbox
	bin/sandbox completion fish >bin/extras/completions/sandbox.fish
	bin/sandbox man bin/extras/man

# `make lint` runs the whole of vet, so the tests do without their own pass over every dependency.
test:
	scripts/setup.sh --tests
	scripts/setup-mcp.sh $(OPTIONAL)
	scripts/setup-agents.sh gemini $(OPTIONAL)
	$(MAKE) build
	$(TEST_ENV) scripts/name-left-out.sh go test -vet=off -timeout 20m ./...

# The tests that need no engine and no root.
test-short:
	go test -short ./...

# The slow checks: the standard image, a release archive, `go install`, other agents' programs, a cluster's timeouts. ONLY=StandardImage picks one.
test-release:
	scripts/setup.sh --tests
	$(if $(filter-out Agents%,$(ONLY)),,scripts/setup-agents.sh $(AGENTS))
	$(MAKE) build
	$(TEST_ENV) go test -tags slow -count 1 -timeout 20m -run '^TestRelease$(ONLY)' ./e2e/images ./e2e/agent ./e2e/engines ./e2e/vet

# Talks to a real service with your key, as in: make test-live MODEL=anthropic:claude-sonnet-5-5
test-live:
	@test -n "$(MODEL)" || { echo 'Name a model: make test-live MODEL=anthropic:claude-sonnet-5-5' >&2; exit 2; }
	go test -count 1 -v -run '^TestHappyPath$$' ./runner/internal/model -live "$(MODEL)"

# The race detector needs cgo, so this compiles everything again. A race in any process fails it.
test-race: export SANDBOX_TEST_BINARY := $(CURDIR)/bin/sandbox-race
test-race: export GORACE := log_path=$(CURDIR)/bin/race atexit_sleep_ms=0
test-race: guest
	scripts/setup.sh --tests
	CGO_ENABLED=1 go build -race -tags prebuilt -o bin/sandbox-race ./cmd/sandbox
	rm -f bin/race.*
	go test -count 1 ./e2e/run ./e2e/record
	CGO_ENABLED=1 go test -race -tags prebuilt -count 1 -skip /the_example ./e2e/robust
	! cat bin/race.* 2>/dev/null | grep .

# The engine suite and the demo on Debian 13 in QEMU, for ordinary users. PARTS=podman picks one.
test-vm:
	scripts/setup.sh --tests
	$(MAKE) build
	go test -c -vet=off -o bin/engines.test ./e2e/engines
	scripts/vm/test.sh $(PARTS)

# The guest's tests as arm64 programs under qemu-user.
test-arm64:
	scripts/test-arm64.sh

lint:
	go vet -tags slow,peer ./...
	scripts/golangci-lint.sh run --build-tags slow,peer ./...
	scripts/actionlint.sh examples/github-actions/sandbox.yml .github/workflows/*.yml

bench:
	scripts/setup.sh --tests
	scripts/setup-agents.sh $(AGENTS)
	$(MAKE) build
	$(TEST_ENV) go test -p 1 -run '^$$' -bench . -benchtime 1x -timeout 60m ./...

# Installs Gemini CLI from npm, so CI never runs it.
bench-peer:
	scripts/setup.sh --tests
	$(MAKE) build
	scripts/peer.sh

fuzz:
	scripts/fuzz.sh

demo: build
	scripts/setup.sh
	examples/demo/run.sh bin/sandbox

# Archives and packages for every platform, in dist/. Nothing is published.
release:
	GOFLAGS=-trimpath scripts/goreleaser.sh release --clean --skip publish $(if $(shell git tag --points-at HEAD),,--snapshot)

install: extras
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share/man/man1" \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions" "$(DESTDIR)$(PREFIX)/share/zsh/site-functions" \
		"$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d"
	install -m 755 bin/sandbox "$(DESTDIR)$(PREFIX)/bin/sandbox"
	install -m 644 bin/extras/man/*.1 "$(DESTDIR)$(PREFIX)/share/man/man1"
	install -m 644 bin/extras/completions/sandbox.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/sandbox"
	install -m 644 bin/extras/completions/_sandbox "$(DESTDIR)$(PREFIX)/share/zsh/site-functions"
	install -m 644 bin/extras/completions/sandbox.fish "$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -f bin/sandbox share/bash-completion/completions/sandbox \
		share/zsh/site-functions/_sandbox share/fish/vendor_completions.d/sandbox.fish
	grep -ls '^\.TH "SANDBOX.*"Sandbox Manual"' "$(DESTDIR)$(PREFIX)"/share/man/man1/sandbox*.1 | while read -r page; do rm "$$page"; done

clean:
	rm -rf bin dist $(PREBUILT)
