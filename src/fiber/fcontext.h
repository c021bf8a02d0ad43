/*
 * Boost.Context's context switch, which cmake/fcontext.cmake renames. These declarations hide it.
 *
 * - A context is the stack pointer of code that is not running. Its registers are saved above it.
 * - On x86-64 a context has its own floating-point modes, which begin as those of its maker.
 */
#ifndef FIBER_FCONTEXT_H
#define FIBER_FCONTEXT_H

#include "base/compiler.h"

struct fcontext_transfer {
    void *context; /* of the code that jumped here */
    void *data;
};

#pragma GCC visibility push(hidden)
void *tai_make_fcontext(void *top, size_t size, void (*function)(struct fcontext_transfer from));
struct fcontext_transfer tai_jump_fcontext(void *to, void *data);
#pragma GCC visibility pop

#if defined(__x86_64__) && !defined(__APX_F__)

#if defined(__AVX512F__)
#define AVX512_REGISTERS                                                                          \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",     \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", \
        "k6", "k7",
#else
#define AVX512_REGISTERS
#endif

/*
 * Calls jump_fcontext without a call instruction. That function leaves by a jump, so a call would
 * put the processor's stack of return addresses out of step, and later returns would be
 * mispredicted. The 128 bytes are the red zone. The clobbers are those of any call.
 */
static ALWAYS_INLINE void *fcontext_jump(void *to, void *data)
{
    void *from;
    __asm__ volatile(".hidden tai_jump_fcontext\n\t"
                     "lea -128(%%rsp), %%rsp\n\t"
                     "lea 1f(%%rip), %%rax\n\t"
                     "push %%rax\n\t"
                     "jmp tai_jump_fcontext\n"
                     "1:\tlea 128(%%rsp), %%rsp"
                     : "=a"(from), "+D"(to), "+S"(data)
                     :
                     : "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
                       "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
                       "xmm13", "xmm14", "xmm15", AVX512_REGISTERS "st", "st(1)", "st(2)", "st(3)",
                       "st(4)", "st(5)", "st(6)", "st(7)", "cc", "memory");
    return from;
}

#else

static ALWAYS_INLINE void *fcontext_jump(void *to, void *data)
{
    return tai_jump_fcontext(to, data).context;
}

#endif

#endif
