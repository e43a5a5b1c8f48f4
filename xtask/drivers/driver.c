// Times one job through the C library: see driver.rs.

#include <math.h>
#include <planish.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
  char *bytes;
  size_t size;
} Source;

static Source load(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0) {
    perror(path);
    exit(1);
  }
  Source source = {malloc(ftell(file)), ftell(file)};
  rewind(file);
  source.size = fread(source.bytes, 1, source.size, file);
  fclose(file);
  return source;
}

static void check(PlanishError *error) {
  if (error) {
    fprintf(stderr, "%s\n", planish_error_message(error));
    exit(1);
  }
}

static PlanishModule *parse(Source source) {
  PlanishModule *module;
  check(planish_module_read(source.bytes, source.size, &(PlanishReadOptions){.threads = 1}, &module));
  return module;
}

static size_t job(const char *passes, const char *product, const Source *sources, int count) {
  PlanishModule *module = parse(sources[0]);
  for (int i = 1; i < count; i++)
    check(planish_module_link(module, parse(sources[i]), NULL));
  check(planish_module_optimize(module, passes));

  PlanishBuffer *result;
  int status = -1;
  if (strcmp(product, "older") == 0) {
    check(planish_module_into_bitcode(module, 14, &result));
  } else if (strcmp(product, "spirv") == 0) {
    check(planish_module_into_spirv(module, NULL, &result));
  } else {
    check(strcmp(product, "text") == 0      ? planish_module_to_text(module, &result)
          : strcmp(product, "bitcode") == 0 ? planish_module_to_bitcode(module, &result)
                                            : planish_module_run(module, NULL, &status, &result));
    planish_module_free(module);
  }
  size_t size = status < 0 ? planish_buffer_size(result) : (size_t)status;
  planish_buffer_free(result);
  return size;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  int count = argc - 4;
  Source sources[count];
  for (int i = 0; i < count; i++)
    sources[i] = load(argv[4 + i]);
  double left = atof(argv[1]), best = INFINITY;
  size_t size;
  do {
    double start = now();
    size = job(argv[2], argv[3], sources, count);
    double time = now() - start;
    left -= time;
    best = time < best ? time : best;
  } while (left > 0);
  printf("%.9f %zu\n", best, size);
}
