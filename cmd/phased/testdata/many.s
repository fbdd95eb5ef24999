# A plugin for target.c that runs through 200,000 functions of four bytes, named f0, f1 and so on.
	.macro function
	.type f\@, @function
f\@:	pause
	jz 1f
1:	.size f\@, 4
	.endm

	.text
first:	.rept 200000
	function
	.endr
	ret

	.data
	.globl plugin
plugin:	.quad first
	.section .note.GNU-stack
