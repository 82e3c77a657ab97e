"""Generates scripts, programs, scenes and pictures. No two shaders are alike, so no cache helps a cold run."""

import math
import struct
import zlib


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def shading(random, name):
    """A GLSL expression of the vec4 `name`, and a function that gives its value."""
    scale, phase, lift = (round(random.uniform(0.1, 0.4), 5) for _ in range(3))
    return (
        f"{scale} * sin({name} * 2.0 + {phase}) + {lift}",
        lambda values: [scale * math.sin(value * 2 + phase) + lift for value in values],
    )


def colour(random):
    return [round(random.random(), 3) for _ in range(4)]


def one_draw(tint, expected):
    return f"""[test]
uniform ubo 0 vec4 0 {" ".join(map(str, tint))}
clear
draw rect -1 -1 2 2
tolerance 0.01
probe all rgba {" ".join(f"{value:.4f}" for value in expected)}
"""


def script(random, version=450, wrong=False):
    """One draw and one probe, in the syntax that VkRunner and Amber share."""
    (expression, evaluate), tint = shading(random, "tint"), colour(random)
    expected = [value + 0.2 * wrong for value in evaluate(tint)]
    return f"""[vertex shader]
#version {version}
layout(location = 0) in vec4 position;
void main() {{ gl_Position = vec4(position.xy * {random.uniform(1, 2):.5f}, 0.0, 1.0); }}

[fragment shader]
#version {version}
layout(binding = 0) uniform Block {{ vec4 tint; }};
layout(location = 0) out vec4 color;
void main() {{ color = {expression}; }}

{one_draw(tint, expected)}"""


def scripts(folder, random, count, version):
    return [write(folder / f"{index:05}.shader_test", script(random, version)) for index in range(count)]


def assembly_script(random):
    """As `script`, with both stages in SPIR-V assembly, so that no tool starts glslang."""
    scale, phase, lift = (round(random.uniform(0.1, 0.4), 5) for _ in range(3))
    tint = colour(random)
    expected = [scale * math.sin(value + phase) + lift for value in tint]
    types = """%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%output = OpTypePointer Output %vec4
%out = OpVariable %output Output"""
    return f"""[vertex shader spirv]
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %position %out
OpDecorate %position Location 0
OpDecorate %out BuiltIn Position
{types}
%input = OpTypePointer Input %vec4
%position = OpVariable %input Input
%zoom = OpConstant %float {random.uniform(1, 2):.5f}
%one = OpConstant %float 1
%factors = OpConstantComposite %vec4 %zoom %zoom %one %one
%main = OpFunction %void None %signature
%start = OpLabel
%given = OpLoad %vec4 %position
%zoomed = OpFMul %vec4 %given %factors
OpStore %out %zoomed
OpReturn
OpFunctionEnd

[fragment shader spirv]
OpCapability Shader
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %out
OpExecutionMode %main OriginUpperLeft
OpDecorate %out Location 0
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %block DescriptorSet 0
OpDecorate %block Binding 0
{types}
%int = OpTypeInt 32 1
%Block = OpTypeStruct %vec4
%to_block = OpTypePointer Uniform %Block
%to_vec4 = OpTypePointer Uniform %vec4
%block = OpVariable %to_block Uniform
%first = OpConstant %int 0
%scale = OpConstant %float {scale}
%phase = OpConstant %float {phase}
%lift = OpConstant %float {lift}
%phases = OpConstantComposite %vec4 %phase %phase %phase %phase
%lifts = OpConstantComposite %vec4 %lift %lift %lift %lift
%main = OpFunction %void None %signature
%start = OpLabel
%member = OpAccessChain %to_vec4 %block %first
%tint = OpLoad %vec4 %member
%angle = OpFAdd %vec4 %tint %phases
%sine = OpExtInst %vec4 %glsl Sin %angle
%scaled = OpVectorTimesScalar %vec4 %sine %scale
%lifted = OpFAdd %vec4 %scaled %lifts
OpStore %out %lifted
OpReturn
OpFunctionEnd

{one_draw(tint, expected)}"""


