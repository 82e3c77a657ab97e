"""Times the commands that have no peer, each on a small and a large input."""

import shutil
import subprocess
from pathlib import Path

from . import inputs
from .measure import duration, header, row

SIZES = (1, 200)


def projects(bench):
    roots = [inputs.project(bench.folder / f"project{count}", bench.random, count) for count in SIZES]
    bench.time_once([bench.ours("bless", folder=root) for root in roots], at_once=1)
    return roots


def scenes(bench):
    roots = projects(bench)
    header("Work", "1", "200", "CPU for each further one")
    for work, arguments, warm in [
        ("`run`, cold", ["run"], False),
        ("`run`, rerun", ["run"], True),
        ("`compile`, cold", ["compile", "scenes", "--spirv-check"], False),
        ("`compile`, nothing changed", ["compile", "scenes", "--spirv-check"], True),
    ]:
        small, large = (bench.time([bench.ours(*arguments, folder=root)], warm) for root in roots)
        row(work, duration(small.seconds), duration(large.seconds), f"{(large.cpu - small.cpu) / (SIZES[1] - 1) * 1000:.1f} ms")


def others(bench):
    roots = projects(bench)
    header("Work", "1 scene", "200 scenes")

    def each(work, *arguments, prepare=lambda root: None, codes=(0,)):
        costs = []
        for root in roots:
            prepare(root)
            costs.append(bench.time_once([bench.ours(*arguments, folder=root, codes=codes)]))
        row(work, *(duration(cost.seconds) for cost in costs))

    def run_shards(root):
        shards = [bench.ours("run", "--shard", f"{k}/4", "--out", f"shard{k}", folder=root, codes=(0, 4)) for k in range(1, 5)]
        bench.time_once(shards, at_once=1)

    each("`run`, caches warm", "run")
    each("`run` with every golden missing, and its report", "run", prepare=lambda root: shutil.rmtree(root / "golden-images"), codes=(1,))
    each("`bless` of those", "bless")
    each("`report`, merging 4 shards", "report", *(f"shard{k}" for k in range(1, 5)), prepare=run_shards)
    each("`audit`", "audit", "scenes")
    for target in ["glsl", "json", "c", "rust", "hlsl", "msl", "essl", "bgfx"]:
        each(f"`compile --emit {target}`", "compile", "scenes", "--emit", target, "-o", target)
    for target in ["hlsl", "essl", "bgfx"]:
        each(f"`run --via {target}`", "run", "--via", target)
    print(flush=True)
    subprocess.run([Path(__file__).parent.parent / "bench-watch", bench.binary], check=True)
