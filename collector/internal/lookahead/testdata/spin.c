// Spins with pages at a known address, where a test puts code and data.
#include <sys/mman.h>

int main(void)
{
	mmap((void *)0x10000000, 0x3000, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	for (;;) {
	}
}
