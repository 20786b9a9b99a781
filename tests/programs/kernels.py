"""Runs a kernel for each line of input, and prints a digest of what it computed.

A line is JSON: source, size, local, offset, and optionally options, binary (a file to cache the
build in), out_of_order, turns, rewrite (a file to change after the build) and user_event (to
release one unset). A kernel is `work(global uint *out, local uint *scratch, uint turn)`;
without a local size, `scratch` is a uint.
"""

import hashlib
import json
import math
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
(platform,) = (p for p in cl.get_platforms() if sys.argv[1] in p.name)
device = platform.get_devices()[0]
context = cl.Context([device])
MODES = cl.command_queue_properties


def build(case):
    cache = Path(case.get("binary", "/nonexistent"))
    if cache.exists():
        return cl.Program(context, [device], [cache.read_bytes()]).build()
    program = cl.Program(context, case["source"]).build(case.get("options", ""), cache_dir=False)
    if "binary" in case:
        cache.write_bytes(program.binaries[0])
    return program


for line in sys.stdin:
    case = json.loads(line)
    modes = MODES.PROFILING_ENABLE | MODES.OUT_OF_ORDER_EXEC_MODE_ENABLE * ("out_of_order" in case)
    queue, kernel = cl.CommandQueue(context, properties=modes), cl.Kernel(build(case), "work")
    if "rewrite" in case:
        Path(case["rewrite"]).write_text("#define ID get_local_id\n")
    if "user_event" in case:
        cl.UserEvent(context)
    result = np.zeros(math.prod(case["size"]), np.uint32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    for turn in range(case.get("turns", 6)):
        began = time.monotonic()
        arguments = buffer, cl.LocalMemory(4096) if case["local"] else np.uint32(0), np.uint32(turn)
        event = kernel(queue, case["size"], case["local"], *arguments, global_offset=case["offset"])
        queue.finish()
        assert event.command_execution_status == cl.command_execution_status.COMPLETE
        took = time.monotonic() - began
    cl.enqueue_copy(queue, result, buffer)
    times = [getattr(event.profile, stage) for stage in ("queued", "submit", "start", "end")]
    profile = {"ordered": times == sorted(times), "span": (times[3] - times[2]) / 1e9 / took}
    print(json.dumps({"digest": hashlib.md5(result).hexdigest(), **profile}), flush=True)
