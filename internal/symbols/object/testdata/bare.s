	.text
	.globl _start, typed, outer
	.type typed, @function
_start:	nop
	ret
typed:	nop
	nop
	ret
	.type outer, @function
	.type inner, @function
outer:	nop
inner:	nop
	.size inner, . - inner
back_in_outer:
	ret
	.size outer, . - outer
last_label:
	ret
	.cfi_startproc # a function with no symbol
	nop
	ret
	.cfi_endproc
	nop
