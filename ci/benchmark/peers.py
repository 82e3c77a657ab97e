"""The rows that have a peer. Each peer gets one process to a core, with many inputs to a process."""

import csv
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path
from random import Random

from . import inputs
from .measure import CORES, Job, ratio_header, ratio_row, split

# Amber's -d turns its validation off; ours stays on.
RUNNERS = {"Amber": ["amber", "-d"], "VkRunner": ["vkrunner"]}
# The peers start glslang for each shader, and for GLSL 430 that takes a third as long.
GLSL_VERSIONS = (450, 430)


def installed(commands):
    return {name: command for name, command in commands.items() if shutil.which(command[0])}


def check_that_runners_can_fail(bench):
    wrong = inputs.write(bench.folder / "wrong.shader_test", inputs.script(bench.random, wrong=True))
    jobs = [Job([*command, wrong], codes=(1,)) for command in installed(RUNNERS).values()]
    bench.time_once([*jobs, bench.run_cases(wrong, passed=0, failed=1)])


def scripts(bench):
    check_that_runners_can_fail(bench)
    ratio_header()
    for version, (count, targets) in product(GLSL_VERSIONS, [(200, (6, 40)), (1, (1.6, 3))]):
        folder = bench.folder / f"{count}-{version}"
        files = inputs.scripts(folder, bench.random, count, version)
        for warm, target in zip([False, True], targets):
            runs = 3 * bench.runs if count == 1 else None
            theirs = {
                name: bench.time([Job(command + part) for part in split(files, CORES)], warm, runs or 1)
                for name, command in installed(RUNNERS).items()
            }
            ours = bench.time([bench.run_cases(folder, passed=count)], warm, runs)
            work = f"{count} one-draw script{'s' * (count > 1)}, GLSL {version}, {'rerun' if warm else 'cold'}"
            ratio_row(work, ours, theirs, target)


def assembly(bench):
    check_that_runners_can_fail(bench)
    count = 1000
    files = [inputs.write(bench.folder / f"assembly/{index:05}.shader_test", inputs.assembly_script(bench.random)) for index in range(count)]
    amber = [Job(RUNNERS["Amber"] + part) for part in split(files, CORES)]
    ratio_header()
    for warm, target in [(False, 1), (True, 2.2)]:
        runs = None if warm else 1
        theirs = {"Amber": bench.time(amber, warm, runs)} if shutil.which("amber") else {}
        ours = bench.time([bench.run_cases("assembly", passed=count)], warm, runs)
        ratio_row(f"{count:,} one-draw scripts of SPIR-V assembly, {'rerun' if warm else 'cold'}", ours, theirs, target)
    unchanged = bench.time([bench.ours("run", "assembly", "--changed", prints=" 0 failed")], warm=True)
    ratio_row("The same with `--changed`, nothing changed", unchanged, theirs, 10)


