// Reads with and without a sampler, queries and writes.
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t repeated = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

uint4 beside(read_only image2d_t image, sampler_t sampler, int2 at) {
  return read_imageui(image, sampler, at + (int2)(2, -1));
}

kernel void test(global uint *out, global const uint *in, read_only image2d_t from, write_only image2d_t to) {
  int id = get_global_id(0);
  int2 at = (int2)(id % 8, id / 8);
  out += 512 * id;
  vstore4(beside(from, edge, at), 0, out);
  vstore4(beside(from, border, at), 1, out);
  vstore4(read_imageui(from, repeated, convert_float2(at) / 3 + 0.01f), 2, out);
  out[12] = get_image_width(from) + 16 * get_image_height(to) + 256 * get_image_dim(from).y;
  out[13] = get_image_channel_data_type(from);
  out[14] = get_image_channel_order(from);
  // Merging the two reads leaves a sampler that is chosen at run time.
  if (in[id] & 1) out[15] = read_imageui(from, edge, at - 1).x;
  else out[15] = read_imageui(from, border, at - 1).x;
  write_imageui(to, at, read_imageui(from, at).wzyx);
}
