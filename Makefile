VERSION := $(or $(shell git describe --tags --always --dirty 2>/dev/null),unknown)
# go-nvml binds its symbols on first use, so it dies before main if the toolchain defaults to -z now.
LDFLAGS = -s -w -extldflags=-Wl,-z,lazy -X github.com/blocksweep/blocksweep/internal/version.stamped=$(VERSION)
GOBUILD = -trimpath -ldflags '$(LDFLAGS)'
# NVML's header marks calls that go-nvml wraps as deprecated.
export CGO_CFLAGS := $(or $(CGO_CFLAGS),-O2 -g) -Wno-deprecated-declarations

BIN = bin
# On a machine without Go, name prebuilt binaries: make test-gpu SWEEP=bin/sweep GPU_TESTS=bin/gpu.test
ifndef SWEEP
SWEEP = $(BIN)/sweep
NEED_SWEEP = build
endif
ifndef GPU_TESTS
GPU_TESTS = $(BIN)/gpu.test
NEED_GPU_TESTS = build-gpu-tests
endif

NVCC ?= nvcc
PYTHON ?= python3
# For the property tests; 0 takes a new one each time.
SEED = 1
FUZZTIME = 1m
CUDA_SOURCES = $(wildcard kernels/*/*.cu) $(wildcard bench/internal/gpu/*/*.cu) bench/internal/rewrite/counting/count.cu $(wildcard bench/testdata/*.cu)
COMPILE_PTX = $(NVCC) -ptx -arch=compute_50 -Wno-deprecated-gpu-targets

# The library that `sweep profile` loads into a program is embedded in the binary; cgo/preload knows it by the hash of its
# sources and by its architecture. The last part of its name changes with the compiler and its C library, so that it is then built again.
ifeq ($(or $(CGO_ENABLED),$(shell go env CGO_ENABLED 2>/dev/null)),1)
PRELOAD_DIR = cgo/preload/library
PRELOAD_ARCH := $(or $(GOARCH),$(shell go env GOARCH))
# It is the compiler that cgo uses.
PRELOAD_CC := $(if $(filter default,$(origin CC)),$(shell go env CC),$(CC))
PRELOAD_SOURCES := $(firstword $(shell cat $(sort $(wildcard $(PRELOAD_DIR)/*.[cht]*)) | sha256sum))
PRELOAD_COMPILER := $(firstword $(shell { echo $(PRELOAD_CC); $(PRELOAD_CC) -v; cat "$$($(PRELOAD_CC) -print-file-name=libc.so.6)"; } 2>&1 | cksum))
PRELOAD := $(PRELOAD_DIR)/$(PRELOAD_SOURCES)-$(PRELOAD_ARCH)-$(PRELOAD_COMPILER).so
endif

PREFIX ?= /usr/local
# Some shells leave the ~ of PREFIX=~/.local alone.
ifneq ($(filter ~/%,$(firstword $(PREFIX))),)
override PREFIX := $(PREFIX:~/%=$(HOME)/%)
endif
DIST ?= dist
RELEASE = sweep-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build build-gpu-tests install uninstall dist run test test-race fuzz test-gpu bench bench-search lint shared ptx check-ptx need-cuda-12.0 clean

build: $(PRELOAD)
	go build $(GOBUILD) -o "$(BIN)/sweep" ./cmd/sweep

cgo/preload/library/%.so:
	rm -f $(@D)/*.so
	$(PRELOAD_CC) @$(@D)/compile_flags.txt -shared -s -static-libgcc -Wl,-Bsymbolic -o $@ $(@D)/*.c -ldl

build-gpu-tests:
	go test -c $(GOBUILD) -o "$(BIN)/gpu.test" ./bench

install: $(NEED_SWEEP)
	@set -e; root="$(DESTDIR)$(PREFIX)"; \
	mkdir -p "$$root/bin" "$$root/share/sweep" "$$root/share/bash-completion/completions" "$$root/share/fish/vendor_completions.d" || \
		{ echo "cannot write to $$root: choose another PREFIX, such as ~/.local"; exit 1; }; \
	install -m 755 "$(SWEEP)" "$$root/bin/sweep"; \
	install -m 644 nightly/suite.yaml nightly/nightly.mk nightly/sweep.sbatch .github/workflows/nightly.yml "$$root/share/sweep"; \
	install -m 755 nightly/steps.sh nightly/store.sh "$$root/share/sweep"; \
	"$(SWEEP)" completion bash >"$$root/share/bash-completion/completions/sweep"; \
	"$(SWEEP)" completion fish >"$$root/share/fish/vendor_completions.d/sweep.fish"; \
	echo "installed $$root/bin/sweep"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/sweep share/sweep share/bash-completion/completions/sweep share/fish/vendor_completions.d/sweep.fish

# The tarball is an installed tree, with the manual and what that links to.
dist: $(NEED_SWEEP)
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	$(MAKE) --no-print-directory install SWEEP="$(SWEEP)" DESTDIR= PREFIX="$$stage/$(RELEASE)" >/dev/null; \
	tar -c README.md CHANGELOG.md docs nightly .github/workflows/nightly.yml kernels/*/*.cu kernels/*/spec.yaml results/examples testdata \
		$$(find bench cgo kernels results -name example_test.go) | tar -x -C "$$stage/$(RELEASE)"; \
	mkdir -p "$(DIST)"; tar -czf "$(DIST)/$(RELEASE).tar.gz" --owner=0 --group=0 -C "$$stage" "$(RELEASE)"; \
	cd "$(DIST)"; sha256sum sweep-*.tar.gz >SHA256SUMS; echo "made $(DIST)/$(RELEASE).tar.gz and $(DIST)/SHA256SUMS"

# A GPU that is there but broken must fail the sweep, not bring up a recording.
run: $(NEED_SWEEP)
	@cause=$$("$(SWEEP)" devices 2>&1 >/dev/null | grep '^sweep: no GPU found'); \
	if [ -n "$$cause" ]; then \
		echo "$$cause" >&2; \
		printf '\nNothing is measured here. What follows is a recording from another machine.\n\n' >&2; \
		"$(SWEEP)" report --force --out results/runs/recorded-saxpy results/examples/saxpy; \
	else \
		"$(SWEEP)" --kernel saxpy --from 32 --to 1024 --step 64; \
	fi

# Go's test cache cannot see the C and CUDA files that the tests compile.
test: $(NEED_SWEEP)
	SWEEP="$(abspath $(SWEEP))" RAPID_SEED=$(SEED) go test -count=1 -timeout=45m -ldflags=-extldflags=-Wl,-z,lazy ./...

# The sweeps of the golden tests take the command's own goroutines through the detector too.
test-race: $(PRELOAD)
	go build -race -ldflags=-extldflags=-Wl,-z,lazy -o "$(BIN)/sweep-race" ./cmd/sweep
	SWEEP="$(abspath $(BIN)/sweep-race)" go test -count=1 -ldflags=-extldflags=-Wl,-z,lazy -run '^TestGolden' ./cmd/sweep
	SWEEP="$(abspath $(BIN)/sweep-race)" go test -count=1 -race -ldflags=-extldflags=-Wl,-z,lazy \
		$$(grep -rlE --include='*.go' --exclude='*_test.go' --exclude-dir=.tools '^\s*go |\.Go\(' . | xargs -n1 dirname | sort -u | grep -vx ./cmd/sweep)

fuzz:
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do for name in $$(grep -o '^func Fuzz\w*' "$$file" | cut -c6-); do \
		echo "$$name"; go test -ldflags=-extldflags=-Wl,-z,lazy -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x "$$(dirname "$$file")"; \
	done; done

test-gpu: $(NEED_SWEEP) $(NEED_GPU_TESTS)
	SWEEP="$(abspath $(SWEEP))" SWEEP_REQUIRE_GPU=1 "$(abspath $(GPU_TESTS))" -test.run '^TestGPU' -test.v

bench: $(NEED_SWEEP)
	$(PYTHON) bench/targets/main.py --sweep "$(SWEEP)" $(BENCH)

bench-search:
	@go run ./bench/internal/tune/search/score $(SEARCH) "$(SPACES)"

# golangci-lint's cache holds absolute paths. Shared, it repeats another checkout's findings, and
# misses their nolint comments once that checkout is gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint:
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)); [ -z "$$unformatted" ] || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run
	CGO_ENABLED=0 GOOS=darwin golangci-lint run --tests=false --disable=unused,unparam ./cmd/sweep
	clang-tidy --quiet cgo/preload/library/*.c
	actionlint
	shellcheck .ci/run cgo/preload/godefs.sh nightly/*.sh nightly/*.sbatch
	ruff check
	mypy

shared:
	cgo/preload/godefs.sh >internal/program/shared.go

ptx: need-cuda-12.0
	@set -e; for source in $(CUDA_SOURCES); do echo "$$source"; $(COMPILE_PTX) -o "$${source%.cu}.ptx" "$$source"; done

check-ptx: need-cuda-12.0
	@set -e; mkdir -p bin; for source in $(CUDA_SOURCES); do \
		$(COMPILE_PTX) -o bin/fresh.ptx "$$source"; \
		diff -I '^//' "$${source%.cu}.ptx" bin/fresh.ptx || { echo "$$source and its PTX differ: run make ptx"; exit 1; }; \
	done; rm bin/fresh.ptx; echo "the committed PTX matches its source"

# Newer toolkits write PTX that older drivers refuse, and CUDA 13 has dropped compute_50.
need-cuda-12.0:
	@$(NVCC) --version 2>/dev/null | grep -q 'release 12\.0,' || \
		{ echo "this needs nvcc 12.0: set NVCC=/path/to/nvcc (docs/development.md says how to get it)"; exit 1; }

clean:
	rm -rf bin dist cgo/preload/library/*.so

-include nightly/nightly.mk
