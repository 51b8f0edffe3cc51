import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from hf_detox.models.threads import release_helpers

CALLERS = 4
RUDE = "The damn printer is broken. Which idiot wrote this crap?"


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def thread_ids():
    return {thread.id for thread in psutil.Process().threads()}


def test_callers_in_other_threads_get_the_same_result_and_leave_no_helpers(rewrite):
    expected, together = rewrite(RUDE), threading.Barrier(CALLERS)

    def call(_):
        together.wait()
        return rewrite(RUDE)

    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(lambda _: together.wait(), range(CALLERS)))
        before = thread_ids()
        assert list(pool.map(call, range(CALLERS))) == [expected] * CALLERS
        deadline = time.monotonic() + 5  # an ended thread is listed for a moment longer
        while thread_ids() - before and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not thread_ids() - before


def test_the_number_of_threads_that_the_user_set_is_kept():
    torch.set_num_threads(3)
    torch.ones(512, 512).exp()
    release_helpers()
    assert torch.get_num_threads() == 3


def release_on_one_thread():
    torch.set_num_threads(1)
    release_helpers()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_does_not_wait_for_its_parents_helpers():
    torch.ones(512, 512).exp()
    child = multiprocessing.get_context("fork").Process(target=release_on_one_thread)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
