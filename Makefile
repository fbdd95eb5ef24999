export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PREFIX ?= /usr/local

.PHONY: build workload install demo score test lint generate clean

build:
	go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/phased ./cmd/phased

workload:
	go build -o bin/workload ./internal/workload

install: build
	install -D bin/phased $(DESTDIR)$(PREFIX)/bin/phased

demo: build workload
	bin/phased run --format text -- bin/workload 2>&1

# For the others: make score SCENARIOS='bench/scenarios/*'
SCENARIOS ?= bench/scenarios/workload
score: build
	go run ./bench/score $(SCENARIOS)

# One package at a time: the tests of live sampling need a CPU for their targets.
test:
	go test -p 1 ./...

lint:
	go vet ./...
	GOARCH=arm64 go vet ./...
	GOOS=windows go vet ./detector ./word ./event
	golangci-lint run

# Needs clang and libbpf's headers.
generate:
	go generate ./...

clean:
	rm -rf bin dist
