// Runs for ever through libc, thread-local storage, table jumps and recursion.
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __thread unsigned long state = 1;

static unsigned next(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state >> 33;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

static long descend(int depth, long x)
{
	switch (depth ? next() % 7 : 7) {
	case 0: return descend(depth - 1, x / 3) + 1;
	case 1: return descend(depth - 1, (signed char)x) ^ x;
	case 2: return descend(depth - 1, x << (x & 7)) % 1001;
	case 3: return x < 0 ? -x : descend(depth - 1, ~x);
	case 4: return descend(depth - 1, (unsigned __int128)x * x >> 64);
	case 5: return descend(depth - 1, __builtin_ctzl(x | 256));
	case 6: return descend(depth - 1, (short)x * 0.75);
	}
	return x;
}

int main(void)
{
	static char lines[64][48];
	for (volatile long sum = 0;;) {
		for (int i = 0; i < 64; i++)
			snprintf(lines[i], sizeof(*lines), "%d.%u %s %g", (int)next() - (1 << 30), next(), "word", next() / 7.0);
		qsort(lines, 64, sizeof(*lines), by_text);
		for (int i = 0; i < 64; i++) {
			errno = 0;
			char *copy = strdup(lines[i]);
			sum += strtod(copy, 0) > 0 && !errno;
			for (char *c = copy; *c; c++)
				sum += isdigit(*c) ? descend(4, next()) : 0;
			free(copy);
		}
	}
}
