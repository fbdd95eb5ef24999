#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ ·handler(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// The kernel calls this with the signal in DI, its siginfo in SI and the context in DX.
TEXT ·handler(SB), NOSPLIT|NOFRAME, $0-0
	CMPL siginfo_code(SI), $0
	JGT  kernel
	MOVL siginfo_pid(SI), AX
	CMPL AX, ·ownPID(SB)
	JEQ  own

outside:
	MOVL ·caughtPipe(SB), DI
	MOVL $siginfo__size, DX
	MOVL $SYS_write, AX
	SYSCALL
	RET

kernel:
	MOVQ ·ownIfFromKernel(SB), AX
	LEAQ -1(DI), CX
	BTQ  CX, AX
	JCC  outside

own:
	LEAQ ·runtimeHandlers(SB), AX
	MOVQ (AX)(DI*8), AX
	CMPQ AX, $const_sigIgnore
	JLS  unhandled
	JMP  AX

unhandled:
	RET
