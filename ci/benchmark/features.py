"""Times what a renderer's scenes can say, at a usual size and at ten times that, through the command and the library."""

import array
import json
import math
import shutil
import struct

from . import inputs
from .measure import duration, header, row

QUAD = "#version 330\nin vec2 aPosition;\nvoid main() { gl_Position = vec4(aPosition, 0, 1); }\n"


def draw(root, fragment, keys, top="", vertex=QUAD, mesh='"quad"'):
    inputs.write(root / "scenes/a.vert", vertex)
    inputs.write(root / "scenes/a.frag", f"#version 330\nout vec4 color;\n{fragment}\n")
    inputs.write(root / "scenes/a.toml", f'{top}\n[[pass]]\nname = "a"\nshader = ["a.vert", "a.frag"]\nmesh = {mesh}\n{keys}\n')


def frames(root, count, random):
    fragment = "uniform sampler2D uBefore; uniform float uTime;\nvoid main() { color = mix(texture(uBefore, gl_FragCoord.yx / 256.0), sin(gl_FragCoord + uTime), 0.1); }"
    draw(root, fragment, 'bind.uBefore = { pass = "a", previous = true }\nbind.uTime.per_frame = 0.016', f"frames = {count}")


def matrix(root, count, random):
    draw(root, "void main() { color = fract(gl_FragCoord / (STEP + 9.0)); }", "", f"matrix.STEP = {list(range(count))}")


def each(root, count, random):
    keys = f'[[pass.draw]]\neach.N = {count}\nbind.uShade = "$N"\nscissor = [0, 0, 16, 16]'
    draw(root, "uniform float uShade;\nvoid main() { color = vec4(fract(uShade / 7.3)); }", keys)


