// Package vm boots Debian guests under QEMU, and runs the tests of the package guest inside them.
// `make test-vm` builds the image and the .deb that it needs.
package vm
