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
        ("`run --against gl`, cold", ["run", "--against", "gl"], False),
        ("`run --against gl`, rerun", ["run", "--against", "gl"], True),
        ("`run --line-coverage`, cold", ["run", "--line-coverage"], False),
        ("`run --line-coverage`, rerun", ["run", "--line-coverage"], True),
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


def large(bench):
    """One case that is large in one way."""
    root = bench.folder
    art = inputs.rendered_scene(root, "art", bench.random, (4096, 4096))
    header("Work", "Time")
    row("`bless` of a 4096x4096 scene", duration(bench.time_once([bench.ours("bless")]).seconds))
    row("`run` of that", duration(bench.time([bench.run_cases(art, passed=1)], warm=True).seconds))
    inputs.write(root / "copy.frag", "#version 330\nuniform sampler2D uPicture;\nout vec4 color;\nvoid main() { color = vec4(texture(uPicture, vec2(0.5)).a); }\n")
    for work, keys in [("as a texture", ""), ("converted to `rgba16f`", ', format = "rgba16f"'), ("with sRGB mips", ', format = "srgb", mips = true')]:
        scene = f"""golden = false
expect = [{{ at = [0, 0], value = [1] }}]
[[pass]]
shader = ["scenes/art.vert", "copy.frag"]
mesh = "quad"
bind.uPicture = {{ image = "golden-images/art/color.png"{keys} }}
"""
        job = bench.run_cases(inputs.write(root / "texture.toml", scene), passed=1)
        row(f"That picture {work}", duration(bench.time([job], warm=True).seconds))
    for count in [100, 300, 900]:
        scene = many_inputs(root, count, bench.random)
        bench.time_once([bench.ours("bless", scene)])
        ran = bench.time([bench.run_cases(scene, passed=1)]).seconds
        audited = bench.time([bench.ours("audit", scene, "--quiet")]).seconds
        row(f"`audit` of {count} uniforms and 16 textures, cold", f"{duration(audited)}, {audited / ran:.1f} times a run")


def many_inputs(root, count, random):
    """A scene in which each of `count` floats and 16 textures colours cells of its own."""
    values = [0.1 + 0.8 * index / count for index in range(count)]
    random.shuffle(values)
    cells = [f"vec4(u{index}, fract(u{index} * 16.0), 0, 1)" for index in range(count)] + [f"texture(t{index}, vec2(0.5))" for index in range(16)]
    declarations = "".join(f"uniform float u{index};\n" for index in range(count)) + "".join(f"uniform sampler2D t{index};\n" for index in range(16))
    body = "".join(f"if (cell == {index}) color = {colour};\n" for index, colour in enumerate(cells))
    main = f"int cell = int(gl_FragCoord.x) / 4 + int(gl_FragCoord.y) / 4 * 32;\ncolor = vec4(0);\n{body}"
    inputs.write(root / "scenes/cells.vert", "#version 330\nin vec2 aPos;\nvoid main() { gl_Position = vec4(aPos, 0, 1); }\n")
    inputs.write(root / f"scenes/cells{count}.frag", f"#version 330\n{declarations}out vec4 color;\nvoid main() {{\n{main}}}\n")
    binds = "".join(f"bind.u{index} = {value}\n" for index, value in enumerate(values))
    binds += "".join(f"bind.t{index} = {{ fill = [{index / 16}, 0.2, 0.7, 1] }}\n" for index in range(16))
    scene = f'size = [128, 128]\n[[pass]]\nshader = ["cells.vert", "cells{count}.frag"]\nmesh = "quad"\n{binds}'
    return inputs.write(root / f"scenes/cells{count}.toml", scene)


def library(bench):
    """Runs harness/benches/library.rs."""
    roots = projects(bench)
    for root, count, size in zip(roots, SIZES, [(256, 256), (3840, 2160)]):
        extra = "".join(f"uniform vec4 u{index};\nvec4 f{index}(vec4 x) {{ return sin(x) * u{index}; }}\n" for index in range(count))
        evaluate = inputs.program(root, "shader", bench.random, extra)
        binds = "".join(f"bind.u{index} = [0, 0, 0, 0]\n" for index in range(count))
        draws = "".join(f"[[pass.draw]]\nbind.uTint = {inputs.colour(bench.random)}\n" for _ in range(count - 1))
        inputs.scene(root, "draws", "shader", evaluate, bench.random, golden=False, extra=f"{binds}{draws}[[pass.draw]]\n")
        inputs.picture_pair(root / "golden.png", root / "actual.png", bench.random, *size, wrong=False)
    shutil.rmtree(bench.folder / "caches")
    header("Work", "Small", "Large")
    print(bench.library(*roots), end="", flush=True)
