"""What a report says of the machine. It names no host and no user."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from edgemt.errors import needs_extra

with needs_extra("bench"):
    import psutil


def describe_machine() -> dict[str, str]:
    return {
        "processor": _processor() or platform.processor() or platform.machine(),
        "cores": f"{os.cpu_count()} logical cores",
        "memory": f"{psutil.virtual_memory().total / 1e9:.1f} GB",
        "system": f"{platform.system()} {platform.machine()}",
        "python": f"Python {platform.python_version()}",
    }


def _processor() -> str | None:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    info = Path("/proc/cpuinfo")
    # A Raspberry Pi names its board, not its processor.
    found = info.is_file() and re.search(r"(?m)^(?:model name|Model)\s*: (.+)", info.read_text())
    return found[1] if found else None
