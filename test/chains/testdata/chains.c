// Runs the cases that programs.go describes. It is built as C and as C++.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile int done, sink;

static void **slot, *target;

static void finish(int unused)
{
	done = 1;
	if (slot)
		*slot = target;
}

// Starts a case, which runs for a stretch of CPU time.
FRAME void own_next(const char *name)
{
	struct itimerval timer = {{0, 0}, {0, 120000}};
	prctl(PR_SET_NAME, name);
	done = 0;
	setitimer(ITIMER_PROF, &timer, 0);
}

#ifdef __cplusplus
extern "C" {
#endif
FRAME void own_spin(void) { for (int i = 0; i < 1000; i++) sink = i; }
void own_bare(void), own_pushes(void), own_framed(void), own_hollow(void);
#ifdef __cplusplus
}
#endif

FRAME void own_inner(void) { own_spin(); }
FRAME void own_outer(void) { own_inner(); }
FRAME void own_calls(void) { while (!done) own_outer(); }
FRAME void *own_thread(void *unused) { own_next("thread"); while (!done) own_outer(); return 0; }

FRAME int own_compare(const void *a, const void *b) { own_spin(); return 0; }
FRAME void own_library(void) { for (int list[64]; !done;) qsort(list, 64, sizeof *list, own_compare); }
FRAME void own_vdso(void) { for (struct timespec now; !done;) clock_gettime(CLOCK_MONOTONIC, &now); }

// A stub is too short to be sampled, so it is made to jump to itself until the case is over.
FRAME void own_plt(void)
{
	unsigned char *jump;
	__asm__("lea getppid@PLT(%%rip), %0" : "=r"(jump));
	while (jump[0] != 0xff || jump[1] != 0x25)
		jump++;
	void **own = (void **)(jump + 6 + *(int *)(jump + 2));
	target = *own, slot = own, *own = jump;
	sink = getppid();
}

FRAME void own_handler(int unused) { for (int i = 0; i < 10; i++) own_inner(); }
FRAME void own_signal(int flags)
{
	static char other[1 << 16];
	stack_t stack = {other, 0, sizeof other};
	struct sigaction action = {};
	action.sa_handler = own_handler, action.sa_flags = flags;
	sigaltstack(&stack, 0);
	sigaction(SIGUSR1, &action, 0);
	while (!done)
		raise(SIGUSR1);
}

FRAME void own_aligned(void) { volatile char room[64 + sink % 2], line[64] __attribute__((aligned(64))); room[0] = line[0] = 0; own_inner(); }
FRAME void own_alloca(void) { ((volatile char *)alloca(3000 + sink % 2))[0] = 0; while (!done) own_aligned(); }
FRAME void own_array(void) { volatile char room[300 << 10]; room[0] = 0; own_inner(); }
FRAME void *own_untouched(void *unused) { own_next("untouched"); while (!done) own_array(); return 0; }

void own_down(int depth);
FRAME void own_up(int depth) { volatile char room[64]; room[0] = 0; own_down(depth - 1); }
FRAME void own_down(int depth) { if (depth) own_up(depth); else while (!done) own_inner(); }
FRAME void own_recursion(int depth) { own_down(depth); }

// These have no call frame information.
#define ASSEMBLY(name, body) __asm__(".text; .globl " name "; .type " name ", @function\n" name ":\n" body "; ret; .size " name ", .-" name)
#define LOOP "mov $1000, %ecx; 1: dec %ecx; jnz 1b"
ASSEMBLY("own_bare", LOOP);
ASSEMBLY("own_pushes", "push %rbx; push %rbp; sub $40, %rsp; xor %ebp, %ebp;" LOOP "; add $40, %rsp; pop %rbp; pop %rbx");
ASSEMBLY("own_framed", "push %rbp; mov %rsp, %rbp; sub $32, %rsp; call own_spin; leave");
ASSEMBLY("own_hollow", "sub $104, %rsp;" LOOP "; add $104, %rsp");
FRAME void own_assembly(void) { while (!done) own_bare(), own_pushes(), own_framed(); }

// The call through own_between leaves a return address in the frame of each later call.
FRAME void own_between(void) { own_hollow(); }
FRAME void own_stale(void)
{
	own_next("stale");
	own_between();
	while (!done)
		own_hollow();
}

FRAME void own_coroutine(void) { while (!done) own_inner(); }
FRAME void own_switch(void)
{
	static char stack[1 << 16];
	static ucontext_t caller, callee;
	getcontext(&callee);
	callee.uc_stack.ss_sp = stack, callee.uc_stack.ss_size = sizeof stack, callee.uc_link = &caller;
	makecontext(&callee, own_coroutine, 0);
	swapcontext(&caller, &callee);
}

FRAME void own_kernel(void)
{
	static char buffer[1 << 16];
	for (int zero = open("/dev/zero", O_RDONLY); !done;)
		sink = read(zero, buffer, sizeof buffer);
}

static void in_thread(void *(*function)(void *))
{
	pthread_t thread;
	pthread_attr_t fresh; // a stack of another size is not reused
	static size_t size = 1 << 20;
	pthread_attr_init(&fresh);
	pthread_attr_setstacksize(&fresh, size *= 2);
	own_next("waiting");
	pthread_create(&thread, &fresh, function, 0);
	pthread_join(thread, 0);
}

FRAME void own_main(void)
{
	own_next("calls"), own_calls();
	own_next("library"), own_library();
	own_next("plt"), own_plt();
	own_next("vdso"), own_vdso();
	own_next("signal"), own_signal(0);
	own_next("altstack"), own_signal(SA_ONSTACK);
	own_next("alloca"), own_alloca();
	own_next("recursion"), own_recursion(100);
	own_next("deep"), own_recursion(5000);
	own_next("assembly"), own_assembly();
	own_stale();
	own_next("coroutine"), own_switch();
	own_next("kernel"), own_kernel();
	own_next("end");
}

int main(void)
{
	signal(SIGPROF, finish);
	own_main();
	in_thread(own_thread);
	in_thread(own_untouched);
}
