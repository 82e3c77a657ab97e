"""Times what failing and blessing cost beside a passing run, and the making of mips."""

import shutil

from . import inputs
from .measure import duration, header, row
from .scale import Peaks

OUTPUTS = 8
SCENES = 5000


def rows(bench):
    header("Work", "CPU", "Beside", "Ratio", "Target")
    failing(bench)
    first_bless(bench)
    mips(bench)


def failing(bench):
    root = bench.folder / "failing"
    scene = inputs.rendered_scene(root, "art", bench.random, (3840, 2160))
    shader = root / "scenes/art.frag"
    copies = "".join(f"    outputs[{index}] = color * {index + 1}.0;\n" for index in range(OUTPUTS))
    text = shader.read_text().replace("out vec4 color;", f"out vec4 outputs[{OUTPUTS}];\nvec4 color;")
    shader.write_text(text[: text.rindex("}")] + copies + "}\n")
    scene.write_text(scene.read_text() + 'format = "rgba16f"\n')
    bench.time_once([bench.ours("bless", folder=root)])
    passing = bench.time([bench.ours("run", folder=root)], warm=True)
    scene.write_text(scene.read_text().replace("uLift = 0.0", "uLift = 0.05"))
    peaks = Peaks()
    cost = bench.time([bench.ours("run", folder=root, codes=(1,), prints="1 failed", watch=peaks.watch)], warm=True)
    written = sum(path.stat().st_size for path in (root / "shaderproof-out").rglob("*") if path.is_file()) >> 20
    work = f"A failing 4K scene with {OUTPUTS} `rgba16f` outputs: {max(peaks.megabytes.values())} MB at most, {written} MB written"
    row(work, duration(cost.cpu), f"passing, {duration(passing.cpu)}", f"{cost.cpu / passing.cpu:.1f}", "3, under 1 GB")
    shutil.rmtree(root)


def first_bless(bench):
    """Scenes share 50 programs, so that the time is ours and not the driver's compiler's."""
    root = bench.folder / "many"
    inputs.write(root / "shaderproof.toml", "")
    programs = [inputs.program(root / "scenes", f"p{index}", bench.random) for index in range(50)]
    for index in range(SCENES):
        inputs.scene(root / "scenes", f"{index:05}", f"p{index % 50}", programs[index % 50], bench.random)
    bench.time_once([bench.ours("bless", *sorted(root.glob("scenes/*.toml"))[:50], folder=root)])
    shutil.rmtree(root / "golden-images")
    bless = bench.time_once([bench.ours("bless", folder=root, prints=f"{SCENES} blessed")])
    run = bench.time_once([bench.ours("run", folder=root, prints=f"{SCENES} passed")])
    row(f"First `bless` of {SCENES:,} scenes", duration(bless.cpu), f"`run`, {duration(run.cpu)}", f"{bless.cpu / run.cpu:.2f}", 1.3)
    shutil.rmtree(root)


def mips(bench):
    root = bench.folder / "mips"
    inputs.rendered_scene(root, "art", bench.random, (4096, 4096))
    bench.time_once([bench.ours("bless", folder=root)])
    inputs.write(root / "copy.frag", "#version 330\nuniform sampler2D uPicture;\nout vec4 color;\nvoid main() { color = vec4(texture(uPicture, vec2(0.5)).a); }\n")
    costs = []
    for has_mips in ("false", "true"):
        scene = f"""golden = false
expect = [{{ at = [0, 0], value = [1] }}]
[[pass]]
shader = ["scenes/art.vert", "copy.frag"]
mesh = "quad"
bind.uPicture = {{ image = "golden-images/art/color.png", format = "srgb", mips = {has_mips} }}
"""
        costs.append(bench.time([bench.run_cases(inputs.write(root / "texture.toml", scene), passed=1)], warm=True).cpu)
    without, whole = costs
    row("sRGB mips of a 4096x4096 texture", duration(whole - without), f"the whole run, {duration(whole)}", "", "0.4 s")
