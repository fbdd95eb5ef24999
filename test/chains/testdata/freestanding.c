// Runs the cases that programs.go describes. It needs no C library, so that it builds for any architecture.
#define FRAME __attribute__((noinline))

#ifdef __x86_64__
enum { READ = 0, SIGACTION = 13, SETITIMER = 38, GETPID = 39, KILL = 62, PRCTL = 157, EXIT = 231, OPENAT = 257, RESTORER = 0x4000000 };
__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip; call own_main; hlt; .cfi_endproc; .size _start, .-_start\n"
	"nop; restore: mov $15, %rax; syscall");
void restore(void);

static inline __attribute__((always_inline)) long call(long number, long a, long b, long c, long d)
{
	register long fourth __asm__("r10") = d;
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
	return number;
}
#else
enum { OPENAT = 56, READ = 63, EXIT = 94, SETITIMER = 103, KILL = 129, SIGACTION = 134, PRCTL = 167, GETPID = 172, RESTORER = 0 };
__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined x30; bl own_main; brk 0; .cfi_endproc; .size _start, .-_start");
#define restore 0 // the vDSO has it

static inline __attribute__((always_inline)) long call(long number, long a, long b, long c, long d)
{
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d, x8 __asm__("x8") = number;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
}
#endif

enum { SIGUSR1 = 10, SIGPROF = 27, ITIMER_PROF = 2, PR_SET_NAME = 15 };

static volatile int done, sink;

static void finish(int unused) { done = 1; }

static void handle(int signal, void (*handler)(int))
{
	long action[] = {(long)handler, RESTORER, (long)restore, 0};
	call(SIGACTION, signal, (long)action, 0, 8);
}

FRAME void own_next(const char *name)
{
	static const long timer[] = {0, 0, MICROSECONDS / 1000000, MICROSECONDS % 1000000};
	call(PRCTL, PR_SET_NAME, (long)name, 0, 0);
	done = 0;
	call(SETITIMER, ITIMER_PROF, (long)timer, 0, 0);
}

FRAME void own_spin(void) { for (int i = 0; i < 10000; i++) sink = i; }
FRAME void own_inner(void) { own_spin(); }
FRAME void own_calls(void) { while (!done) own_inner(); }
FRAME void own_alloca(void) { for (volatile char *room = __builtin_alloca(3000 + sink % 2); !done; own_inner()) room[sink % 2] = 0; }
FRAME void own_handler(int unused) { own_inner(); }
FRAME void own_signal(void) { while (!done) call(KILL, call(GETPID, 0, 0, 0, 0), SIGUSR1, 0, 0); }

FRAME void own_kernel(void)
{
	static char buffer[1 << 16];
	for (long zero = call(OPENAT, 0, (long)"/dev/zero", 0, 0); !done;)
		call(READ, zero, (long)buffer, sizeof buffer, 0);
}

void own_main(void)
{
	handle(SIGPROF, finish);
	handle(SIGUSR1, own_handler);
	own_next("calls"), own_calls();
	own_next("alloca"), own_alloca();
	own_next("signal"), own_signal();
	own_next("kernel"), own_kernel();
	call(EXIT, 0, 0, 0, 0);
}
