//go:build !portable

#include "textflag.h"

// func Prefetch(p unsafe.Pointer)
TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVQ  p+0(FP), AX
	ADDQ  $8, AX
	TESTQ $4095, AX // the second word is on another page, which may not be mapped
	JZ    done
	MOVQ  (AX), AX
	PREFETCHT0 (AX) // a hint, which no address makes fault

done:
	RET
