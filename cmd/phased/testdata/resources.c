// Takes turns, for the given milliseconds each, at computing and at touching new pages.
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static volatile unsigned sink;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

__attribute__((noinline)) void compute(void)
{
	for (unsigned i = 0; i < 100000; i++)
		sink += i;
}

__attribute__((noinline)) void touch(void)
{
	char *pages = mmap(0, 20 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (unsigned i = 0; i < 100000; i++)
		pages[i % 20 * 4096] = sink ^= i;
	munmap(pages, 20 * 4096);
}

int main(int count, char **lengths)
{
	for (int i = 1; i < count; i++)
		for (double end = now() + atoi(lengths[i]); now() < end;)
			(i % 2 ? compute : touch)();
}
