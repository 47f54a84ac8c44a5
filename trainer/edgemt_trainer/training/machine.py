"""The processor, and the other processes that torchrun may have started."""

import gc
import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from datetime import timedelta
from typing import Self, TypeVar

import psutil
import torch
from torch import distributed

from edgemt.errors import InputError
from edgemt.heap import trim_heap

T = TypeVar("T")
# The others wait while the first process translates and saves.
_PATIENCE = timedelta(hours=6)


def rank() -> int:
    return distributed.get_rank() if processes() > 1 else 0


def processes() -> int:
    return distributed.get_world_size() if _is_joined() else 1


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


def agreed(value: T) -> T:
    """The first process's value. Clocks differ, so whatever rests on one goes through here."""
    box = [value]
    if processes() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


@contextmanager
def session() -> Iterator[None]:
    """Joins the other processes, of which only the first speaks."""
    with ExitStack() as stack:
        # Before torch starts its threads, which inherit this. Softmax tails are denormal, and slow.
        torch.set_flush_denormal(True)
        stack.callback(torch.set_flush_denormal, False)
        if is_gpu := device().type == "cuda":
            torch.cuda.set_device(device())
            # cuDNN plans its attention anew for each shape, and nearly every batch has a new one.
            torch.backends.cuda.enable_cudnn_sdp(False)
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            distributed.init_process_group("nccl" if is_gpu else "gloo", timeout=_PATIENCE)
            stack.callback(distributed.destroy_process_group)
        if rank():
            stack.enter_context(redirect_stderr(io.StringIO()))
        yield


def choose_precision(asked: str, overflows_float16: bool) -> str:
    """Emulated bfloat16 is several times slower than float32."""
    if device().type == "cpu":
        if asked == "float16":
            raise InputError("float16 needs a GPU. Use --precision auto.")
        fastest = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    elif torch.cuda.is_bf16_supported(including_emulation=False):
        fastest = "bfloat16"
    else:
        fastest = "float32" if overflows_float16 else "float16"
    return fastest if asked == "auto" else asked


def release_memory() -> None:
    """Between stages. Trainer's objects refer to each other."""
    gc.collect()
    trim_heap()


class PeakMemory:
    """Of the GPU, or else of this process. The system's own peak cannot be reset, so this polls."""

    def __init__(self) -> None:
        self._resident = 0
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        if device().type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()

    @property
    def megabytes(self) -> float:
        is_gpu = device().type == "cuda"
        return (torch.cuda.max_memory_allocated() if is_gpu else self._resident) / 1e6

    def _watch(self) -> None:
        process = psutil.Process()
        while not self._ended.is_set():
            self._resident = max(self._resident, process.memory_info().rss)
            self._ended.wait(0.02)


def _is_joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
