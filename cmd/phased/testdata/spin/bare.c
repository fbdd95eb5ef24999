// Needs no C library, so it builds for any word size.
static volatile unsigned sum;

__attribute__((noinline)) void total(void)
{
	for (unsigned i = 0;; i++)
		if (i & 1)
			sum += i;
}

void _start(void) { total(); }
