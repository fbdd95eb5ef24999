#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigaction 134
#define SYS_rt_sigprocmask 135
#define SYS_fcntl 25
#define F_GETFD 1

// The stack holds the program's arguments, and must reach the runtime as it is.
TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVD $1, R4
	MOVD $0, R1
	MOVD $·entryActions(SB), R2
	MOVD $8, R3

signal:
	MOVD R4, R0
	MOVD $SYS_rt_sigaction, R8
	SVC
	ADD  $sigaction__size, R2
	ADD  $1, R4
	CMP  $const_lastSignal, R4
	BLE  signal

	MOVD $·entryMask(SB), R2
	MOVD $SYS_rt_sigprocmask, R8
	SVC

	MOVD $0, R4
	MOVD $F_GETFD, R1
	MOVD $·entryStreams(SB), R5

stream:
	MOVD R4, R0
	MOVD $SYS_fcntl, R8
	SVC
	MOVD R0, (R5)(R4<<3)
	ADD  $1, R4
	CMP  $3, R4
	BLT  stream

	JMP _rt0_arm64_linux(SB)
