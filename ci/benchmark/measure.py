"""Runs commands with cold or warm caches, checks how they end, and prints table rows."""

import os
import random
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


@dataclass
class Job:
    """A command, its right exit codes, and text that it must print."""

    command: list
    codes: tuple = (0,)
    prints: str = ""
    folder: Path = None
    watch: Callable = None
    """Called with the process id, on a thread of its own, as the command starts."""


@dataclass
class Cost:
    seconds: float
    cpu: float


@dataclass
class Bench:
    binary: Path
    corpus: Path
    folder: Path
    runs: int
    random: random.Random

    def ours(self, *arguments, **checks):
        return Job([self.binary, *arguments], **checks)

    def run_cases(self, *arguments, passed, failed=0):
        return self.ours("run", *arguments, codes=(int(failed > 0),), prints=f"{passed} passed, {failed} failed, 0 skipped")

    def time(self, jobs, warm=False, runs=None, at_once=CORES):
        """The median cost of running all of `jobs`. Cold runs start with our cache and the driver's empty."""
        caches, costs = self.folder / "caches", []
        for run in range(int(warm) + (runs or self.runs)):
            if run == 0 or not warm:
                shutil.rmtree(caches, ignore_errors=True)
                caches.mkdir()
            costs.append(self.time_once(jobs, at_once))
        costs = sorted(costs[int(warm) :], key=lambda cost: cost.seconds)
        return costs[len(costs) // 2]

    def time_once(self, jobs, at_once=CORES):
        """The cost of running all of `jobs`, with the caches as they are."""
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            usages = list(pool.map(self._run, jobs))
        seconds = time.perf_counter() - start
        return Cost(seconds, sum(u.ru_utime + u.ru_stime for u in usages))

    def library(self, *paths):
        """What harness/benches/library.rs prints for these."""
        command = ["cargo", "bench", "--quiet", "--package", "shaderproof", "--bench", "library", "--", *paths]
        return subprocess.check_output(command, cwd=Path(__file__).parent, env=self.environment(), text=True)

    def environment(self):
        names = ["SHADERPROOF_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "XDG_CACHE_HOME"]
        return {**os.environ, **dict.fromkeys(names, str(self.folder / "caches")), "PIGLIT_PLATFORM": "surfaceless_egl"}

    def _run(self, job):
        command = [str(word) for word in job.command]
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            process = subprocess.Popen(command, cwd=job.folder or self.folder, env=self.environment(), stdout=log, stderr=log)
            if job.watch:
                threading.Thread(target=job.watch, args=[process.pid]).start()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            output = log.read()
        if process.returncode not in job.codes or job.prints not in output:
            raise SystemExit(f"wrong verdict (exit {process.returncode}) from {' '.join(command)[:300]}\n{output[-2000:]}")
        return usage


def split(items, parts):
    return [items[index::parts] for index in range(min(parts, len(items)))]


def duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def header(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ratio_header():
    header("Work", "shaderproof", "Peers", "Ratio to the fastest", "Target")


def ratio_row(work, ours, theirs, target):
    """`theirs` maps each peer's name to its cost."""
    peers = ", ".join(f"{name} {duration(cost.seconds)}" for name, cost in theirs.items()) or "not on PATH"
    ratio = f"{min(cost.seconds for cost in theirs.values()) / ours.seconds:.1f}x" if theirs else ""
    row(work, duration(ours.seconds), peers, ratio, f"{target}x")
