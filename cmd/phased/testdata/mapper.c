// Keeps one thread busy, and changes its mappings on orders, a line for each.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096 };

static char *reserved, path[400];
static volatile unsigned sink;

static void *spin(void *unused)
{
	for (unsigned i = 0;; i++)
		if (i % 3)
			sink += i;
}

static int place(void *protection)
{
	return mmap(reserved + PAGE, PAGE, (long)protection, MAP_PRIVATE | MAP_FIXED, open(path, O_RDONLY), 0) == MAP_FAILED;
}

int main(void)
{
	static char stack[1 << 16];
	reserved = mmap(0, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;
	pthread_create(&thread, 0, spin, 0);
	for (char order[32]; scanf("%31s %399s", order, path) == 2; fflush(stdout)) {
		int failed = 0;
		if (!strcmp(order, "inside")) {
			failed = place((void *)PROT_READ);
		} else if (!strcmp(order, "writable")) {
			failed = mmap(0, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(path, O_RDONLY), 0) == MAP_FAILED;
		} else if (!strcmp(order, "child")) { // one that shares our memory
			waitpid(clone(place, stack + sizeof stack, CLONE_VM | SIGCHLD, (void *)PROT_READ), &failed, 0);
		} else if (!strcmp(order, "dirty")) {
			failed = mmap(reserved, PAGE, PROT_WRITE, MAP_SHARED | MAP_FIXED, open(path, O_RDWR), 0) == MAP_FAILED;
			*reserved = 1;
		} else if (!strcmp(order, "replace")) { // holds the lock on our mappings until the dirty page is written
			puts("ok");
			fflush(stdout);
			mmap(reserved, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			continue;
		}
		puts(failed ? "failed" : "ok");
	}
}
