// The maths, common, geometric and relational functions, and halves in memory.
#define PUT(x) *out++ = as_uint((float)(x))

kernel void test(global uint *out, global const uint *in) {
  uint id = get_global_id(0);
  out += 512 * id;
  in += 24 * id;
  float4 v = convert_float4(as_short4(vload2(0, in))) / 64, whole;
  float any_class = as_float(in[2]), part;
  int4 exponent;
  PUT(fmax(v, 1.0f).y); PUT(min(v, v.x).z); PUT(clamp(v, -9.0f, 9.0f).w); PUT(step(v.x, v).y);
  PUT(sign(v.x)); PUT(copysign(v.x, v.y)); PUT(floor(v.x) + rint(v.y) + round(v.z) + trunc(v.w));
  PUT(fract(v, &whole).x); PUT(whole.y); PUT(modf(v.x, &part)); PUT(part);
  PUT(frexp(v, &exponent).z); PUT(exponent.z); PUT(ldexp(v, exponent.x).y); PUT(fmod(v.x, 3.0f));
  PUT(fma(v.x, v.y, v.z)); PUT(sqrt(fabs(v.x))); PUT(sin(v.x)); PUT(pown(v.x, 2)); PUT(fdim(v.x, v.y));
  float4 small = trunc(v);
  PUT(dot(small, small.wzyx)); PUT(dot(small.x, small.y)); PUT(cross(small, small.yzxw).x);
  PUT(mix(small, small.yzwx, 0.5f).x);
  *out++ = isnan(any_class) + 2 * isinf(any_class) + 4 * isnormal(any_class) + 8 * signbit(any_class);
  *out++ = isless(v, v.yzwx).x; *out++ = isnotequal(any_class, any_class); *out++ = islessgreater(any_class, 0.0f);
  *out++ = isordered((double2)any_class, (double2)v.x).y; *out++ = isfinite((float2)any_class).x;
  global half *halves = (global half *)(out + 3);
  vstore_half(v.x, 0, halves); vstore_half_rtz(v.y, 1, halves); vstore_half2_rtp(v.zw, 1, halves);
  vstore_half3_rtn(v.xyz, 2, halves);
  PUT(vload_half(1, halves)); PUT(vload_half4(0, halves).w);
}
