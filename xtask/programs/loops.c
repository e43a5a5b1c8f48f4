// Hot loops of the kinds that numeric and text code has. `xtask/drivers/time-loops.c` runs them.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

// Each has three arrays of at least 4 * n elements, which may overlap for all that it knows.
#define KERNEL(name, Output, Input)                                                                \
  static long typed_##name(Output *out, const Input *a, const Input *b, int n);                    \
  long name(void *out, const void *a, const void *b, int n) { return typed_##name(out, a, b, n); } \
  static long typed_##name(Output *out, const Input *a, const Input *b, int n)

KERNEL(blend, float, float) {
  for (int i = 0; i < n; i++)
    out[i] = 0.25f * a[i] + 0.75f * b[i];
  return 0;
}

KERNEL(dot_product, double, double) {
#pragma clang fp reassociate(on)
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return (long)(16 * sum);
}

KERNEL(rectify, float, float) {
  for (int i = 0; i < n; i++)
    out[i] = a[i] > 0 ? a[i] : 0.125f * b[i];
  return 0;
}

KERNEL(second_difference, double, double) {
  for (int i = 1; i < n; i++)
    out[i] = a[i - 1] - 2 * a[i] + a[i + 1];
  return 0;
}

KERNEL(magnitudes, float, float) {
  for (int i = 0; i < n; i++)
    out[i] = sqrtf(a[2 * i] * a[2 * i] + a[2 * i + 1] * a[2 * i + 1]);
  return 0;
}

KERNEL(outer_product, float, float) {
  int side = n / 32;
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++)
      out[row * side + column] = a[row] * b[column];
  return 0;
}

KERNEL(smoothing_filter, float, float) {
  for (int i = 1; i < n; i++)
    out[i] = 0.5f * out[i - 1] + a[i];
  return 0;
}

KERNEL(move_points, float, float) {
  for (int i = 0; i < n; i++)
    for (int axis = 0; axis < 3; axis++)
      out[3 * i + axis] = a[3 * i + axis] + 0.5f * b[3 * i + axis];
  return 0;
}

KERNEL(to_samples, int16_t, float) {
  for (int i = 0; i < n; i++)
    out[i] = (int16_t)(a[i] * 1024);
  return 0;
}

KERNEL(mix_with_clipping, int16_t, int16_t) {
  for (int i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    out[i] = sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
  }
  return 0;
}

KERNEL(mirror, int32_t, int32_t) {
  for (int i = 0; i < n; i++)
    out[i] = a[n - 1 - i] ^ b[i];
  return 0;
}

KERNEL(place_of_least, int32_t, int32_t) {
  int least = INT32_MAX, place = 0;
  for (int i = 0; i < n; i++)
    if (a[i] < least) {
      least = a[i];
      place = i;
    }
  return place;
}

KERNEL(sum_of_positives, int32_t, int32_t) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 0)
      sum += a[i];
  return sum;
}

KERNEL(scramble, uint32_t, uint32_t) {
  for (int i = 0; i < n; i++) {
    uint32_t word = a[i] ^ a[i] << 13;
    word ^= word >> 17;
    out[i] = word ^ word << 5;
  }
  return 0;
}

KERNEL(average_pixels, uint8_t, uint8_t) {
  for (int i = 0; i < n; i++)
    out[i] = (a[i] + b[i] + 1) / 2;
  return 0;
}

KERNEL(pixel_distance, uint8_t, uint8_t) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += abs(a[i] - b[i]);
  return sum;
}

KERNEL(swap_channels, uint8_t, uint8_t) {
  for (int i = 0; i < n; i++) {
    uint8_t red = a[4 * i], green = a[4 * i + 1], blue = a[4 * i + 2], alpha = a[4 * i + 3];
    out[4 * i] = blue;
    out[4 * i + 1] = green;
    out[4 * i + 2] = red;
    out[4 * i + 3] = alpha;
  }
  return 0;
}

KERNEL(count_digits, uint8_t, uint8_t) {
  long count = 0;
  for (int i = 0; i < n; i++)
    count += a[i] >= '0' && a[i] <= '9';
  return count;
}

KERNEL(translate, uint8_t, uint8_t) {
  for (int i = 0; i < n; i++)
    out[i] = b[a[i]];
  return 0;
}

KERNEL(string_hash, uint8_t, uint8_t) {
  uint32_t hash = 0;
  for (int i = 0; i < n; i++)
    hash = 31 * hash + a[i];
  return hash;
}

#define ENTRY(name, Input) {#name, #Input, name}

const struct {
  const char *name, *input_type;
  long (*run)(void *out, const void *a, const void *b, int n);
} kernels[] = {
    ENTRY(blend, float),
    ENTRY(dot_product, double),
    ENTRY(rectify, float),
    ENTRY(second_difference, double),
    ENTRY(magnitudes, float),
    ENTRY(outer_product, float),
    ENTRY(smoothing_filter, float),
    ENTRY(move_points, float),
    ENTRY(to_samples, float),
    ENTRY(mix_with_clipping, int16_t),
    ENTRY(mirror, int32_t),
    ENTRY(place_of_least, int32_t),
    ENTRY(sum_of_positives, int32_t),
    ENTRY(scramble, uint32_t),
    ENTRY(average_pixels, uint8_t),
    ENTRY(pixel_distance, uint8_t),
    ENTRY(swap_channels, uint8_t),
    ENTRY(count_digits, uint8_t),
    ENTRY(translate, uint8_t),
    ENTRY(string_hash, uint8_t),
    {0},
};
