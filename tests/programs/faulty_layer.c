// An OpenCL layer that refuses two in every seven launches at an offset, as later slices have.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_layer.h>

static cl_icd_dispatch table;
static const cl_icd_dispatch* next;

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const size_t* offset, const size_t* global, const size_t* local,
                      cl_uint wait_count, const cl_event* waits, cl_event* event) {
  static int count = 0;
  if (offset != NULL && offset[0] != 0 && count++ % 7 < 2) return CL_OUT_OF_RESOURCES;
  return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count,
                                      waits, event);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  (void)param_value_size_ret;
  if (param_name != CL_LAYER_API_VERSION || param_value_size == 0) return CL_INVALID_VALUE;
  *(cl_layer_api_version*)param_value = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  next = target_dispatch;
  table.clEnqueueNDRangeKernel = enqueue;  // the loader fills in the rest
  *num_entries_ret = num_entries;
  *layer_dispatch_ret = &table;
  return CL_SUCCESS;
}
