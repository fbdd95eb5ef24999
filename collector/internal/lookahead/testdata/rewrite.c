// Runs for ever in code that it keeps rewriting in place, as a JIT compiler may.
#include <string.h>
#include <sys/mman.h>

int main(void)
{
	static const unsigned char loop[] = {
		0x31, 0xc0,	  // xor %eax, %eax
		0xa8, 0x01,	  // test $1, %al
		0x74, 0x01,	  // je, over the nop
		0x90,		  // nop
		0xff, 0xc0,	  // inc %eax
		0x83, 0xf8, 0x03, // cmp $3, %eax
		0x72, 0xf4,	  // jb, back to the test
		0xc3,		  // ret
	};
	unsigned char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, loop, sizeof(loop));
	for (unsigned turn = 0;; turn++) {
		if (turn % 3 == 0)
			code[4] ^= 1; // je, jne
		((void (*)(void))code)();
	}
}
