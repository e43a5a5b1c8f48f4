// Functions with every kind of frame. Each is called on each of its paths.
#define KEEP __attribute__((noinline))
struct alignas(64) Aligned { long words[8]; };
volatile int one = 1;

KEEP int next(int n) { return n + one; }
KEEP void touch(volatile void *bytes) { *(volatile char *)bytes = 1; }

// The quick paths need no frame.
KEEP int shrink_wrapped(int n, int m) {
  if (n < 0) return 0;
  if (n == 1) return next(m) * next(n) + m;
  if (m == 7) return 7;
  return next(n) + next(m) + n;
}

// Each exit has an epilogue, and code with a frame follows it.
KEEP int several_exits(int n, int a, int b, int c, int d, int e) {
  int first = next(n);
  if (first == 1) return next(a + b);
  int second = next(first);
  if (second == 3) return next(c + d + first);
  return next(second) + a * b + c * d + e * first + second;
}

KEEP int in_red_zone(int n) {
  volatile int few[8];
  few[n & 7] = n;
  return few[n & 7];
}

KEEP int probed(int n) {
  char large[20000];
  touch(large + n);
  return large[n] + n;
}

KEEP int growing(int n) {
  char bytes[n];
  touch(bytes);
  return bytes[0] + next(n);
}

KEEP int by_value(Aligned aligned) { return aligned.words[7]; }
KEEP int realigned(int n) {
  Aligned aligned = {};
  aligned.words[7] = n;
  touch(&aligned);
  return by_value(aligned) + n;
}

KEEP int by_table(int n) {
  switch (n) {
  case 0: return 5;
  case 1: return next(n) + n;
  case 2: return next(7) * 3;
  case 3: return 9;
  case 4: return next(next(n));
  default: return 0;
  }
}

struct Cleanup { KEEP ~Cleanup() { next(0); } };
KEEP void raise(int n) {
  Cleanup cleanup;
  if (n) throw n;
}
KEEP int catching(int n) {
  try {
    raise(n);
  } catch (int caught) {
    return next(caught) + n;
  }
  return 0;
}

extern "C" int stepped() {
  int sum = in_red_zone(one) + probed(one) + growing(9000 * one) + realigned(one);
  for (int n = -one; n < 5; n++) {
    sum += shrink_wrapped(n, n + 4) + several_exits(n, sum & 1, n, n + 1, n + 2, one) + by_table(n);
  }
  return sum + catching(one - 1) + catching(one);
}