def program(folder, name, random, extra=""):
    """Writes a GL-style vertex and fragment shader. Returns the colour that they give for a tint."""
    expression, evaluate = shading(random, "uTint")
    write(
        folder / f"{name}.vert",
        f"""#version 330
in vec2 aPosition;
out float vFade;
void main() {{
    vFade = 1.0;
    gl_Position = vec4(aPosition * {random.uniform(1, 2):.5f}, 0.0, 1.0);
}}
""",
    )
    write(
        folder / f"{name}.frag",
        f"""#version 330
uniform vec4 uTint;
in float vFade;
out vec4 color;
{extra}
void main() {{ color = vFade * ({expression}); }}
""",
    )
    return evaluate


def scene(folder, name, shader, evaluate, random, size=250, golden=True, extra=""):
    tint = colour(random)
    return write(
        folder / f"{name}.toml",
        f"""size = [{size}, {size}]
golden = {str(golden).lower()}

[[pass]]
shader = ["{shader}.vert", "{shader}.frag"]
mesh = "quad"
bind.uTint = {tint}
{extra}
[[expect]]
at = [3, 3]
value = {[round(value, 4) for value in evaluate(tint)]}
""",
    )


def project(root, random, count, **settings):
    """A project of `count` scenes, each with its own program."""
    write(root / "shaderproof.toml", "")
    for name in (f"{index:05}" for index in range(count)):
        scene(root / "scenes", name, name, program(root / "scenes", name, random), random, **settings)
    return root


def rendered_scene(root, name, random, size, lift=0.0):
    """A scene of smooth shapes with some grain, as a renderer might draw. `lift` is added to its colours."""
    write(root / "shaderproof.toml", "")
    write(root / "scenes/art.vert", "#version 330\nin vec2 aPosition;\nvoid main() { gl_Position = vec4(aPosition, 0, 1); }\n")
    write(
        root / "scenes/art.frag",
        """#version 330
uniform vec4 uSeed;
uniform float uLift;
out vec4 color;
void main() {
    vec2 at = gl_FragCoord.xy / 300.0 + uSeed.xy * 9.0;
    for (int i = 1; i < 4; i++) at += sin(at.yx * float(i) + uSeed.zw * 6.0) / float(i);
    float grain = fract(sin(dot(gl_FragCoord.xy, vec2(12.9, 78.2))) * 437.5) * step(0.0, sin(at.x)) / 64.0;
    color = vec4(0.45 + 0.4 * sin(at.xyx + uSeed.xyz * 6.0) + grain + uLift, 1.0);
}
""",
    )
    binds = f"bind.uSeed = {colour(random)}\nbind.uLift = {lift}\n"
    return write(root / f"scenes/{name}.toml", f'size = {list(size)}\n[[pass]]\nshader = ["art.vert", "art.frag"]\nmesh = "quad"\n{binds}')


def picture_pair(golden, actual, random, width, height, wrong):
    """Two PNGs of soft, slightly noisy waves that differ by one level here and there, or plainly if `wrong`."""
    periods = [random.uniform(40, 400) for _ in range(3)]
    wave = bytes(
        round(128 + 100 * math.sin(x / periods[channel])) + random.randrange(3) if channel < 3 else 255
        for x in range(width + 4096)
        for channel in range(4)
    )
    rows = [wave[4 * start : 4 * (start + width)] for start in (random.randrange(4096) for _ in range(height))]
    _write_png(golden, width, rows)
    for y in range(0, height, 16):
        rows[y] = bytes([rows[y][0] + 1]) + rows[y][1:]
    if wrong:
        rows[height // 2] = b"\xff\x00\xff\xff" * 8 + rows[height // 2][32:]
    _write_png(actual, width, rows)


def _write_png(path, width, rows):
    def chunk(tag, data):
        return struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))

    head = struct.pack(">IIBBBBB", width, len(rows), 8, 6, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row for row in rows), 3)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", data) + chunk(b"IEND", b""))
