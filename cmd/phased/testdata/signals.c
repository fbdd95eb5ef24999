// Prints its pid, and then the number and value of each signal that it gets, SIGCONT among them.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
	// The C library would leave out the signals that it keeps for itself.
	uint64_t all = ~0ull;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
	dprintf(1, "%d\n", getpid());
	for (siginfo_t info;;)
		if (syscall(SYS_rt_sigtimedwait, &all, &info, NULL, sizeof all) > 0)
			dprintf(1, "%d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_int : 0);
}
