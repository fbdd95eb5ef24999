// Runs branches whose number is known: in a thread, a child and a signal handler too.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// One branch, taken 99 times and then not.
#define HUNDRED(name)                                                                  \
	__attribute__((noinline)) void *name(void *unused)                             \
	{                                                                              \
		__asm__ volatile("mov $100, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx"); \
		return unused;                                                         \
	}

HUNDRED(in_main)
HUNDRED(in_thread)
HUNDRED(in_child)
HUNDRED(in_handler)

static void handle(int signal) { in_handler(&signal); }

static int compare(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

int main(int count, char **arguments)
{
	char text[80];
	qsort(text, snprintf(text, sizeof text, "%s %f %e", *arguments, 1 / 3.0, 1e99), 1, compare);
	in_main(0);
	if (count == 1)
		return 0;
	pthread_t thread;
	pthread_create(&thread, 0, in_thread, 0);
	pthread_join(thread, 0);
	if (!fork())
		_exit(in_child(0) != 0);
	wait(0);
	signal(SIGUSR1, handle);
	signal(SIGTRAP, handle);
	raise(SIGUSR1);
	__asm__ volatile("int3");
	return 7;
}
