// Calls every function of the interface, on good input and on bad. It runs under a leak checker.

#undef NDEBUG
#include <assert.h>
#include <planish.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char PROGRAM[] =
    "declare i32 @puts(ptr)\n"
    "define i32 @main(i32 %count, ptr %arguments) {\n"
    "  %slot = alloca i32\n"
    "  store i32 %count, ptr %slot\n"
    "  %second = getelementptr ptr, ptr %arguments, i64 1\n"
    "  %text = load ptr, ptr %second\n"
    "  call i32 @puts(ptr %text)\n"
    "  %status = load i32, ptr %slot\n"
    "  ret i32 %status\n"
    "}\n";

static void succeeds(PlanishError *error) {
  if (error)
    fprintf(stderr, "%s\n", planish_error_message(error));
  assert(!error);
}

static void fails(PlanishError *error, const char *part) {
  assert(error && !planish_error_is_internal(error));
  if (!strstr(planish_error_message(error), part))
    fprintf(stderr, "%s\n", planish_error_message(error));
  assert(strstr(planish_error_message(error), part));
  planish_error_free(error);
}

// Frees the buffer.
static bool holds(PlanishBuffer *text, const char *part) {
  assert(strlen(planish_buffer_data(text)) == planish_buffer_size(text));
  bool found = strstr(planish_buffer_data(text), part);
  planish_buffer_free(text);
  return found;
}

static PlanishModule *parse(const char *text, const PlanishReadOptions *options) {
  PlanishModule *module;
  succeeds(planish_module_read(text, strlen(text), options, &module));
  return module;
}

// Frees the buffer.
static PlanishModule *reread(PlanishBuffer *bitcode) {
  PlanishModule *module;
  assert(memcmp(planish_buffer_data(bitcode), "BC\xc0\xde", 4) == 0);
  succeeds(planish_module_read(planish_buffer_data(bitcode), planish_buffer_size(bitcode), NULL, &module));
  planish_buffer_free(bitcode);
  return module;
}

static void *optimises_and_writes(void *unused) {
  PlanishBuffer *buffer;
  PlanishModule *module = parse(PROGRAM, &(PlanishReadOptions){.threads = 2});
  fails(planish_module_optimize(module, "sora"), "did you mean 'sroa'");
  succeeds(planish_module_optimize(module, "sroa"));
  succeeds(planish_module_to_bitcode(module, &buffer));
  planish_module_free(module);
  module = reread(buffer);
  succeeds(planish_module_to_text(module, &buffer));
  assert(holds(buffer, "ret i32 %count"));
  planish_module_free(module);
  return unused;
}

static void writes_for_older_versions(void) {
  PlanishBuffer *buffer;
  succeeds(planish_module_into_bitcode(parse(PROGRAM, NULL), 7, &buffer));
  succeeds(planish_module_into_text(reread(buffer), 14, &buffer));
  assert(holds(buffer, "store i32 %count, i32* %slot"));
  fails(planish_module_into_text(parse(PROGRAM, NULL), 2, &buffer), "not for LLVM 2");
  assert(!buffer);
}

static void errors_have_places(void) {
  const char *text = "define void @f() {\n  nonsense\n}";
  PlanishModule *module = (PlanishModule *)&text;
  PlanishError *error = planish_module_read(text, strlen(text), &(PlanishReadOptions){.name = "in.ll"}, &module);
  assert(!module && planish_error_line(error) == 2 && planish_error_column(error) == 3);
  fails(error, "in.ll:2:3: error: ");
  fails(planish_module_read(NULL, 0, &(PlanishReadOptions){.data_layout = "?"}, &module), "error: ");

  module = parse("define i8 @f() {\n %a = add i8 %a, 1\n ret i8 %a\n}", &(PlanishReadOptions){.skip_verify = true});
  fails(planish_module_verify(module), "in '@f'");
  assert(!holds(planish_module_warnings(module), "\n"));
  planish_module_free(module);
}

static void compiles_to_spirv(void) {
  const PlanishReadOptions target = {.triple = "spirv64"};
  const char *kernel = "define spir_kernel void @k() {\n  %unused = alloca i32\n  ret void\n}";
  PlanishBuffer *buffer;
  uint32_t header[2];
  succeeds(planish_module_into_spirv(parse(kernel, &target), &(PlanishSpirvOptions){.max_version = "1.2"}, &buffer));
  memcpy(header, planish_buffer_data(buffer), sizeof header);
  assert(header[0] == 0x07230203 && header[1] == 0x00010200 && planish_buffer_size(buffer) % 4 == 0);
  planish_buffer_free(buffer);

  PlanishSpirvOptions options = {.extensions = "all,-SPV_KHR_linkonce_odr", .level = 2, .assembly = true};
  succeeds(planish_module_into_spirv(parse(kernel, &target), &options, &buffer));
  assert(strstr(planish_buffer_data(buffer), "OpEntryPoint") && !holds(buffer, "OpVariable"));

  const char *refused = "define spir_kernel void @k() {\n  call void asm \"nop\", \"\"()\n  ret void\n}";
  PlanishError *error = planish_module_into_spirv(parse(refused, &target), NULL, &buffer);
  assert(planish_error_line(error) == 0);
  planish_error_locate(error, refused, strlen(refused));
  fails(error, ":2:3: error: ");
}

