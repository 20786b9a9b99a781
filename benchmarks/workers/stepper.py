"""An OpenCL job that repeats a step for ever, and prints a line after each.

Arguments: `whole` or `sliceable`, then the milliseconds of each of the step's kernels.
"""

import sys
import time

import numpy as np
import pyopencl as cl

GROUP = 64
_SOURCE = """
__kernel void churn(__global uint *out, uint rounds) {
    float value = get_global_id(0);
    for (uint i = 0; i < rounds; i++) value = value * 0.999f + 1 / (1 + value * value);
    STORE;
}"""
_STORES = {"whole": "atomic_xchg(out+get_local_id(0),(uint)value)", "sliceable": "out[0]=value"}


def main(kind: str, *lengths: str) -> None:
    devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
    device = min(
        devices, key=lambda d: (not d.type & cl.device_type.GPU, "Portable" not in d.platform.name)
    )
    context = cl.Context([device])
    queue, out = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * GROUP)
    program = cl.Program(context, _SOURCE).build([f"-DSTORE={_STORES[kind]}"])
    kernel = cl.Kernel(program, "churn")
    kernel.set_args(out, np.uint32(64))

    def step(sizes: list[int]) -> float:
        began = time.perf_counter()
        for groups in sizes:
            cl.enqueue_nd_range_kernel(queue, kernel, (groups * GROUP,), (GROUP,))
        queue.finish()
        return 1000 * (time.perf_counter() - began)

    trial = 1024 * device.max_compute_units
    groups_per_ms = trial / min(step([trial]) for _ in range(8))
    sizes = [max(1, round(float(ms) * groups_per_ms)) for ms in lengths]
    while True:
        step(sizes)
        print("step", flush=True)


main(*sys.argv[1:])
