"""Asks libcuda for the functions named on standard input, and says where each answer lies."""

import ctypes
import json
import sys
from pathlib import Path

VERSIONS = (11030, 11080, 12000, 12030, 12080, 13000, 13010, 13020)
FLAGS = (0, 1, 2)


class Place(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("symbol", ctypes.c_char_p),
        ("address", ctypes.c_size_t),
    )


def answer(name: str, version: int, flags: int) -> dict[str, object]:
    address, status, place = ctypes.c_void_p(), ctypes.c_int(-1), Place()
    arguments = ctypes.byref(address), version, ctypes.c_uint64(flags), ctypes.byref(status)
    result = cuda.cuGetProcAddress_v2(name.encode(), *arguments)
    if address.value not in places:
        libc.dladdr(address, ctypes.byref(place))
        library = Path((place.file or b"").decode()).name
        places[address.value] = {"library": library, "offset": (address.value or 0) - place.base}
    return {"codes": [result, status.value], **places[address.value]}


cuda, libc = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
places: dict[int | None, dict[str, object]] = {}
questions = [(name, v, f) for name in sys.stdin.read().split() for v in VERSIONS for f in FLAGS]
json.dump({" ".join(map(str, question)): answer(*question) for question in questions}, sys.stdout)
