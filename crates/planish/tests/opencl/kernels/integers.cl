// The integer, relational and vector functions, with each sign.
#define FAMILY(T) { \
  T a = in[0], b = in[1], c = in[2]; \
  *out++ = abs(a); *out++ = abs_diff(a, b); *out++ = add_sat(a, b); *out++ = sub_sat(a, b); \
  *out++ = hadd(a, b); *out++ = rhadd(a, b); *out++ = clamp(a, min(b, c), max(b, c)); \
  *out++ = clz(a); *out++ = ctz(a); *out++ = popcount(a); *out++ = rotate(a, b); \
  *out++ = mul_hi(a, b); *out++ = mad_hi(a, b, c); *out++ = mad_sat(a, b, c); \
  *out++ = bitselect(a, b, c); *out++ = select(a, b, c); \
  T##4 v = (T##4)(a, b, c, a ^ c); \
  *out++ = max(v, b).z; *out++ = clamp(v, (T)3, (T)99).w; *out++ = select(v, v.wzyx, v).y; \
}

kernel void test(global uint *out, global const uint *in) {
  uint id = get_global_id(0);
  out += 512 * id;
  in += 24 * id;
  FAMILY(char) FAMILY(uchar) FAMILY(short) FAMILY(int) FAMILY(uint) FAMILY(ulong)
  int4 v = as_int4(vload4(0, in));
  *out++ = upsample((short)v.x, (ushort)v.y);
  *out++ = mad24(v.x >> 8, v.y >> 8, v.z) + mul24(in[0] >> 8, in[1] >> 8);
  *out++ = any(v) + 2 * all(v.xy) + 4 * any(v.z);
  vstore4(as_uint4(shuffle2(v, -v, vload4(1, in))), 1, out);
  vstore3(vload3(2, in), 4, out);
}
