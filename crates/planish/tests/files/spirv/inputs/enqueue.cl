kernel void relay(global int *out, read_only pipe int from, write_only pipe int to) {
  int packet = get_pipe_num_packets(from);
  reserve_id_t reserved = work_group_reserve_read_pipe(from, 2);
  if (is_valid_reserve_id(reserved)) {
    read_pipe(from, reserved, 1, &packet);
    work_group_commit_read_pipe(from, reserved);
  }
  write_pipe(to, &packet);

  size_t sizes[2] = {4, 2};
  clk_event_t done;
  queue_t queue = get_default_queue();
  enqueue_kernel(queue, 0, ndrange_1D(4), ^{ out[0] = packet; });
  enqueue_kernel(queue, 0, ndrange_2D(sizes), 0, 0, &done, ^(local void *scratch) { out[1] = 1; }, 16u);
  enqueue_marker(queue, 1, &done, 0);
  release_event(done);
  out[2] = get_kernel_work_group_size(^{ out[3] = 1; }) + (to_global(out) != 0) + get_fence(out);
}
