#include "go_asm.h"
#include "textflag.h"

#define SYS_write 64

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $·handler(SB), R0
	MOVD R0, ret+0(FP)
	RET

// The kernel calls this with the signal in R0, its siginfo in R1 and the context in R2.
TEXT ·handler(SB), NOSPLIT|NOFRAME, $0-0
	MOVW siginfo_code(R1), R3
	CMPW $0, R3
	BGT  kernel
	MOVW siginfo_pid(R1), R3
	MOVW ·ownPID(SB), R4
	CMPW R3, R4
	BEQ  own

outside:
	MOVW ·caughtPipe(SB), R0
	MOVD $siginfo__size, R2
	MOVD $SYS_write, R8
	SVC
	RET

kernel:
	MOVD ·ownIfFromKernel(SB), R3
	SUB  $1, R0, R4
	LSR  R4, R3
	TBZ  $0, R3, outside

own:
	MOVD $·runtimeHandlers(SB), R3
	MOVD (R3)(R0<<3), R3
	CMP  $const_sigIgnore, R3
	BLS  unhandled
	JMP  (R3)

unhandled:
	RET
