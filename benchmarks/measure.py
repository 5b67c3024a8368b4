"""What a call or a command costs."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

GEOLOC = Path(sys.executable).with_name("geoloc")
PEER_PYTHON = Path(__file__).parents[1] / ".peers" / "bin" / "python"


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    clock_seconds: float
    peak_mb: float = float("nan")

    def __str__(self):
        return f"{self.cpu_seconds:.2f} s CPU, {self.clock_seconds:.2f} s clock, {self.peak_mb:.0f} MB"


def of_call(function, *arguments):
    """The result of a call in this process, and its cost."""
    cpu, clock = time.process_time(), time.perf_counter()
    result = function(*arguments)
    return result, Cost(time.process_time() - cpu, time.perf_counter() - clock)


def of_command(*arguments, **options):
    """The cost of a command and the workers that it waits for. The peak is that of the largest process."""
    clock = time.perf_counter()
    process = subprocess.Popen(list(map(str, arguments)), **{"stdout": subprocess.DEVNULL, **options})
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - clock, usage.ru_maxrss / 1024)
