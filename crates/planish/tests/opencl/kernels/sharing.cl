// Memory that other work-items change, in the shapes that an optimiser would rewrite if they did not.
void publish(local uint *restrict slot, uint value) {
  *slot = value;
  barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void test(global uint *restrict out, global const uint *restrict in) {
  uint id = get_global_id(0), own = get_local_id(0);
  global uint *neighbour = out + 512 * (id ^ 1);
  out += 512 * id;
  local uint tile[16], turn, copy[16];
  // A stored value is not what a load after a barrier finds, and a store before one is not dead.
  if (own == 0) turn = 0;
  tile[own] = in[24 * id];
  barrier(CLK_LOCAL_MEM_FENCE);
  uint sum = 0;
  for (uint round = 0; round < 3 + in[0] % 3; round++) {
    if (own == round) turn += tile[15 - own];
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = sum * 31 + turn;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[0] = sum;
  barrier(CLK_GLOBAL_MEM_FENCE);
  neighbour[1] = neighbour[0] + own;
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[2] = out[1];
  // A condition that differs between work-items is tested on both sides of a barrier.
  if (own & 1) tile[own] = sum + own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own & 1) out[3] = tile[own ^ 2];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint round = 0; round < in[1] % 4 + 2; round++) {
    if (own < 8) tile[own] += round;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4] += tile[(own + round) % 16];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  // Loops that are copies and fills between address spaces.
  uint count = in[24 * id + 1] % 9, kept[8] = {0};
  for (uint index = 0; index < count; index++) kept[index] = tile[index];
  for (uint index = 0; index < count; index++) out[8 + index] = 0x01010101;
  publish(copy + own, kept[own % 8]);
  out[5] = copy[15 - own];
}
