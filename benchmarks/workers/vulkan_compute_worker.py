"""Computes with Vulkan and has no window. A job's parts are dispatches in one command buffer."""

from benchmarks.workers.vulkan_worker import main

if __name__ == "__main__":
    main(windowed=False)
