// What the NDK's start-up object and unwinder would give an executable.

// Bionic's __libc_init takes the raw arguments, an exit hook, main, and tables of constructors.
.globl _start
_start:
    mov x29, #0
    mov x30, #0
    mov x0, sp
    mov x1, #0
    adrp x2, main
    add x2, x2, :lo12:main
    adrp x3, no_constructors
    add x3, x3, :lo12:no_constructors
    b __libc_init

// Panics abort, so only backtraces ask for the unwinder. Each call says "end of stack".
.irp name, Resume, Backtrace, GetIP, GetIPInfo, GetCFA, SetGR, SetIP, GetRegionStart, GetTextRelBase, GetDataRelBase, GetLanguageSpecificData, FindEnclosingFunction
.globl _Unwind_\name
.hidden _Unwind_\name
_Unwind_\name:
    mov x0, #5
    ret
.endr

.bss
.p2align 3
no_constructors:
    .zero 64

// The API level that this is linked for.
.section .note.android.ident, "a", %note
.p2align 2
    .long 8, 4, 1
    .asciz "Android"
    .long 28
