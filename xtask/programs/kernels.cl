// Four kinds of kernel. The benchmark repeats this file with another COPY each time.

#define JOIN(name, copy) name##copy
#define NUMBERED(name, copy) JOIN(name, copy)
#define OWN(name) NUMBERED(name, COPY)

kernel void OWN(blur)(global const float4 *in, global float4 *out, int width, int height, float sigma) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  float4 sum = 0, centre = in[y * width + x];
  float total = 0;
  for (int dy = -COPY - 1; dy <= COPY + 1; dy++)
    for (int dx = -COPY - 1; dx <= COPY + 1; dx++) {
      float4 texel = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
      float weight = exp(-(dx * dx + dy * dy) / (2 * sigma * sigma) - dot(texel - centre, texel - centre));
      sum += weight * texel;
      total += weight;
    }
  out[y * width + x] = (float4)(sum.xyz / total, centre.w);
}

kernel void OWN(multiply)(global const float *a, global const float *b, global float *c, int size) {
  local float left[16][16], right[16][16];
  int row = get_local_id(0), column = get_local_id(1), y = get_global_id(0), x = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < size; start += 16) {
    left[row][column] = a[y * size + start + column];
    right[row][column] = b[(start + row) * size + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
      sum = mad(left[row][k], right[k][column], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[y * size + x] = sum;
}

#define MIX(a, b, c, by) s[a] += s[b], s[c] = rotate(s[c] ^ s[a], by)
#define QUARTER(a, b, c, d) MIX(a, b, d, 16u), MIX(c, d, b, 12u), MIX(a, b, d, 8u), MIX(c, d, b, 7u)

kernel void OWN(search)(constant uint *key, global uint *histogram) {
  uint s[16];
  for (int i = 0; i < 16; i++)
    s[i] = i == 12 ? get_global_id(0) : key[i] + COPY;
  for (int round = 0; round < 10; round++) {
    QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
    QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
  }
  atomic_inc(&histogram[clz(s[0])]);
}

typedef struct {
  float3 position, velocity;
  float mass;
} OWN(Body);

float3 OWN(pull)(float3 here, global const OWN(Body) *other) {
  float3 way = other->position - here;
  return way * other->mass * pown(rsqrt(dot(way, way) + 1e-6f), 3);
}

kernel void OWN(advance)(global const OWN(Body) *in, global OWN(Body) *out, float time) {
  OWN(Body) body = in[get_global_id(0)];
  for (size_t i = 0; i < get_global_size(0); i++)
    body.velocity += time * OWN(pull)(body.position, in + i);
  body.position += time * body.velocity;
  out[get_global_id(0)] = body;
}
