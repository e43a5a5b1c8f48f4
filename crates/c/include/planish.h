// planish: an LLVM IR optimiser and SPIR-V compiler. cbindgen writes this file from the library's source.
//
// Errors     A function that can fail returns NULL if it succeeds. Otherwise it returns an error, and
//            sets each handle that it would have given to NULL. A module that it borrowed is as it
//            was, or else every later call on it is an error that says why.
// Ownership  The caller owns each module, JIT, buffer and error that it is given, and frees it with the
//            `_free` function of its type. A function with `into` in its name frees its module, even if
//            it fails. No argument is used after a call returns.
// Pointers   None may be NULL unless its comment says so. Strings are UTF-8 and end in NUL. Options that
//            are all zero are the defaults.
// Threads    There is no global state. A handle may move between threads, and several may use it at
//            once through pointers to const.

#ifndef PLANISH_H
#define PLANISH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Text, bitcode, SPIR-V or an object file.
typedef struct PlanishBuffer PlanishBuffer;

// Why something could not be done.
typedef struct PlanishError PlanishError;

// The code and the data of a module, in this process.
typedef struct PlanishJit PlanishJit;

// A module of LLVM IR.
typedef struct PlanishModule PlanishModule;

// How to read a module. Each string may be NULL.
typedef struct PlanishReadOptions {
  // The name of the input, for errors and for `source_filename`.
  const char *name;
  // Takes the place of the module's target triple.
  const char *triple;
  // Takes the place of the module's data layout.
  const char *data_layout;
  // How many threads read the module and later work on it; 0 is one for each core.
  size_t threads;
  // Does not check that the module is well formed, now or after passes.
  bool skip_verify;
} PlanishReadOptions;

// How to link.
typedef struct PlanishLinkOptions {
  // Takes only the definitions that the module declares, and what those need.
  bool only_needed;
  // Makes the definitions that are taken internal.
  bool internalize;
  // Lets the definitions that are taken replace the module's own, whatever their linkage.
  bool overriding;
} PlanishLinkOptions;

// How to compile to SPIR-V. Each string may be NULL.
typedef struct PlanishSpirvOptions {
  // The newest version to write, from "1.0" to "1.6", if the triple's is too new.
  const char *max_version;
  // The extensions that may be used, such as "all,-SPV_KHR_linkonce_odr".
  const char *extensions;
  // From 1 to 3, optimises first as "default<O1>" and so on do. 0 compiles the module as it is.
  uint8_t level;
  // Above 0, the driver may fuse any product and sum; below 0, none. 0 leaves that to the
  // module.
  int8_t contraction;
  // Gives text that `spirv-as` reads, in place of a binary.
  bool assembly;
} PlanishSpirvOptions;

// What to interpret, and within which limits.
typedef struct PlanishRunOptions {
  // The function to start at; NULL is "main".
  const char *entry;
  // The arguments of `main`, after `argv[0]`; or one for each parameter of another entry
  // function.
  const char *const *arguments;
  // How many arguments there are.
  size_t argument_count;
  // How many instructions the program may run; 0 is ten billion.
  uint64_t max_steps;
  // How many bytes the program may have in use; 0 is 256 MiB.
  uint64_t max_memory;
} PlanishRunOptions;

// How to compile to an object file.
typedef struct PlanishObjectOptions {
  // Compiles quickest, as `llc -O0` does. Either way no passes run on the IR.
  bool unoptimized;
  // The code is only for an executable that is linked with `-no-pie`.
  bool fixed_addresses;
  // Gives each function a section of its own, which a linker can drop.
  bool function_sections;
  // The same for each variable.
  bool data_sections;
  // Keeps a frame pointer in each function that has no "frame-pointer" attribute.
  bool frame_pointers;
} PlanishObjectOptions;

// A function or a variable of the caller's.
typedef struct PlanishSymbol {
  // The name that the module declares.
  const char *name;
  // Its address, which must be good for as long as the code may use it.
  size_t address;
} PlanishSymbol;

// How to compile into this process, and where to find what the module does not define.
typedef struct PlanishJitOptions {
  // These come before all others.
  const struct PlanishSymbol *symbols;
  // How many symbols there are.
  size_t symbol_count;
  // The paths of shared libraries to search next.
  const char *const *libraries;
  // How many libraries there are.
  size_t library_count;
  // Does not look for the module's other declarations in the process. The functions that the
  // compiler itself calls are found there in any case.
  bool no_host_symbols;
  // Compiles quickest, as `llc -O0` does. Either way no passes run on the IR.
  bool unoptimized;
  // Keeps a frame pointer in each function that has no "frame-pointer" attribute.
  bool frame_pointers;
  // Lists the functions in /tmp/perf-PID.map, from which perf takes their names.
  bool perf_map;
} PlanishJitOptions;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library, such as "0.1.0". It is never freed.
const char *planish_version(void);

// The bytes, which last as long as the buffer. A NUL follows them, so text is a C string.
const char *planish_buffer_data(const struct PlanishBuffer *buffer);

