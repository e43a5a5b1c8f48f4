#include <setjmp.h>
#include <stdint.h>

#define CHECK(condition) \
  if (!(condition)) return __LINE__
#define APART __attribute__((noinline))

static void *volatile escaped;

APART static int sum_of_rows(int rows) {
  int sum = 0;
  for (int row = 1; row <= rows; row++) {
    _Alignas(64) char bytes[row * 3000];
    escaped = bytes;
    if ((uintptr_t)escaped % 64) return -1;
    bytes[row * 3000 - 1] = row;
    sum += ((char *)escaped)[row * 3000 - 1];
  }
  return sum;
}

APART static int large_frame(int index) {
  char bytes[100000];
  escaped = bytes;
  bytes[index] = 9;
  return ((char *)escaped)[index];
}

struct Large {
  long words[200];
};

APART long change_copy(struct Large copy, int index) { return ++copy.words[index]; }

APART long count_down(long a, long b, long c, long d, long e, long f, long turns, long total) {
  if (turns == 0) return total + a;
  __attribute__((musttail)) return count_down(b, a, c, d, e, f, turns - 1, total + turns);
}

static jmp_buf place;

APART static void jump_back(void) { longjmp(place, 1); }

APART static int after_jump(int kept) {
  int doubled = kept * 2;
  if (setjmp(place)) return doubled + kept;
  jump_back();
  return 0;
}

APART static int interpret(const char *code) {
  static void *const steps[] = {&&stop, &&increment, &&twice};
  int value = 0;
  goto *steps[*code++];
increment:
  value += 1;
  goto *steps[*code++];
twice:
  value *= 2;
  goto *steps[*code++];
stop:
  return value;
}

static _Atomic unsigned char flags = 1;
static _Atomic __int128 wide;
static _Atomic float total = 1.5f;

int main(void) {
  CHECK(sum_of_rows(5) == 15);
  CHECK(large_frame(77) == 9);
  struct Large large = {{[199] = 4}};
  CHECK(change_copy(large, 199) == 5 && large.words[199] == 4);
  CHECK(count_down(1, 2, 0, 0, 0, 0, 1000001, 0) == 500001500003);
  CHECK(after_jump(7) == 21);
  CHECK(interpret("\1\2\2\1") == 5);
  CHECK(__c11_atomic_fetch_or(&flags, 6, __ATOMIC_SEQ_CST) == 1 && flags == 7);
  wide = (__int128)1 << 100;
  wide += 5;
  CHECK(wide >> 100 == 1 && (int)wide == 5);
  total += 2;
  CHECK(total == 3.5f);
  return 0;
}