def gpu(bench):
    check_that_runners_can_fail(bench)
    ratio_header()
    for version in GLSL_VERSIONS:
        files = inputs.scripts(bench.folder / str(version), bench.random, 1000, version)
        theirs = {
            f"Amber in {processes} processes": bench.time(
                [Job(RUNNERS["Amber"] + part) for part in split(files, processes)], runs=1, at_once=processes
            )
            for processes in sorted({max(CORES // 2, 1), CORES})
            if shutil.which("amber")
        }
        ours = bench.time([bench.run_cases(version, passed=1000)])
        ratio_row(f"1,000 one-draw scripts, GLSL {version}, cold", ours, theirs, 10)


def corpus(bench):
    folder = bench.corpus / "scripts"
    if not folder.is_dir():
        return print(f"{folder} is absent")

    def both_can_run(path):
        text = path.read_text()
        has_its_data = all((path.parent / name).exists() for name in re.findall(r"FILE (?:TEXT|BINARY) (\S+)", text))
        # lavapipe reads these formats as zeros. Amber then finds that 0 equals 0, and shaderproof skips.
        reads_zeros = re.search(r"FORMAT R8(G8)?_SRGB", text)
        return has_its_data and not reads_zeros and "--graphics-robust-access" not in text

    with open(folder / "verdicts.tsv") as table:
        listed = [(folder / file, target) for file, verdict, _, target in csv.reader(table, delimiter="\t") if verdict == "pass"]
    cases = [(path, target) for path, target in listed if path.suffix != ".shader_test" and both_can_run(path)]
    jobs = [
        Job([*RUNNERS["Amber"], "-t", target, *part])
        for target in sorted({target for _, target in cases})
        for part in split([path for path, own in cases if own == target], CORES)
    ]
    theirs = {"Amber": bench.time(jobs, runs=1)} if shutil.which("amber") else {}
    # The verdicts were taken without validation, which some of the scripts do not pass.
    names = "|".join(re.escape(str(path.relative_to(folder))) for path in set(folder.rglob("*.*")) - {path for path, _ in cases})
    skips = inputs.write(bench.folder / "skips.txt", f"^({names})$\n")
    ratio_header()
    for validation, codes, prints in [("on", (0, 1), " passed"), ("off", (0,), f"{len(cases)} passed, 0 failed")]:
        job = bench.ours("run", folder, "--skips", skips, "--validation", validation, "--retries", 0, codes=codes, prints=prints)
        ratio_row(f"The corpus's {len(cases)} passing Amber scripts, cold, validation {validation}", bench.time([job], runs=1), theirs, 2.5)


def piglit(bench):
    listed = bench.corpus / "piglit/generated.txt"
    runner = next(Path("/usr/lib").glob("*/piglit/bin/shader_runner"), None)
    if not listed.exists() or not runner:
        return print(f"{listed} or Debian's piglit is absent")
    # Both tools leave out the tests that a baseline lists, so that all the rest must pass.
    baselines = (Path(__file__).parent.parent / "baselines").glob("piglit-*.csv")
    known = {line.split(",")[0] for path in baselines for line in path.read_text().splitlines()}
    lists = (Path(__file__).parent.parent / "baselines").glob("piglit-*-skips.txt")
    skips = [line for path in lists for line in path.read_text().splitlines() if line and not line.startswith("#")]
    root = runner.parent.parent
    names = [name for name in listed.read_text().split() if name not in known and not any(re.search(skip, name) for skip in skips)]
    for name in names:
        inputs.write(bench.folder / "piglit" / name, (root / name).read_text())
    jobs = [
        Job([f"{runner}{suffix}", *part, "-auto", "-fbo", "-report-subtests"], folder=root)
        for suffix, is_es in [("", False), ("_gles3", True)]
        for part in split([name for name in names if ("glsl-es-" in name) == is_es], CORES)
    ]
    ratio_header()
    for warm, target in [(False, 1), (True, 2)]:
        ours = bench.time([bench.run_cases("piglit", passed=len(names))], warm, runs=1)
        theirs = {"shader_runner": bench.time(jobs, warm, runs=1)}
        ratio_row(f"{len(names)} generated piglit tests, {'rerun' if warm else 'cold'}", ours, theirs, target)


def compile_programs(bench):
    for index in range(500):
        inputs.program(bench.folder / "shaders", f"p{index}", bench.random)
    bench.time_once([bench.ours("compile", "shaders", "--emit", "glsl", "-o", "glsl")])
    stages = []
    for path in sorted((bench.folder / "glsl").rglob("*.*")):
        stages.append(path.rename(path.with_name(path.name.removesuffix(".glsl"))))
    each, one = {}, {}
    if shutil.which("glslc"):
        each = {"glslc, a process to a stage": bench.time([Job(["glslc", "-c", stage]) for stage in stages], runs=1)}
        one = {"glslc, one process": bench.time([Job(["glslc", "-c", *stages])])}
        one[f"{CORES} processes"] = bench.time([Job(["glslc", "-c", *part]) for part in split(stages, CORES)])
    # Each cold run writes to a folder of its own, so that no output is there already.
    colds = [bench.time([bench.ours("compile", "shaders", "-o", f"spirv{run}")], runs=1) for run in range(bench.runs)]
    cold = sorted(colds, key=lambda cost: cost.seconds)[len(colds) // 2]
    modules = sorted((bench.folder / "spirv0").rglob("*.spv"))
    assert len(modules) == len(stages) == 1000
    if shutil.which("spirv-val"):
        subprocess.run(["spirv-val", modules[0]], check=True)
    ratio_header()
    ratio_row("`compile`, 500 programs, cold", cold, each, 30)
    ratio_row("The same", cold, dict(list(one.items())[:1]), 1.2)
    ratio_row("The same", cold, dict(list(one.items())[1:]), 1.6)
    unchanged = bench.time([bench.ours("compile", "shaders", "-o", "spirv0")], warm=True)
    ratio_row("The same, nothing changed", unchanged, dict(list(one.items())[:1]), 10)


def compare(bench):
    # Each peer's command, with a tolerance like ours, and its exit code for pictures that differ.
    tools = {
        "odiff": (lambda a, b: ["odiff", "--threshold=0.01", a, b], 22),
        "ImageMagick": (lambda a, b: ["compare", "-metric", "AE", "-fuzz", "0.8%", a, b, "null:"], 1),
    }

    def noise(root, size, wrongs):
        pairs = [(root / f"a/{index}.png", root / f"b/{index}.png") for index in range(len(wrongs))]
        for pair, wrong in zip(pairs, wrongs):
            inputs.picture_pair(*pair, bench.random, *size, wrong)
        return pairs

    def rendered(root, size, wrongs):
        seed = bench.random.random()
        for side, lifts in [("a", [0.0] * len(wrongs)), ("b", [0.05 if wrong else 0.0002 for wrong in wrongs])]:
            random = Random(seed)
            for index, lift in enumerate(lifts):
                inputs.rendered_scene(root / f"{side}-project", index, random, size, lift)
            bench.time_once([bench.ours("bless", folder=root / f"{side}-project")])
            (root / f"{side}-project/golden-images").rename(root / side)
        return [(root / f"a/{index}/color.png", root / f"b/{index}/color.png") for index in range(len(wrongs))]

    ratio_header()
    for (count, size), make in product([(100, (1920, 1080)), (1, (8192, 8192))], [rendered, noise]):
        root, wrongs = bench.folder / f"{make.__name__}{count}", [index % 20 == 19 for index in range(count)]
        pairs = make(root, size, wrongs)
        theirs = {
            name: bench.time(
                [Job(command(*pair), codes=(code * wrong,)) for pair, wrong in zip(pairs, wrongs)], runs=1 if name == "ImageMagick" else None
            )
            for name, (command, code) in tools.items()
            # Debian's policy for ImageMagick refuses pictures as large as the second.
            if shutil.which(command("", "")[0]) and (name, count) != ("ImageMagick", 1)
        }
        failed = sum(wrongs)
        job = bench.ours("compare", root / "a", root / "b", codes=(int(failed > 0),), prints=f"{count - failed} passed, {failed} failed")
        ratio_row(f"`compare`, {count} at {size[0]}x{size[1]}, {make.__name__}", bench.time([job]), theirs, 2)
        shutil.rmtree(root)
