//go:build !amd64

package bpf

import (
	"errors"

	"github.com/cilium/ebpf"
)

func lookaheadSpec() (*ebpf.CollectionSpec, error) {
	return nil, errors.New("it runs only on x86-64")
}
