#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigaction 13
#define SYS_rt_sigprocmask 14
#define SYS_fcntl 72
#define F_GETFD 1

// The stack holds the program's arguments, and must reach the runtime as it is.
TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ $1, DI
	MOVQ $0, SI
	LEAQ ·entryActions(SB), DX
	MOVQ $8, R10

signal:
	MOVL $SYS_rt_sigaction, AX
	SYSCALL
	ADDQ $sigaction__size, DX
	INCQ DI
	CMPQ DI, $const_lastSignal
	JLE  signal

	LEAQ ·entryMask(SB), DX
	MOVL $SYS_rt_sigprocmask, AX
	SYSCALL

	MOVQ $0, DI
	MOVQ $F_GETFD, SI
	LEAQ ·entryStreams(SB), BX

stream:
	MOVL $SYS_fcntl, AX
	SYSCALL
	MOVQ AX, (BX)(DI*8)
	INCQ DI
	CMPQ DI, $3
	JLT  stream

	JMP _rt0_amd64_linux(SB)
