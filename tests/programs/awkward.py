"""Legal but awkward uses of OpenCL. Prints what it sees, which PACUE must not change."""

import os
import threading

import numpy as np
import pyopencl as cl

SOURCE = """
uint slowly(uint v) { for (int i = 0; i < 300; i++) v = (v ^ v >> 7) * 2654435761u; return v; }
kernel void mix_in(global uint *x, uint k) {
    x[get_global_id(0)] = slowly(x[get_global_id(0)] + k);
}
"""
SIZE = 1 << 17
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue, program = cl.CommandQueue(context), cl.Program(context, SOURCE).build()


def fresh():
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(SIZE, np.uint32))


def launch(buffer, k=1, size=(SIZE,), local=(64,), **more):
    return cl.Kernel(program, "mix_in")(queue, size, local, buffer, np.uint32(k), **more)


def values(buffer):
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, SIZE, np.uint32)
    with mapped.base:
        return np.unique(mapped).tolist()


def code_of(action):
    try:
        action()
    except cl.Error as error:
        return error.code
    return 0


buffer = fresh()
for _ in range(6):
    launch(buffer)
print("a blocking map", values(buffer))

doomed = fresh()
event = launch(doomed)
doomed.release()
print("a buffer released after its launch", code_of(event.wait))

print("a size that does not divide", code_of(lambda: launch(buffer, size=(SIZE + 1,))))
print("too large a group", code_of(lambda: launch(buffer, local=(SIZE,))))
bare = cl.Kernel(program, "mix_in")
print("no arguments", code_of(lambda: cl.enqueue_nd_range_kernel(queue, bare, (SIZE,), (64,))))
print("no profiling", code_of(lambda: launch(buffer).profile.start), queue.properties)

later = cl.UserEvent(context)
for _ in range(8):
    launch(buffer, wait_for=[later])
later.set_status(cl.command_execution_status.COMPLETE)
print("work behind a user event", values(buffer))

called = threading.Event()
launch(buffer).set_callback(cl.command_execution_status.COMPLETE, lambda _: called.set())
queue.flush()
print("a callback", called.wait(60))

# Whatever order the launches take, each is whole, so every element ends up the same.
shared = fresh()
threads = [
    threading.Thread(target=lambda k=k: [launch(shared, k) for _ in range(8)]) for k in (1, 2, 3)
]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("threads on one queue", len(values(shared)))

if (child := os.fork()) == 0:
    os._exit(7)
print("a fork", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
kernel = cl.Kernel(program, "mix_in")
os.closerange(3, 1024)
kernel(queue, (SIZE,), (64,), buffer, np.uint32(1))
print("every descriptor closed", values(buffer), flush=True)
os._exit(0)
