// Work-items, barriers, both families of atomics, asynchronous copies and collective functions.
kernel void test(global uint *out, global const uint *in) {
  uint id = get_global_id(0);
  out += 512 * id;
  local uint tile[16];
  local int legacy[4];
  local atomic_uint modern;
  uint own = get_local_id(0), value = in[24 * id];
  for (uint dimension = 0; dimension < 3; dimension++)
    *out++ = get_global_size(dimension) + 64 * get_local_size(dimension) + 4096 * get_num_groups(dimension);
  *out++ = get_work_dim() + 4 * get_group_id(in[1] % 3) + 8 * get_global_offset(0) + 16 * get_global_linear_id();
  event_t copied = async_work_group_strided_copy(tile, in, 16, 3, 0);
  wait_group_events(1, &copied);
  *out++ = tile[15 - own];
  if (own < 4) legacy[own] = 0;
  if (own == 0) atomic_init(&modern, 5);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_min(&legacy[0], (int)value);
  atomic_max((local uint *)&legacy[1], value);
  atomic_inc(&legacy[2]);
  atomic_cmpxchg(&legacy[3], 0, 7);
  atomic_fetch_xor_explicit(&modern, value, memory_order_relaxed, memory_scope_work_group);
  work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  *out++ = legacy[own % 4];
  *out++ = atomic_load_explicit(&modern, memory_order_acquire, memory_scope_work_group);
  global atomic_uint *slot = (global atomic_uint *)out++;
  uint expected = id % 2;
  *out++ = atomic_compare_exchange_strong(slot, &expected, 9);
  *out++ = expected;
  *out++ = work_group_reduce_max((int)value);
  *out++ = work_group_reduce_max(value);
  *out++ = work_group_scan_exclusive_add(value);
  *out++ = work_group_broadcast(value, 3);
  *out++ = work_group_any(value == 0) != 0;
}
