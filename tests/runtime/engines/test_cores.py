import threading
import time

import pytest

from edgemt import Stop, StoppedError
from edgemt.engines.cores import Cores, spread


def test_a_waiting_call_comes_before_the_next_batch_of_a_long_one():
    cores, order, is_waiting = Cores(1), [], threading.Event()

    def short():
        with cores.one(is_waiting.set):
            order.append("short")

    thread = threading.Thread(target=short)
    for _ in range(2):
        with cores.one(lambda: None):
            order.append("long")
            if len(order) == 1:
                thread.start()
                is_waiting.wait()
    thread.join()
    assert order == ["long", "short", "long"] and cores.idle == 1


def test_a_deadline_holds_while_waiting_and_loses_no_core():
    cores = Cores(1)
    with cores.one(lambda: None), pytest.raises(StoppedError), cores.one(Stop(0.01).check):
        pass
    assert cores.idle == 1


def test_an_error_on_any_thread_ends_the_work():
    done = []

    def run(job):
        if job == 1:
            raise KeyError(job)
        time.sleep(0.001)
        done.append(job)

    with pytest.raises(KeyError):
        spread(run, range(50_000), threads=2)
    assert len(done) < 49_999
