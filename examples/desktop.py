"""A desktop translator that translates as you type, and never keeps its window waiting.

python examples/desktop.py [BUNDLE ...]
"""

import queue
import sys
import tkinter as tk
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tkinter import ttk

from edgemt import EdgemtError, Stop, StoppedError, Translator

TYPING_PAUSE_MS = 300
POLL_MS = 30


class Window(tk.Tk):
    """Tk belongs to the main thread. The worker only posts what that thread should do."""

    def __init__(self, bundles: list[Path]) -> None:
        super().__init__()
        self.title("edgemt")
        self._worker = ThreadPoolExecutor(1)
        self._posted: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._stop = Stop()
        self._pairs: dict[str, list[str]] = {}
        self._lay_out()
        self._poll()
        self._start(partial(self._load, bundles))

    def destroy(self) -> None:
        self._stop.cancel()
        super().destroy()

    def _lay_out(self) -> None:
        self._source, self._target = (ttk.Combobox(self, state="readonly") for _ in range(2))
        self._input, self._output = (
            tk.Text(self, width=44, height=14, wrap="word", font="TkTextFont", padx=6, pady=6)
            for _ in range(2)
        )
        self._status = ttk.Label(self, text="Loading…", wraplength=700)
        for column, (box, text) in enumerate(
            [(self._source, self._input), (self._target, self._output)]
        ):
            box.grid(row=0, column=column, sticky="w", padx=8, pady=8)
            box.bind("<<ComboboxSelected>>", self._changed)
            text.grid(row=1, column=column, sticky="nsew", padx=8)
            self.columnconfigure(column, weight=1)
        self._status.grid(row=2, columnspan=2, sticky="ew", padx=8, pady=8)
        self.rowconfigure(1, weight=1)
        self._output["state"] = "disabled"
        self._input.bind("<<Modified>>", self._edited)
        self._input.focus()

    def _poll(self) -> None:
        self.after(POLL_MS, self._poll)
        while not self._posted.empty():
            self._posted.get()()

    def _start(self, job: Callable[[], None]) -> None:
        def reporting() -> None:
            try:
                job()
            except StoppedError:
                pass
            except (EdgemtError, OSError) as error:
                self._posted.put(partial(self._status.configure, text=str(error)))

        done = self._worker.submit(reporting)
        done.add_done_callback(lambda done: self._posted.put(done.result))  # Tk reports any bug.

    def _loaded(self, pairs: dict[str, list[str]]) -> None:
        self._pairs = {source.replace("*", "auto"): targets for source, targets in pairs.items()}
        self._source["values"] = list(self._pairs)
        self._source.current(0)
        self._changed()

    def _edited(self, event: object) -> None:
        if self._input.edit_modified():
            self._input.edit_modified(False)
            self._changed()

    def _changed(self, event: object = None) -> None:
        if not self._pairs:
            return
        self._target["values"] = targets = self._pairs[self._source.get()]
        if self._target.get() not in targets:
            self._target.current(0)
        self._stop.cancel()
        self._stop = Stop()
        self.after(TYPING_PAUSE_MS, self._paused, self._stop)

    def _paused(self, stop: Stop) -> None:
        if stop is self._stop:
            self._status["text"] = "Translating…"
            text, pair = self._input.get("1.0", "end-1c"), (self._source.get(), self._target.get())
            self._start(partial(self._translate, text, *pair, stop))

    def _show(self, stop: Stop, start: str, text: str, status: str) -> None:
        """Replaces the output from `start` on, unless the input has changed since."""
        if stop is self._stop:
            self._output["state"] = "normal"
            self._output.replace(start, "end-1c", text)
            self._output["state"] = "disabled"
            self._status["text"] = status

    # These two run on the worker.

    def _load(self, bundles: list[Path]) -> None:
        self._translator = Translator(bundles, threads=1)
        self._posted.put(partial(self._loaded, self._translator.pairs()))

    def _translate(self, text: str, source: str, target: str, stop: Stop) -> None:
        start, warning = "1.0", ""
        for piece in self._translator.stream(text, source, target, stop=stop):
            self._posted.put(partial(self._show, stop, start, piece.text, "Translating…"))
            start, warning = "end-1c", " ".join(piece.warnings) or warning
        self._posted.put(partial(self._show, stop, start, "", warning or "Done."))


if __name__ == "__main__":
    # Those that are named, or that were frozen with the program, or else the store's.
    beside = sorted(Path(__file__).parent.glob("bundles/*"))
    Window([*map(Path, sys.argv[1:])] or beside).mainloop()
