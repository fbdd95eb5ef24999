// Spins on a stack of its own, with room just above it. Orders come a line each: "map PATH" maps a file or
// "anonymous" memory there, "clear -" forgets that it was read, and "unread -" is ok if it has not been read since.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK = 64 << 10, ABOVE = 16 << 10 };

static char *above;
static volatile int sink;

__attribute__((noinline)) void spin(void) { for (;;) sink++; }

void caller(void)
{
	volatile char secret[256];
	for (int i = 0; i < sizeof secret; i++)
		secret[i] = "s3cr3t!!"[i % 8];
	spin();
}

static void *run(void *unused)
{
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){above - STACK, 0, STACK};
	makecontext(&context, caller, 0);
	setcontext(&context);
}

// Changing the protection also empties the TLB, so that the next load marks its page.
static int clear(void)
{
	int control = open("/proc/self/clear_refs", O_WRONLY);
	return write(control, "1", 1) != 1 || close(control) || mprotect(above, ABOVE, PROT_NONE) || mprotect(above, ABOVE, PROT_READ);
}

static int place(char *path)
{
	int fd = open(path, O_RDONLY);
	return mmap(above, ABOVE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE | (strcmp(path, "anonymous") ? 0 : MAP_ANONYMOUS), fd, 0) == MAP_FAILED || clear();
}

static int was_read(void)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	unsigned long start = 0, first, end, size = 1;
	for (char line[512]; fgets(line, sizeof line, maps);)
		if (sscanf(line, "%lx-%lx", &first, &end) == 2)
			start = first;
		else if (start == (unsigned long)above)
			sscanf(line, "Referenced: %lu", &size);
	return size > 0;
}

int main(void)
{
	above = mmap(0, STACK + ABOVE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + STACK;
	mprotect(above - STACK, STACK, PROT_READ | PROT_WRITE);
	pthread_t thread;
	pthread_create(&thread, 0, run, 0);
	for (char order[32], path[400]; scanf("%31s %399s", order, path) == 2; fflush(stdout))
		puts((*order == 'm' ? place(path) : *order == 'c' ? clear() : was_read()) ? "no" : "ok");
}
