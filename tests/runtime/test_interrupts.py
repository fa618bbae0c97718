"""Ctrl-C, threads and exits leave no wrong value behind."""

import collections
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time

import numpy as np
import pytest
from support import assert_same, host, in_own_process, run_script

import array_api_gpu as xp

INTERRUPTS = int(os.environ.get("ARRAY_API_GPU_INTERRUPTS", 10_000))


@in_own_process
def test_interrupts_at_random_moments():
    os.environ["ARRAY_API_GPU_POISON"] = "0"
    gpu, choices, data = xp.Domain().gpu, random.Random(0), np.arange(20_000, dtype="int32")
    large, ones = xp.asarray(data, device=gpu), xp.ones(64, dtype=xp.int32, device=gpu)
    pair, steps = xp.zeros((2, 64), dtype=xp.int32, device=gpu), itertools.count(1)
    finished, written, fired = collections.deque(maxlen=8), [0, 0], []

    def step(i, novel):
        y = ones * i
        xp.evaluate(y)
        finished.append((i - 1, y - 1))
        written[0] = i  # from here until the next line is done, either value is right
        pair[:, ::-1] = y
        written[1] = i
        if i % 3 == 0:
            finished.append((i, xp.asarray(np.full(64, i, "int32"), device=gpu)))
        if i % 5 == 0:
            assert int(xp.sum(y)) == 64 * i
        if i % 7 == 0:
            assert_same(xp.asarray(host(large), device=gpu)[-3:], data[-3:])
        for _ in range(novel):  # a kernel that must be compiled
            y = y ^ 0 if choices.random() < 0.5 else y | 0
        finished.append((i, y))

    def interrupt(*_):
        fired.append(True)
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    for _ in range(105):
        step(next(steps), 0)
    for trial in range(INTERRUPTS):
        fired.clear()
        try:
            signal.setitimer(signal.ITIMER_REAL, choices.uniform(1e-5, 2e-3))
            while not fired:
                step(next(steps), 0 if trial % 500 else 9)
            pytest.fail("an interrupt was swallowed")
        except KeyboardInterrupt:
            pass
        value, y = finished[choices.randrange(len(finished))]
        assert (host(y) == value).all()
        found = set(host(pair).flat)
        assert len(found) == 1 and found <= set(written)
        written[:] = [found.pop()] * 2


@in_own_process
def test_an_interrupt_leaves_no_lock_held():
    x, generator = xp.ones(8, device="gpu"), xp.random.default_rng(0, device="gpu")

    def work():
        return float(xp.sum(x + 1.0 + generator.random(8)))

    work()
    choices = random.Random(0)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(2000):
        try:
            signal.setitimer(signal.ITIMER_REAL, choices.uniform(1e-5, 3e-4))
            while True:
                x + 1.0, generator.random(8)
        except KeyboardInterrupt:
            pass
    other = threading.Thread(target=work, daemon=True)
    other.start()
    other.join(60)
    os._exit(other.is_alive())


@in_own_process
def test_threads_that_each_write_their_own_row():
    sys.setswitchinterval(1e-5)
    x, wrong = xp.zeros((4, 8), dtype=xp.int32, device="gpu"), []

    def work(row):
        for start in range(0, 1000, 200):
            kept = []
            for i in range(start, start + 200):
                kept.append(row + 0)
                row[...] = i + 1
            if host(xp.stack(kept))[:, 0].tolist() != list(range(start, start + 200)):
                wrong.append(start)

    threads = [threading.Thread(target=work, args=(row,)) for row in x]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert not wrong and host(x).min() == 1000


@in_own_process
def test_a_dropped_domain_is_freed_with_its_unsubmitted_work():
    counts = []
    for _ in range(6):
        xp.evaluate(xp.asarray(np.ones(1 << 10, "float32"), device=xp.Domain().gpu) + 1)
        gc.collect()
        time.sleep(0.1)  # Linux lists a thread for a moment after it has been joined
        counts.append(len(os.listdir("/proc/self/task")))
    assert counts[-1] <= counts[1]


@in_own_process
def test_exit_while_a_daemon_thread_queues_work():
    def work(x):
        while True:
            x = x * 1.0
            xp.evaluate(x)

    threading.Thread(target=work, args=(xp.ones(1 << 16, device="gpu"),), daemon=True).start()
    time.sleep(1)
    assert threading.active_count() == 2


def test_an_exit_hook_from_before_the_import_reads_arrays():
    script = """
import atexit
atexit.register(lambda: print((x * 2).tolist()))
import array_api_gpu as xp
x = xp.asarray([1.0, 2.0], device="gpu") + 1
"""
    assert run_script(script) == "[4.0, 6.0]\n"
