//go:build !amd64

package bpf

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
)

func lookaheadSpec() (*ebpf.CollectionSpec, error) {
	return nil, fmt.Errorf("look-ahead runs only on x86-64: %w", errors.ErrUnsupported)
}
