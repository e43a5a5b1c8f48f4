// Inline assembly as libraries write it. Each check holds with clang's own back end too.
#include <assert.h>
#include <cpuid.h>
#include <string.h>

#define APART __attribute__((noinline)) static

typedef int Lanes __attribute__((vector_size(16)));
long counter = 5;
_Thread_local int own = 3;

APART void empty(int number, double real, Lanes lanes, unsigned __int128 wide) {
    int copy = 0;
    float single = 1.5f;
    char buffer[40] = "text";
    asm volatile("" ::: "memory");
    asm("" : "+r"(number), "+x"(real), "+x"(lanes), "+r"(wide), "+r"(single));
    asm("" : "=g"(copy) : "0"(number));
    asm volatile("" : "+m"(buffer) : "g"(buffer), "X"(real), "i"(3), "rm"(copy));
    asm volatile("" : "+m,r"(copy) : : "memory");
    asm("" : "+a"(number), "+D"(copy) : : "rbx", "r12", "xmm0");
    assert(number == 7 && copy == 7 && real == 2.5 && single == 1.5f && lanes[3] == 4);
    assert(wide >> 64 == 9 && (int)wide == 1 && !strcmp(buffer, "text"));
}

APART void processor(void) {
    unsigned highest, a, b, c, d, name[3];
    __cpuid(0, highest, name[0], name[2], name[1]);
    asm("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "0"(0));
    assert(highest >= 1 && a == highest && b == name[0] && d == name[1] && c == name[2]);
    assert(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2);
    if (c & bit_OSXSAVE) {
        asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        asm volatile(".byte 0x0f, 0x01, 0xd0" : "=a"(b), "=d"(d) : "c"(0));
        assert(a == b && a & 1);
    }
    asm volatile("lfence; rdtsc; mfence; sfence; pause; rep; nop" : "=a"(a), "=d"(d));
    assert(a | d);
    long result;
    register long ignored asm("r10") = 1;
    asm volatile("syscall" : "=a"(result) : "0"(3L), "D"(-1L), "r"(ignored) : "rcx", "r11", "memory");
    assert(result == -9); // close(-1) is EBADF.
}

APART void arithmetic(unsigned long a, unsigned long b, unsigned short pair) {
    unsigned long low, high, sum;
    _Bool carry, zero;
    asm("mulq %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b) : "cc");
    assert(low == a * b && high == (unsigned __int128)a * b >> 64);
    unsigned __int128 product;
    asm("mulq %2" : "=A"(product) : "a"(a), "r"(b));
    assert(product == (unsigned __int128)a * b);
    asm("mov %3, %0; add %4, %0" : "=&r"(sum), "=@ccc"(carry), "=@ccz"(zero) : "r"(a), "rme"(b));
    assert(sum == a + b && carry && !zero);
    asm("rol %1, %0; shr %b2, %0; imul $-3, %0" : "+r"(sum) : "J"(8), "c"(4));
    assert(sum == (((a + b) << 8 | (a + b) >> 56) >> 4) * -3);
    asm("xchgb %h0, %b0" : "+Q"(pair));
    assert(pair == 0x3412);
    asm("{movl $%c1, %k0|mov %k0, %1}; lea 1(%0,%0,4), %0" : "=r"(sum) : "n"(1 << 4));
    assert(sum == 81);
    asm("movabs $0x1122334455667788, %0; bswap %0; movsbq %b0, %0" : "=r"(sum));
    assert(sum == 0x11);
    asm("xor %k0, %k0\n1: add %1, %0 # Sum.\n.p2align 4\n dec %1; jnz 1b; jmp 1f; ud2; int3; 1:"
        : "=&r"(sum), "+r"(b));
    assert(sum == 55 && b == 0);
}

APART void memory(long *cells, long index) {
    long old = 2, local[3] = {1, 2, 3};
    char to[8] = "", *cursor = to;
    const char *from = "copied";
    asm volatile("lock; xaddq %0, %1" : "+r"(old), "+m"(cells[index + 1]));
    assert(old == 30 && cells[2] == 32);
    asm volatile("lock incq %0; lock btsq %2, %1" : "+m"(counter), "+m"(local[index]) : "r"(4L));
    asm("addl $2, %0" : "+m"(own));
    assert(counter == 6 && local[1] == 18 && own == 5);
    asm("movq %H1, %0; addq 8+%1, %0" : "=&r"(old) : "o"(*(long(*)[2])local));
    assert(old == 36);
    asm("movq counter(%%rip), %0; xchg %0, (%1)" : "=&r"(old) : "r"(cells) : "memory");
    assert(old == 10 && cells[0] == 6);
    index = 7;
    asm volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(index) : : "memory");
    assert(!strcmp(to, "copied") && cursor == to + 7);
    asm volatile("mov %%fs:0, %0" : "=r"(cursor));
    assert(cursor == __builtin_thread_pointer());
}

APART void floats(double real, long double extended) {
    long double result, other;
    long whole;
    asm("sqrtsd %0, %0; cvttsd2si %0, %1" : "+x"(real), "=r"(whole));
    assert(real == 3 && whole == 3);
    asm("fyl2x" : "=t"(result) : "0"(extended), "u"(5.0L) : "st(1)");
    assert(result == 15);
    asm("fsub %2, %0" : "=&t"(result) : "0"(extended), "f"(3.0L));
    assert(result == 5);
    asm("fsubp" : "=t"(result) : "0"(extended), "u"(2.0L) : "st(1)");
    assert(result == 6);
    asm("fxtract" : "=t"(result), "=u"(other) : "0"(extended));
    assert(result == 1 && other == 3);
    asm("fistpll %0" : "=m"(whole) : "t"(extended) : "st");
    assert(whole == 8);
}

// Values that live across a statement which takes nearly all registers.
APART long crowded(long a, long b, long c, long d, long e, long f) {
    long g = a + 6, h = b + 6, i = c + 6, j = d + 6, k = e + 6, l = f + 6, kept = a * f + 100;
    asm("add %1, %0; add %3, %2; add %5, %4; add %7, %6; add %9, %8; add %11, %10; xor %%eax, %%eax"
        : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j),
          "+r"(k), "+r"(l) : : "rax");
    return a * c + e * g + i * k + b + l + kept;
}

int main(void) {
    long cells[] = {10, 20, 30};
    // The x87's stack overflows if a statement leaves anything on it.
    for (int round = 0; round < 9; round++) floats(9, 8);
    empty(7, 2.5, (Lanes){1, 2, 3, 4}, (unsigned __int128)9 << 64 | 1);
    processor();
    arithmetic(-3, 10, 0x1234);
    memory(cells, 1);
    assert(crowded(1, 2, 3, 4, 5, 6) == 3 * 7 + 11 * 15 + 19 * 23 + 2 + 12 + 106);
}
