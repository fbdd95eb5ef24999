//go:build !amd64

package collector

func modernSyscall(number int) int { return number }
