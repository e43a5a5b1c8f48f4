namespace plane {
enum class Side : signed char { Left = -1, Right = 100 };
struct Shape {
  static const int CORNERS = -4;
  unsigned filled : 1, layer : 6;
  virtual long area() const = 0;
};
template <class Length, int Scale> struct Square : virtual Shape {
  Length side;
  long area() const override {
    return side * side * Scale;
  }
};
} // namespace plane
#define STEP 3
extern "C" void report(long, ...);
static inline __attribute__((always_inline)) void tell(long what) {
  report(what + STEP);
}
#ifdef SECOND
long other() { return plane::Square<short, 2>().area(); }
extern "C" void report(long, ...) {}
#else
int before_depth[3];
thread_local int spare = 1, depth = 2;
int main(int count, char **) {
  plane::Square<short, 2> square;
  plane::Side side = plane::Side::Left;
  square.side = count;
  for (int turn = 0; turn < count; turn++) {
    int row[count];
    report(turn, row, &side, &square);
  }
  tell(depth);
  return 0;
}
#endif
