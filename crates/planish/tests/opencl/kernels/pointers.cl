// Structs that point to each other, arrays of pointers, and addresses in initialisers.
struct node { uint value; struct node *children[2]; };
struct span { constant uint *first; uchar length; };

constant uint squares[] = {0, 1, 4, 9, 16, 25};
constant struct span spans[] = {{squares, 2}, {squares + 2, 4}};

uint descend(struct node *node, uint path) {
  for (; node->children[path & 1]; path >>= 1) node = node->children[path & 1];
  return node->value;
}

kernel void test(global uint *out, global const uint *in) {
  uint id = get_global_id(0);
  out += 512 * id;
  in += 24 * id;
  struct node nodes[7] = {0};
  for (int index = 0; index < 7; index++) {
    nodes[index].value = in[index];
    if (index) nodes[(index - 1) / 2].children[index & 1] = &nodes[index];
  }
  global const uint *rows[3] = {in, in + 5, in + 9};
  struct span span = spans[id & 1];
  out[0] = descend(nodes, id);
  out[1] = rows[id % 3][1];
  out[2] = span.first[id % span.length];
}
