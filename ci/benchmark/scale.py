"""Checks that cost grows no faster than the input."""

import contextlib
import re
import time
from pathlib import Path

from . import inputs
from .measure import duration, header, row


class Peaks:
    """The most memory and open files of the runner, and of any one of its workers."""

    def __init__(self):
        self.megabytes, self.files = {"runner": 0, "worker": 0}, {"runner": 0, "worker": 0}

    def watch(self, runner):
        while Path(f"/proc/{runner}").exists():
            # A process may end at any point.
            with contextlib.suppress(OSError, TypeError):
                self._sample("runner", runner)
                for worker in Path(f"/proc/{runner}/task/{runner}/children").read_text().split():
                    self._sample("worker", worker)
            time.sleep(0.1)

    def _sample(self, role, pid):
        kilobytes = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        self.megabytes[role] = max(self.megabytes[role], kilobytes // 1024)
        self.files[role] = max(self.files[role], len(list(Path(f"/proc/{pid}/fd").iterdir())))

    def of(self, role):
        return f"{self.megabytes[role]} MB, {self.files[role]} files"


def cases(bench):
    """Scenes share 50 programs, so that the time is ours and not the driver's compiler's."""
    header("Cases", "Time", "For each", "A worker's peak", "The runner's")
    for count in (2000, 20000):
        root = bench.folder / str(count)
        programs = [inputs.program(root, f"p{index}", bench.random) for index in range(50)]
        for index in range(count):
            inputs.scene(root, f"{index:05}", f"p{index % 50}", programs[index % 50], bench.random, golden=False)
        bench.time_once([bench.run_cases(*sorted(root.glob("*.toml"))[:50], passed=50)])
        job, peaks = bench.run_cases(root, passed=count), Peaks()
        job.watch = peaks.watch
        cost = bench.time_once([job])
        row(count, duration(cost.seconds), f"{cost.seconds / count * 1000:.2f} ms", peaks.of("worker"), peaks.of("runner"))


def growth(bench):
    def compiled(root, extra):
        inputs.program(root, "p", bench.random, extra)
        return bench.ours("compile", root, "--spirv-check")

    def uniforms(root, count):
        evaluate = inputs.program(root, "p", bench.random, "".join(f"uniform float u{index};\n" for index in range(count)))
        binds = "".join(f"bind.u{index} = {index}\n" for index in range(count))
        return bench.run_cases(inputs.scene(root, "s", "p", evaluate, bench.random, golden=False, extra=binds), passed=1)

    def includes(root, count):
        for index in range(count):
            inputs.write(root / f"{index}.h", f"#define VALUE{index} {index}\n")
        return compiled(root, "".join(f'#include "{index}.h"\n' for index in range(count)))

    def draws(root, count):
        evaluate = inputs.program(root, "p", bench.random)
        earlier = "".join(f"[[pass.draw]]\nbind.uTint = {inputs.colour(bench.random)}\n" for _ in range(count - 1))
        path = inputs.scene(root, "s", "p", evaluate, bench.random, size=16, golden=False, extra=earlier + "[[pass.draw]]\n")
        return bench.run_cases(path, passed=1)

    def functions(root, count):
        return compiled(root, "".join(f"float f{index}(float x) {{ return x * {index}.5 + sin(x); }}\n" for index in range(count)))

    header("Grows", "Small", "Ten times that", "Ratio")
    for name, make, count in [("uniforms", uniforms, 400), ("includes", includes, 400), ("draws", draws, 1000), ("lines", functions, 2000)]:
        small, large = (bench.time([make(bench.folder / f"{name}{size}", size)]) for size in (count, 10 * count))
        row(f"{count} {name}", duration(small.seconds), duration(large.seconds), f"{large.seconds / small.seconds:.1f}x")