def grid(count, random):
    """The positions, normals and texture coordinates of a wavy square of about `count` triangles, and its indices."""
    side, wave = math.isqrt(count // 2) + 1, random.uniform(5, 9)
    uvs = [(x / (side - 1), y / (side - 1)) for y in range(side) for x in range(side)]
    corners = (y * side + x for y in range(side - 1) for x in range(side - 1))
    indices = [at + step for at in corners for step in (0, 1, side + 1, 0, side + 1, side)]
    return [(2 * u - 1, 2 * v - 1, math.sin(wave * u) / 9) for u, v in uvs], [(0, 0, 1)] * len(uvs), uvs, indices


def draw_model(root, file, more=""):
    vertex = f"""#version 330
in vec3 aPosition; in vec3 aNormal; in vec2 aUv; {f"in vec3 {more};" if more else ""} out vec3 vShade;
void main() {{ vShade = aNormal * aUv.xyx + {more or 0.1}; gl_Position = vec4(aPosition, 1); }}"""
    draw(root, "in vec3 vShade;\nvoid main() { color = vec4(vShade, 1); }", "", vertex=vertex, mesh=f'"{file}"')


def obj(root, count, random):
    *streams, indices = grid(count, random)
    lines = [f"{key} {' '.join(f'{number:.6f}' for number in value)}" for key, values in zip(["v", "vn", "vt"], streams) for value in values]
    lines += ["f " + " ".join(f"{at + 1}/{at + 1}/{at + 1}" for at in indices[first : first + 3]) for first in range(0, len(indices), 3)]
    inputs.write(root / "scenes/a.obj", "\n".join(lines))
    draw_model(root, "a.obj")


def glb(root, count, random, more=""):
    *streams, indices = grid(count, random)
    parts = [array.array("f", (number for value in values for number in value)).tobytes() for values in streams]
    parts.append(array.array("I", indices).tobytes())
    kinds = [(5126, "VEC3", 12), (5126, "VEC3", 12), (5126, "VEC2", 8), (5125, "SCALAR", 4)]
    model = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": sum(map(len, parts))}],
        "bufferViews": [{"buffer": 0, "byteOffset": sum(map(len, parts[:at])), "byteLength": len(part)} for at, part in enumerate(parts)],
        "accessors": [{"bufferView": at, "componentType": scalar, "type": kind, "count": len(parts[at]) // size} for at, (scalar, kind, size) in enumerate(kinds)],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3}]}],
    }
    text = json.dumps(model).encode()
    chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", b"".join(parts))]
    body = b"".join(struct.pack("<I", len(data)) + tag + data for tag, data in chunks)
    draw_model(root, "a.glb", more)
    (root / "scenes/a.glb").write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)


def tangents(root, count, random):
    glb(root, count, random, "aTangent")


def buffer_golden(root, count, random):
    shader = f"""#version 450
layout(local_size_x = 100) in;
struct Particle {{ vec4 position; vec4 velocity; }};
layout(set = 0, binding = 0) buffer Particles {{ Particle particles[]; }};
void main() {{ particles[gl_GlobalInvocationID.x].position = sin(vec4(gl_GlobalInvocationID.x) * {random.random()}); }}"""
    inputs.write(root / "scenes/a.comp", shader)
    scene = f'buffer.a = {{ bytes = {32 * count}, golden = true }}\n[[pass]]\nshader = "a.comp"\ndispatch = [{count // 100}]\nbind.Particles.buffer = "a"'
    inputs.write(root / "scenes/a.toml", scene)


def calls(root, count, random):
    inputs.write(root / "scenes/a.glsl", "vec2 twice(vec2 x) { return 2.0 * x; }\n")
    inputs.write(root / "scenes/a.csv", "x,value\n" + "".join(f"{x} 1,{2 * x} 2\n" for x in range(count)))
    inputs.write(root / "scenes/a.toml", '[[call]]\nsource = "a.glsl"\nfunction = "twice"\ncases = "a.csv"\n')


def wgsl(root, name, random):
    text = f"@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ return sin(at * {random.random()}); }}"
    inputs.write(root / f"shaders/{name}.wgsl", text)


def hlsl(root, name, random):
    inputs.write(root / f"shaders/{name}.frag.hlsl", f"float4 main(float4 at : SV_Position) : SV_Target {{ return sin(at * {random.random()}); }}")


def glsl(root, name, random):
    inputs.program(root / "shaders", name, random)


SCENES = [
    ("{:,} frames that read the frame before", frames, 60),
    ("A `[matrix]` of {:,} cases", matrix, 24),
    ("{:,} draws from `each`", each, 300),
    ("An OBJ file of {:,} triangles", obj, 100_000),
    ("A GLB file of {:,} triangles", glb, 100_000),
    ("The same, with tangents made", tangents, 100_000),
    ("The golden of a buffer of {:,} particles", buffer_golden, 100_000),
    ("A `[[call]]` of {:,} rows", calls, 10_000),
]
COMMANDS = [
    ("`init` of {} programs", glsl, ["init", "shaders"], 20),
    ("`compile` of {} WGSL programs", wgsl, ["compile", "shaders", "-o", "out"], 20),
    ("`compile` of {} HLSL programs", hlsl, ["compile", "shaders", "-o", "out"], 4),
]


def project(bench, make, count):
    root = bench.folder / f"{make.__name__}{count}"
    inputs.write(root / "shaderproof.toml", "")
    return root


def rows(bench):
    header("Work, rerun", "Command", "Ten times the size", "Library", "Ten times the size")
    for work, make, usual in SCENES:
        scenes, seconds = [], []
        for count in (usual, 10 * usual):
            root = project(bench, make, count)
            make(root, count, bench.random)
            bench.time_once([bench.ours("bless", folder=root)])
            seconds.append(bench.time([bench.ours("run", folder=root)], warm=True).seconds)
            scenes.append(root / "scenes/a.toml")
        row(work.format(usual), *map(duration, seconds + [float(line) for line in bench.library(*scenes).split()]))
    print()
    header("Work, cold", "Command", "Ten times the size")
    for work, make, arguments, usual in COMMANDS:
        if make is hlsl and not shutil.which("slangc"):
            continue
        seconds = []
        for count in (usual, 10 * usual):
            root = project(bench, make, count)
            for index in range(count):
                make(root, f"p{index}", bench.random)
            seconds.append(bench.time([bench.ours(*arguments, folder=root)], runs=1).seconds)
        row(work.format(usual), *map(duration, seconds))
