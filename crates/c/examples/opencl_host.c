// An OpenCL host that compiles LLVM IR when it runs, and needs no LLVM.
//
//     cc opencl_host.c $(pkg-config --cflags --libs planish OpenCL) -o opencl_host
//     ./opencl_host ../../../examples/saxpy.ll

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <planish.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1024, LONGEST_SOURCE = 1 << 16 };

static void check_planish(PlanishError *error) {
  if (error) {
    fprintf(stderr, "%s\n", planish_error_message(error));
    planish_error_free(error);
    exit(1);
  }
}

static void check_opencl(cl_int status, const char *step) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "OpenCL cannot %s: error %d\n", step, status);
    exit(1);
  }
}

// From a file of text or bitcode to optimised SPIR-V.
static PlanishBuffer *compile(const char *path) {
  static char source[LONGEST_SOURCE];
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  size_t size = fread(source, 1, sizeof source, file);
  fclose(file);

  PlanishModule *module;
  PlanishBuffer *spirv;
  PlanishReadOptions options = {.name = path, .triple = "spirv64-unknown-unknown"};
  check_planish(planish_module_read(source, size, &options, &module));
  check_planish(planish_module_optimize(module, "default<O2>"));
  check_planish(planish_module_into_spirv(module, NULL, &spirv));
  return spirv;
}

// y = a * x + y, on the first device of the first platform.
static void saxpy(const PlanishBuffer *spirv, float a, float *x, float *y) {
  cl_int status;
  cl_platform_id platform;
  cl_device_id device;
  check_opencl(clGetPlatformIDs(1, &platform, NULL), "find a platform");
  check_opencl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check_opencl(status, "make a context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check_opencl(status, "make a queue");

  cl_program program =
      clCreateProgramWithIL(context, planish_buffer_data(spirv), planish_buffer_size(spirv), &status);
  check_opencl(status, "load SPIR-V");
  check_opencl(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the program");
  cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
  check_opencl(status, "find the kernel");

  size_t count = COUNT, bytes = COUNT * sizeof(float);
  float *arrays[] = {x, y};
  cl_mem buffers[2];
  check_opencl(clSetKernelArg(kernel, 0, sizeof a, &a), "pass a number");
  for (int i = 0; i < 2; i++) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, arrays[i], &status);
    check_opencl(status, "make a buffer");
    check_opencl(clSetKernelArg(kernel, 1 + i, sizeof(cl_mem), &buffers[i]), "pass a buffer");
  }
  check_opencl(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL), "run the kernel");
  check_opencl(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, bytes, y, 0, NULL, NULL), "read the result");

  clReleaseMemObject(buffers[0]);
  clReleaseMemObject(buffers[1]);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s saxpy.ll\n", argv[0]);
    return 1;
  }
  float x[COUNT], y[COUNT];
  for (int i = 0; i < COUNT; i++) {
    x[i] = i;
    y[i] = 0.5f;
  }
  PlanishBuffer *spirv = compile(argv[1]);
  saxpy(spirv, 3, x, y);
  planish_buffer_free(spirv);

  int right = 0;
  for (int i = 0; i < COUNT; i++)
    right += y[i] == 3 * i + 0.5f;
  printf("%d of %d results are right\n", right, COUNT);
  return right != COUNT;
}