static void links(void) {
  const char *library = "define i32 @puts(ptr) {\n  ret i32 0\n}\n@unneeded = global i8 0";
  PlanishBuffer *text;
  PlanishModule *module = parse(PROGRAM, &(PlanishReadOptions){.triple = "spirv64"});
  PlanishLinkOptions options = {.only_needed = true, .internalize = true};
  succeeds(planish_module_link(module, parse(library, &(PlanishReadOptions){.triple = "nvptx64"}), &options));
  assert(holds(planish_module_warnings(module), "nvptx64"));
  fails(planish_module_link(module, parse(PROGRAM, NULL), NULL), "main");
  succeeds(planish_module_to_text(module, &text));
  assert(strstr(planish_buffer_data(text), "define internal i32 @puts") && !holds(text, "unneeded"));
  planish_module_free(module);
}

static void runs(void) {
  int status;
  PlanishBuffer *output;
  PlanishModule *module = parse(PROGRAM, NULL);
  PlanishRunOptions options = {.arguments = (const char *[]){"hello"}, .argument_count = 1};
  succeeds(planish_module_run(module, &options, &status, &output));
  assert(status == 2 && holds(output, "hello\n"));
  fails(planish_module_run(module, NULL, &status, &output), "puts");
  planish_module_free(module);
}

static const char SCALED[] =
    "declare i64 @labs(i64)\n"
    "define i64 @scaled(i64 %a) {\n"
    "  %size = call i64 @labs(i64 %a)\n"
    "  %scaled = mul i64 %size, 3\n"
    "  ret i64 %scaled\n"
    "}\n";

static long next(long number) { return number + 1; }

static long scaled_with(const PlanishJitOptions *options, long number) {
  PlanishJit *jit;
  size_t address;
  PlanishModule *module = parse(SCALED, NULL);
  succeeds(planish_module_default_to_native(module));
  succeeds(planish_module_into_jit(module, options, &jit));
  fails(planish_jit_address(jit, "absent", &address), "does not export 'absent'");
  succeeds(planish_jit_address(jit, "scaled", &address));
  long result = ((long (*)(long))address)(number);
  planish_jit_free(jit);
  return result;
}

static void compiles_into_the_process(void) {
  assert(scaled_with(NULL, -5) == 15);
  PlanishSymbol own = {"labs", (size_t)next};
  assert(scaled_with(&(PlanishJitOptions){.symbols = &own, .symbol_count = 1, .unoptimized = true}, -5) == -12);
  PlanishJitOptions options = {.libraries = (const char *[]){"libc.so.6"}, .library_count = 1, .no_host_symbols = true};
  assert(scaled_with(&options, -5) == 15);
  PlanishJit *jit;
  options.library_count = 0;
  fails(planish_module_into_jit(parse(SCALED, NULL), &options, &jit), "the symbol 'labs' is not found");
  assert(!jit);
  planish_jit_free(NULL);
}

static void compiles_to_an_object(void) {
  PlanishBuffer *joined, *separate;
  succeeds(planish_module_into_object(parse(SCALED, NULL), NULL, &joined));
  succeeds(planish_module_into_object(parse(SCALED, NULL), &(PlanishObjectOptions){.function_sections = true}, &separate));
  assert(memcmp(planish_buffer_data(joined), "\177ELF", 4) == 0);
  assert(memcmp(planish_buffer_data(joined), planish_buffer_data(separate), planish_buffer_size(joined)) != 0);
  planish_buffer_free(joined);
  planish_buffer_free(separate);
  fails(planish_module_into_object(parse(SCALED, &(PlanishReadOptions){.triple = "aarch64"}), NULL, &joined), "aarch64");
}

int main(void) {
  pthread_t other;
  assert(pthread_create(&other, NULL, optimises_and_writes, NULL) == 0);
  optimises_and_writes(NULL);
  assert(pthread_join(other, NULL) == 0);
  writes_for_older_versions();
  errors_have_places();
  compiles_to_spirv();
  links();
  runs();
  compiles_into_the_process();
  compiles_to_an_object();
  planish_module_free(NULL);
  planish_buffer_free(NULL);
  planish_error_free(NULL);
  puts(planish_version());
}
