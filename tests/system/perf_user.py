"""A user's own perf: counts so many events in one group on a CPU. For each line of input it prints what the group has
counted, as JSON."""
import ctypes
import json
import os
import platform
import struct
import sys

cpu, count, pinned = int(sys.argv[1]), int(sys.argv[2]), "pinned" in sys.argv
call = {"x86_64": 298, "aarch64": 241}[platform.machine()]
RAW, INSTRUCTIONS, GROUP_WITH_TIMES, PINNED = 4, 0xC0, 0b1011, 0b100
events = []
for _ in range(count):
    flags = PINNED if pinned and not events else 0
    attributes = struct.pack("IIQQQQQ16x", RAW, 64, INSTRUCTIONS, 0, 0, GROUP_WITH_TIMES, flags)
    events.append(ctypes.CDLL(None).syscall(call, attributes, -1, cpu, events[0] if events else -1, 0))
    assert events[-1] >= 0
for _ in sys.stdin:
    enabled, running, instructions = struct.unpack_from("8x3Q", os.read(events[0], 256))
    print(json.dumps({"enabled": enabled, "running": running, "instructions": instructions}), flush=True)
