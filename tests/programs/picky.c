// Accepts one type of device only (a GPU, or a CPU if it has an argument), checks that every way of
// asking about it agrees, and prints its name, two of its limits and a sum computed on it.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#define CHECK(condition)                \
  if (!(condition)) {                   \
    printf("failed: %s\n", #condition); \
    return 1;                           \
  }

enum { kItems = 1024 };

static cl_device_id find(cl_device_type type) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(16, platforms, &count);
  for (cl_uint i = 0; i < count && device == NULL; ++i) {
    clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
  }
  return device;
}

static int compute(cl_context context, cl_command_queue queue, cl_device_id device) {
  const char* source =
      "kernel void square(global int* a) { int i = get_global_id(0); a[i] = i*i; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "square", NULL);
  int squares[kItems] = {0};
  const size_t size = kItems;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof squares, NULL, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL) == CL_SUCCESS);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof squares, squares, 0, NULL, NULL);
  long sum = 0;
  for (int i = 0; i < kItems; ++i) sum += squares[i];

  char name[256] = "";
  char extensions[8192] = "";
  size_t largest = 0;
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
  clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest, &largest, NULL);
  printf("%s\n%s\n%zu\n%ld\n", name, extensions, largest, sum);
  return 0;
}

int main(int argc, char** argv) {
  (void)argv;
  const cl_device_type wanted = argc > 1 ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
  cl_device_id device = find(wanted);
  CHECK(device != NULL);
  CHECK(find(wanted ^ (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == NULL);
  CHECK(find(CL_DEVICE_TYPE_ALL) == device);

  cl_device_type type = 0;
  cl_platform_id platform = NULL;
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
  CHECK((type & wanted) != 0);

  const cl_context_properties on[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  cl_int error = 0;
  clCreateContextFromType(on, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, &error);
  CHECK(error == CL_DEVICE_NOT_FOUND);
  cl_context context = clCreateContextFromType(on, wanted, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_device_id seen[2] = {NULL, NULL};
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof seen, seen, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &seen[1], NULL);
  CHECK(seen[0] == device && seen[1] == device);
  return compute(context, queue, device);
}
