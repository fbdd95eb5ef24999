// Measures what being watched costs it. For each line, it works for two seconds, and prints the CPU
// time lost, in percent of a core: to short interruptions or, if it naps, in all.
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static double seconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec * 1e-9;
}

static volatile unsigned sink;

#define WORK(name, period)                               \
	__attribute__((noinline)) static void name(void) \
	{                                                \
		for (unsigned i = 0; i < 400; i++)       \
			if (i % (period))                \
				sink += i;               \
	}

WORK(first, 5)
WORK(second, 7)
static void (*work)(void) = first;

// A gap of more than 300 microseconds is the scheduler's or the hypervisor's doing.
static double interruptions(void)
{
	double start = seconds(CLOCK_MONOTONIC), last = start, quickest = 1, lost = 0;
	while (last - start < 2) {
		work();
		double now = seconds(CLOCK_MONOTONIC), took = now - last;
		quickest = took < quickest ? took : quickest;
		lost += took > quickest + 3e-6 && took < 300e-6 ? took - quickest : 0;
		last = now;
	}
	return lost / (last - start);
}

// Sleeps and wakes 20,000 times a second, with a fixed amount of work in between.
static double naps(void)
{
	double before = seconds(CLOCK_THREAD_CPUTIME_ID);
	struct timespec next;
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (int nap = 0; nap < 40000; nap++) {
		for (int i = 0; i < 20; i++)
			work();
		next.tv_sec += (next.tv_nsec += 50000) / 1000000000;
		next.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, 0);
	}
	return (seconds(CLOCK_THREAD_CPUTIME_ID) - before) / 2;
}

int main(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
		if (!strcmp(line, "changes\n"))
			work = work == first ? second : first;
		printf("%f\n", 100 * (strcmp(line, "naps\n") ? interruptions() : naps()));
	}
}
