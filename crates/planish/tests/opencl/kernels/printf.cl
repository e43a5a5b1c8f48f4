// Numbers, vectors and strings.
kernel void test(global uint *out, global const uint *in) {
  uint id = get_global_id(0);
  out += 512 * id;
  if (id == 3)
    *out = printf("%d %#x %.2f %s %v2hld %lu\n", (int)in[0], in[1], 2.5f, "text", (int2)(id, -4), 1ul << 40);
}
