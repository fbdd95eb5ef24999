// Loops of known shape. Each argument names one, which then runs for a while.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile unsigned sink, other;
static unsigned char data[4096];

KEEP void two_paths(int rows, int columns)
{
	for (int i = 0; i < rows; i++) {
		for (int j = 0; j < columns; j++)
			if (data[(i * columns + j) & 4095] & 3)
				sink += j;
			else
				other ^= i;
		sink = i;
	}
}

KEEP void three_levels(int size)
{
	for (int i = 0; i < size; i++) {
		for (int j = 0; j < size; j++) {
			for (int k = 0; k < size; k++)
				sink += k;
			other += j;
		}
		other ^= i;
	}
}

KEEP void with_break(int rows, int columns)
{
	for (int i = 0; i < rows; i++) {
		for (int j = 0; j < columns; j++) {
			if (data[(i * columns + j) & 4095] < 32) {
				other++;
				break;
			}
			sink += j;
		}
		sink = i;
	}
}

KEEP void dispatch(int length)
{
	for (int pc = 0; pc < length; pc++)
		switch (data[pc] & 7) {
		case 0: sink += 3; break;
		case 1: sink ^= pc; break;
		case 2: other = sink; break;
		case 3: sink *= 5; break;
		case 4: other -= pc; break;
		case 5: sink >>= 1; break;
		default: other |= 8;
		}
}

// Its branches are always taken, never taken, and taken as the argument says.
KEEP void biased(unsigned choice)
{
	for (int i = 0; i < 10000; i++)
		__asm__ volatile("cmp %0, %0; je 1f; nop; 1: jne 2f; nop; 2: test %0, %0; jz 3f; nop; 3:" : : "r"(choice) : "cc");
}

int main(int count, char **arguments)
{
	for (size_t i = 0; i < sizeof data; i++)
		data[i] = rand();
	int size = 6 + (count > 99);
	for (char **name = arguments + 1; *name; name++)
		for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;)
			for (int i = 0; i < 100; i++)
				if (!strcmp(*name, "two_paths"))
					two_paths(500, 2 * size);
				else if (!strcmp(*name, "three_levels"))
					three_levels(size);
				else if (!strcmp(*name, "with_break"))
					with_break(500, 2 * size);
				else if (!strcmp(*name, "dispatch"))
					dispatch(sizeof data - size);
				else
					biased(atoi(*name));
	sink = other = 0;
	two_paths(100, size), three_levels(size), with_break(100, size), dispatch(100);
	printf("%u %u\n", sink, other);
}
