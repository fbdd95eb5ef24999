# One function with two loops that lie exactly 32 KiB apart.
	.globl _start
	.type _start, @function
_start:	mov $1000, %ecx
1:	dec %ecx
	jnz 1b
	jmp 2f
	.org _start + 0x8000
2:	mov $1000, %ecx
1:	dec %ecx
	jnz 1b
	jmp _start
	.size _start, . - _start
