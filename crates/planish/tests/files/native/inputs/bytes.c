#include <errno.h>
#include <math.h>
#include <string.h>

#define CHECK(condition) \
  if (!(condition)) return __LINE__
#define APART __attribute__((noinline))

typedef unsigned char Byte;

APART unsigned read_high_first(Byte *p) { return p[3] | p[2] << 8 | p[1] << 16 | (unsigned)p[0] << 24; }
APART void write_high_first(Byte *p, unsigned long n) { p[0] = n >> 32, p[1] = n >> 24, p[2] = n >> 16, p[3] = n >> 8; }
APART void write_twice(Byte *p, Byte *q, unsigned n) { p[0] = n, *q = 9, p[1] = n >> 8; }
APART void write_constants(short *p) { p[1] = -2, p[0] = 5, p[2] = 7; }
APART int are_equal(Byte *p, Byte *q) { return memcmp(p, q, 11) == 0; }
APART int order(Byte *p, Byte *q) { return memcmp(p, q, 4); }
APART double root(double x) { return sqrt(x) + 1; }

int main(void) {
  Byte first[12] = {0}, second[12] = {0};
  write_high_first(first, 0x0102830405);
  CHECK(first[0] == 1 && first[3] == 4 && first[4] == 0 && read_high_first(first) == 0x01028304);
  write_twice(second, second, 0x0201);
  CHECK(second[0] == 9 && second[1] == 2);
  short words[4] = {0};
  write_constants(words);
  CHECK(words[0] == 5 && words[1] == -2 && words[2] == 7 && words[3] == 0);
  CHECK(order(first, second) < 0 && order(second, first) > 0 && order(first, first) == 0);
  memcpy(second, first, 12);
  second[11] = 1;
  CHECK(are_equal(first, second));
  second[10] = 1;
  CHECK(!are_equal(first, second));
  errno = 0;
  CHECK(root(9) == 4 && errno == 0);
  CHECK(isnan(root(-1)) && errno == EDOM);
  return 0;
}
