static int destroyed;

struct Guard {
  int weight;
  ~Guard() { destroyed += weight; }
};
struct Base {
  int code;
};
struct Derived : Base {};

__attribute__((noinline)) static void fail(int kind) {
  Guard guard{1};
  if (kind == 1) throw 5;
  if (kind == 2) throw Derived{{7}};
  if (kind == 3) throw 2.5;
}

// Its values are in registers that the unwinder must restore.
__attribute__((noinline)) static int attempt(int kind, int a, int b) {
  int stage = a;
  try {
    Guard guard{10};
    fail(0);
    stage += b;
    fail(kind);
    stage = 0;
  } catch (int number) {
    return number + stage * b;
  } catch (const Base &base) {
    return base.code + stage * a;
  }
  return stage;
}

int main(int count, char **) {
  if (attempt(0, count, 2) != 0 || attempt(1, count, 2) != 11 || attempt(2, count + 1, 3) != 17) return 1;
  try {
    attempt(3, count, 2);
    return 2;
  } catch (...) {
    return destroyed == 48 ? 0 : 3;
  }
}
