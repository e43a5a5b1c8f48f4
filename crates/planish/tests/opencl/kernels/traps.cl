// A trap ends its work-item, however deep it is. The driver's own build returns step by step.

#ifdef __SPIR__
#define STOP __builtin_trap()
#define PASS_ON
#else
#define STOP { *stopped = true; return 0; }
#define PASS_ON if (*stopped) return 0
#endif

__attribute__((noinline)) uint element(global const uint *in, uint index, private bool *stopped) {
  if (index >= 40) STOP;
  return in[index];
}

__attribute__((noinline)) uint sum(global uint *out, global const uint *in, uint first, private bool *stopped) {
  uint total = 0;
  for (uint step = 0; step < 3; step++) {
    total += element(in, first + 7 * step, stopped);
    PASS_ON;
    out[step] = total;
  }
  return total;
}

kernel void test(global uint *out, global const uint *in) {
  bool stopped = false;
  out += 8 * get_global_id(0);
  uint total = sum(out, in, 2 * get_global_id(0), &stopped);
  if (!stopped) out[4] = total;
}
