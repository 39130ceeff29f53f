import multiprocessing
import threading

import pytest

from core_utils.base.timing import Overdue, within


def test_a_call_gives_its_result_or_its_own_error():
    assert within(1e30, lambda: 3) == 3

    def times_out():
        raise TimeoutError("its own")

    with pytest.raises(TimeoutError, match="its own"):
        within(5, times_out)


def test_calls_share_a_thread_until_one_is_overdue():
    first, release = within(5, threading.current_thread), threading.Event()
    assert within(5, threading.current_thread) is first
    with pytest.raises(Overdue):
        within(0.01, release.wait)
    assert within(5, threading.current_thread) is not first
    release.set()
    first.join(5)
    assert not first.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_gets_a_helper_of_its_own():
    within(5, int)
    child = multiprocessing.get_context("fork").Process(target=within, args=(1, int))
    child.start()
    child.join()
    assert child.exitcode == 0
