// Prints the result and the exceptions of each operation, in each rounding mode.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#pragma STDC FENV_ACCESS ON

typedef float Triple __attribute__((ext_vector_type(3)));
typedef double Pair __attribute__((vector_size(16)));

__attribute__((noinline)) static void show(const char *name, int raised, long double result) {
    printf("%s: %x %La\n", name, raised, isnan(result) ? 0.125L : result);
}

#define SHOW(expression) { feclearexcept(FE_ALL_EXCEPT); __auto_type it = (expression); show(#expression, fetestexcept(FE_ALL_EXCEPT), it); }
#define OPERATIONS(Float, suffix) \
    __attribute__((noinline)) static void of##suffix(Float a, Float b, unsigned long n) { \
        SHOW(a + b) SHOW(a - b) SHOW(a * b) SHOW(a / b) SHOW((Float)1 / 3) SHOW((a / b, 0)) \
        SHOW(a < b) SHOW(a >= b) SHOW(a == b) SHOW(a != b) SHOW(isless(a, b)) SHOW(a < b ? a : b) \
        SHOW((float)a) SHOW((double)a) SHOW((Float)n) SHOW((Float)(long)n) SHOW((Float)(unsigned)n) \
        SHOW(sqrt##suffix(a)) SHOW(fma##suffix(a, b, a)) SHOW(fmod##suffix(a, b)) SHOW(fmax##suffix(a, b)) \
        SHOW(floor##suffix(a)) SHOW(round##suffix(a)) SHOW(rint##suffix(a)) SHOW(nearbyint##suffix(a)) \
        SHOW(exp##suffix(a)) SHOW(pow##suffix(a, b)) \
        if (a >= 0 && a < 1.8e19) SHOW((unsigned long)a) \
        if (fabs##suffix(a) < 1e9) { SHOW((int)a) SHOW(lrint##suffix(a)) SHOW(lround##suffix(a)) } \
    }
OPERATIONS(float, f) OPERATIONS(double, ) OPERATIONS(long double, l)

__attribute__((noinline)) static void vectors(double a, double b) {
    SHOW(((Triple){a, 4, 6} / (Triple){b, 2, 3}).x)
    SHOW(((Pair){a, b} * (Pair){b, 0.1})[1])
}

__attribute__((noinline)) static void others(_Float16 half, __float128 quad) {
    SHOW((float)(half / 3)) SHOW(half < 1) SHOW((double)(quad / 3)) SHOW(quad < 1)
    if (half >= 0 && half < 100) { SHOW((unsigned long)half) SHOW((unsigned long)quad) }
}

int main(void) {
    static const double numbers[] = {0, 2.5, -0.1, 3, 0x1p63, 1e300, NAN};
    static const unsigned long integers[] = {0, 7, -1, 0x8000000000000401, 0x1000001};
    for (int mode = 0; mode < 4; mode++) {
        __builtin_set_flt_rounds(mode);
        printf("mode %d %x\n", __builtin_flt_rounds(), fegetround());
        for (int i = 0; i < 49; i++) {
            double a = numbers[i / 7], b = numbers[i % 7];
            off(a, b, integers[i % 5]), of(a, b, integers[i % 5]), ofl(a, b, integers[i % 5]), vectors(a, b);
            others(a, a);
        }
    }
}
