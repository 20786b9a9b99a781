"""Launches a kernel of a few microseconds, as many times as each line of input says."""

import sys

import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, "kernel void bump(global int *a) { a[get_global_id(0)]++; }").build()
kernel, buffer = cl.Kernel(program, "bump"), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * 4096)
for line in sys.stdin:
    for _ in range(int(line)):
        kernel(queue, (4096,), (256,), buffer)
        queue.finish()
    print("done", flush=True)
