export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PREFIX ?= /usr/local

.PHONY: build workload install demo score bench study test test-runtimes test-vm test-verifier package lint generate clean

build:
	go build -trimpath -ldflags '-s -w -E phased/internal/proc/launch.entry -X main.version=$(VERSION)' -o bin/phased ./cmd/phased

workload:
	go build -o bin/workload ./test/workload

install: build
	install -D bin/phased $(DESTDIR)$(PREFIX)/bin/phased

demo: build workload
	bin/phased run --format text -- bin/workload 2>&1

# For the others: make score SCENARIOS='bench/scenarios/*'
SCENARIOS ?= bench/scenarios/workload
score: build
	go run ./bench/score $(SCENARIOS)

# Run nothing else beside it. It takes about ten minutes.
bench:
	go test -p 1 -run '^$$' -bench . $$(go list ./... | grep -v cmd/phased)
	go test -run '^$$' -bench . -benchtime 3x -timeout 1h ./cmd/phased

study: build
	bench/study/run

# One package at a time: the tests of live sampling need a CPU for their targets.
test:
	go test -p 1 -timeout 25m ./...
	go -C test/kubernetes test ./...
	go -C test/browser test ./...

# Needs root and micromamba. It installs every supported version from conda-forge.
RUNTIMES ?= python=3.9 python=3.10 python=3.11 python=3.12 python=3.13 python=3.14 openjdk=17 openjdk=21 openjdk=25 \
	nodejs=20 nodejs=22 nodejs=24 nodejs=26
RUNTIME_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/phased/runtimes
test-runtimes:
	for spec in $(RUNTIMES); do \
		prefix=$(RUNTIME_CACHE)/$$(echo $$spec | tr = -); all=$${all:+$$all:}$$prefix; \
		[ -d $$prefix ] || micromamba create -qy -p $$prefix -c conda-forge $$spec || exit; \
	done; PHASED_RUNTIMES=$$all go test -count=1 -timeout 1h ./test/runtimes

# Needs root, QEMU and what docs/install.md lists. VM_TESTS picks tests by name, and VM_ACCEL=kvm is faster.
VM_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/phased/vm-$(firstword $(shell cat test/vm/*.sh test/vm/guest.service | cksum))
test-vm: build
	test/vm/image.sh $(VM_CACHE)
	test/vm/released.sh $(VM_CACHE)
	packaging/build.sh amd64
	VM_CACHE=$(VM_CACHE) go test -tags vm -count=1 -timeout 3h -v ./test/vm

# Loads the BPF programs on the oldest kernel. Needs QEMU and cpio.
test-verifier:
	test/vm/kernel.sh bullseye amd64 $(VM_CACHE)/vmlinuz-bullseye
	VM_CACHE=$(VM_CACHE) VM_TESTS=Verifier go test -tags vm -count=1 -run TestBareGuests/bullseye ./test/vm

package:
	packaging/build.sh amd64 arm64

lint:
	go vet ./...
	GOARCH=arm64 go vet ./...
	GOOS=windows go vet ./detector ./word/... ./event ./client
	for module in . test/kubernetes test/browser; do (cd $$module && golangci-lint run) || exit; done
	cd internal/ui/report/page && npm ci --silent --ignore-scripts --prefer-offline && npm run --silent lint

# Needs clang, libbpf's headers and npm.
generate:
	go generate ./...

clean:
	rm -rf bin dist
