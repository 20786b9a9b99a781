// For each line of its input, prints the answer to every query on its first objects and on like
// ones made just now, and then "end". It also maps an image that lies in its own memory.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>

enum { kMemories = 10, kRow = 24 };
static cl_device_id device;
static cl_context context;

typedef struct {
  cl_mem memories[kMemories];
  cl_command_queue queue;
  cl_sampler sampler;
  cl_kernel kernel;
  cl_uint pixels[kRow * 8];
} Set;

static cl_mem part_of(cl_mem whole) {
  return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128},
                           NULL);
}

static void make(Set* set, cl_program program, const Set* first) {
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc flat = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 13, .image_height = 8};
  cl_image_desc padded = flat;
  padded.image_row_pitch = kRow * sizeof(cl_uint);
  const cl_image_desc deep = {
      .image_type = CL_MEM_OBJECT_IMAGE3D, .image_width = 5, .image_height = 3, .image_depth = 2};
  static char bytes[4096];
  cl_mem* made = set->memories;
  made[0] = clCreateImage(context, CL_MEM_USE_HOST_PTR, &format, &padded, set->pixels, NULL);
  made[1] = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 4096, bytes, NULL);
  made[2] = part_of(made[1]);
  made[3] = part_of(first->memories[1]);
  made[4] = clCreateBufferWithProperties(context, (cl_mem_properties[]){0}, 0, 4096, NULL, NULL);
  made[5] = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY, 4096, NULL, NULL);
  made[6] = part_of(made[5]);
  made[7] = clCreateImage(context, 0, &format, &flat, NULL, NULL);
  made[8] = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &deep, bytes, NULL);
  made[9] = clCreateBuffer(context, 0, 100, NULL, NULL);
  set->queue = clCreateCommandQueueWithProperties(
      context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
      NULL);
  set->sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
  set->kernel = clCreateKernel(program, "k", NULL);
}

// Handles and addresses differ from set to set, so of those it shows only whether there is one.
static void show(cl_uint name, cl_int error, const unsigned char* bytes, size_t size) {
  const int is_address = name == CL_MEM_HOST_PTR || name == CL_MEM_ASSOCIATED_MEMOBJECT;
  printf("%x %d ", name, error);
  if (error == CL_SUCCESS && is_address) printf("%d", *(void* const*)bytes != NULL);
  for (size_t at = 0; error == CL_SUCCESS && !is_address && at < size; ++at) {
    printf("%02x", bytes[at]);
  }
  putchar('\n');
}

#define ASK(query, first, last, ...)                                           \
  for (cl_uint name = first; name <= (last); ++name) {                         \
    _Alignas(void*) unsigned char bytes[256] = {0};                            \
    size_t size = 0;                                                           \
    const cl_int error = query(__VA_ARGS__, name, sizeof bytes, bytes, &size); \
    show(name, error, bytes, size);                                            \
  }

static void ask_memory(cl_mem memory) {
  ASK(clGetMemObjectInfo, CL_MEM_TYPE, CL_MEM_PROPERTIES, memory)
  cl_mem_object_type type = 0;
  clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL);
  if (type == CL_MEM_OBJECT_BUFFER) return;
  ASK(clGetImageInfo, CL_IMAGE_FORMAT, CL_IMAGE_NUM_SAMPLES, memory)
}

static void map_own_image(Set* set, cl_uint value) {
  size_t pitch = 0;
  const size_t origin[] = {2, 3, 0};
  const size_t one[] = {1, 1, 1};
  cl_mem image = set->memories[0];
  clEnqueueWriteImage(set->queue, image, CL_TRUE, origin, one, 0, 0, &value, 0, NULL, NULL);
  cl_uint* pixel = clEnqueueMapImage(set->queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                                     (size_t[]){4, 2, 1}, &pitch, NULL, 0, NULL, NULL, NULL);
  printf("mapped: own %d, pitch %zu, fresh %d", pixel == &set->pixels[3 * kRow + 2], pitch,
         *pixel == value);
  pixel[pitch / sizeof *pixel] = ~value;
  clEnqueueUnmapMemObject(set->queue, image, pixel, 0, NULL, NULL);
  cl_uint below = 0;
  clEnqueueReadImage(set->queue, image, CL_TRUE, (size_t[]){2, 4, 0}, one, 0, 0, &below, 0, NULL,
                     NULL);
  printf(", written %d\n", below == ~value);
}

static void ask(Set* set, cl_uint round) {
  for (int index = 0; index < kMemories; ++index) ask_memory(set->memories[index]);
  ASK(clGetCommandQueueInfo, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE_DEFAULT, set->queue)
  ASK(clGetCommandQueueInfo, CL_QUEUE_PROPERTIES_ARRAY, CL_QUEUE_PROPERTIES_ARRAY, set->queue)
  ASK(clGetSamplerInfo, CL_SAMPLER_REFERENCE_COUNT, CL_SAMPLER_FILTER_MODE, set->sampler)
  ASK(clGetKernelInfo, CL_KERNEL_FUNCTION_NAME, CL_KERNEL_ATTRIBUTES, set->kernel)
  ASK(clGetKernelWorkGroupInfo, CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE, set->kernel,
      device)
  map_own_image(set, round + 1);
}

int main(void) {
  cl_platform_id platform = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  const char* source = "kernel void k(global int* a) { a[0] = 1; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  static Set sets[8];
  make(&sets[0], program, &sets[0]);
  for (cl_uint round = 1; round < 8 && getchar() != EOF; ++round) {
    make(&sets[round], program, &sets[0]);
    ask(&sets[0], round);
    ask(&sets[round], round);
    ASK(clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, CL_CONTEXT_NUM_DEVICES, context)
    ASK(clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT, CL_PROGRAM_SOURCE, program)
    puts("end");
    (void)fflush(stdout);
  }
}