// The number of bytes, without the NUL.
size_t planish_buffer_size(const struct PlanishBuffer *buffer);

// Frees a buffer, which may be NULL.
void planish_buffer_free(struct PlanishBuffer *buffer);

// "file:line:column: error: cause", as far as those are known, and then the line with a caret
// under the place. It lasts until the error is freed or located.
const char *planish_error_message(const struct PlanishError *error);

// The line of the text that the error is on, counted from 1; 0 if it is on none.
size_t planish_error_line(const struct PlanishError *error);

// The column on that line, counted from 1 in characters; 0 if there is no line.
size_t planish_error_column(const struct PlanishError *error);

// Whether the fault is planish's and not the input's.
bool planish_error_is_internal(const struct PlanishError *error);

// Finds the line of an error from compiling a module, in the text that it was read from.
void planish_error_locate(struct PlanishError *error, const void *source, size_t size);

// Frees an error, which may be NULL.
void planish_error_free(struct PlanishError *error);

// Reads `size` bytes of text or bitcode from any LLVM since 3.0. `options` may be NULL.
struct PlanishError *planish_module_read(const void *source,
                                         size_t size,
                                         const struct PlanishReadOptions *options,
                                         struct PlanishModule **module);

// What was dropped or doubtful while the module was read and linked: a line for each.
struct PlanishBuffer *planish_module_warnings(const struct PlanishModule *module);

// Checks that the module is well formed. Unless `skip_verify` was set, reading and optimising do
// that.
struct PlanishError *planish_module_verify(const struct PlanishModule *module);

// Links `other` into `module`, and frees `other` even if that fails. `options` may be NULL.
struct PlanishError *planish_module_link(struct PlanishModule *module,
                                         struct PlanishModule *other,
                                         const struct PlanishLinkOptions *options);

// Says what the code will run on, as `opt -mcpu` and `-mattr` do: "x86-64-v3" and "+avx2,-fma".
// Either may be null.
struct PlanishError *planish_module_set_processor(struct PlanishModule *module,
                                                  const char *processor,
                                                  const char *features);

// Runs passes, written as for `opt -passes=`: "default<O2>" or "sroa,instcombine".
struct PlanishError *planish_module_optimize(struct PlanishModule *module, const char *passes);

// Writes the module as LLVM 22 text.
struct PlanishError *planish_module_to_text(const struct PlanishModule *module, struct PlanishBuffer **text);

// Writes the module as LLVM 22 bitcode.
struct PlanishError *planish_module_to_bitcode(const struct PlanishModule *module,
                                               struct PlanishBuffer **bitcode);

// Writes the module as text for a major version of LLVM from 7 to 22, and frees it.
struct PlanishError *planish_module_into_text(struct PlanishModule *module,
                                              uint32_t llvm_version,
                                              struct PlanishBuffer **text);

// Writes the module as bitcode for a major version of LLVM from 7 to 22, and frees it.
struct PlanishError *planish_module_into_bitcode(struct PlanishModule *module,
                                                 uint32_t llvm_version,
                                                 struct PlanishBuffer **bitcode);

// Compiles a module for a `spir` or `spirv` triple to what `clCreateProgramWithIL` takes, and
// frees it. `options` may be NULL.
struct PlanishError *planish_module_into_spirv(struct PlanishModule *module,
                                               const struct PlanishSpirvOptions *options,
                                               struct PlanishBuffer **spirv);

// Interprets the module, and gives its exit status and what it printed. Its standard error is the
// process's. Undefined behaviour is an error. `options` may be NULL.
struct PlanishError *planish_module_run(const struct PlanishModule *module,
                                        const struct PlanishRunOptions *options,
                                        int *status,
                                        struct PlanishBuffer **output);

// Frees a module, which may be NULL.
void planish_module_free(struct PlanishModule *module);

// Gives a module that names no target the triple and the data layout of x86-64 Linux. Do this
// before setting its processor or optimising it.
struct PlanishError *planish_module_default_to_native(struct PlanishModule *module);

// Compiles a module for x86-64 to an ELF object file, and frees it. `options` may be NULL.
struct PlanishError *planish_module_into_object(struct PlanishModule *module,
                                                const struct PlanishObjectOptions *options,
                                                struct PlanishBuffer **object);

// Compiles a module into this process, runs its constructors, and frees it. That needs x86-64 Linux
// with glibc. A symbol that is not found is an error. `options` may be NULL.
struct PlanishError *planish_module_into_jit(struct PlanishModule *module,
                                             const struct PlanishJitOptions *options,
                                             struct PlanishJit **jit);

// Finds a function or a variable that is neither `internal` nor `private`. Cast the address to its
// type. It is good until the JIT is freed.
struct PlanishError *planish_jit_address(const struct PlanishJit *jit, const char *name, size_t *address);

// Runs the module's destructors, and frees its code and its data. `jit` may be NULL.
void planish_jit_free(struct PlanishJit *jit);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PLANISH_H */
