// A user's own layer, or preload, that says when it is loaded and changes nothing.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_layer.h>
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { (void)fputs(WORDS "\n", stderr); }

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value_size != 0) *(cl_layer_api_version*)param_value = CL_LAYER_API_VERSION_100;
  if (param_value_size_ret != NULL) *param_value_size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = num_entries;
  *layer_dispatch_ret = target_dispatch;
  return CL_SUCCESS;
}
