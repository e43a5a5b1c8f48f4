// Prints the name, the seconds for one call and a checksum of each kernel of `programs/loops.c`.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The arrays of one call fit in the processor's nearest caches.
enum { LENGTH = 1501, ELEMENTS = 4 * LENGTH, BATCHES = 40, CALLS = 200 };

extern const struct Kernel {
  const char *name, *input_type;
  long (*run)(void *out, const void *a, const void *b, int n);
} kernels[];

static union Array {
  double doubles[ELEMENTS];
  float floats[ELEMENTS];
  uint8_t bytes[ELEMENTS * sizeof(double)];
} out, a, b;

// Floats are small multiples of a quarter, so that their sums are exact in any order.
static void fill(union Array *array, const char *type) {
  for (size_t i = 0; i < sizeof array->bytes; i++)
    array->bytes[i] = rand() >> 8;
  for (int i = 0; i < ELEMENTS; i++) {
    double number = (rand() % 64 - 32) / 4.0;
    if (strcmp(type, "double") == 0)
      array->doubles[i] = number;
    if (strcmp(type, "float") == 0)
      array->floats[i] = number;
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double best_seconds(const struct Kernel *kernel) {
  double best = 1e9;
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = now();
    for (int call = 0; call < CALLS; call++)
      kernel->run(&out, &a, &b, LENGTH);
    double seconds = (now() - start) / CALLS;
    if (seconds < best)
      best = seconds;
  }
  return best;
}

int main(void) {
  for (const struct Kernel *kernel = kernels; kernel->name; kernel++) {
    fill(&a, kernel->input_type);
    fill(&b, kernel->input_type);
    memset(&out, 0, sizeof out);
    unsigned long checksum = kernel->run(&out, &a, &b, LENGTH);
    for (size_t i = 0; i < sizeof out.bytes; i++)
      checksum = 1000003 * checksum + out.bytes[i];
    printf("%s %g %lx\n", kernel->name, best_seconds(kernel), checksum);
  }
}
