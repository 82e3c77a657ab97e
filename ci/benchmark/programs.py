"""Times the layer and captures against GFXReconstruct. It needs a display, as `xvfb-run -s -noreset` gives."""

import re
import shutil
import subprocess

from .measure import Job, duration, header, ratio_header, ratio_row, row

ZINK = ["env", "MESA_LOADER_DRIVER_OVERRIDE=zink", "GALLIUM_DRIVER=zink", "LIBGL_ALWAYS_SOFTWARE=1"]


def commands():
    """For each program, what gives its command for so many frames."""
    summary = subprocess.run(["vulkaninfo", "--summary"], capture_output=True, text=True).stdout
    device = re.search(r"deviceName\s*= (.*)", summary)[1]
    mpv = "mpv --no-config --vo=gpu --gpu-api=vulkan --gpu-context=x11vk --profile=gpu-hq --untimed --geometry=640x360"

    def glmark(scene):
        return lambda frames: [*ZINK, "glmark2", "--size", "400x300", "-b", f"{scene}:nframes={frames}"]

    return {
        "vkcube": lambda frames: ["vkcube", "--c", frames],
        "mpv": lambda frames: [*mpv.split(), f"--vulkan-device={device}", f"--frames={frames}", "av://lavfi:testsrc"],
        "refract": glmark("refract"),
        "ideas": glmark("ideas"),
    }


def under_gfxreconstruct(command, frame, file):
    settings = {"CAPTURE_FRAMES": frame, "CAPTURE_FILE": file, "CAPTURE_FILE_TIMESTAMP": "false"}
    variables = [f"GFXRECON_{name}={value}" for name, value in settings.items()]
    return Job(["env", "VK_INSTANCE_LAYERS=VK_LAYER_LUNARG_gfxreconstruct", *variables, *command])


def overhead(bench):
    """The chosen frame is one that the program never reaches, so that only the way there is timed."""
    header("Program", "Alone", "Under our layer", "Under GFXReconstruct")
    for (name, command), frames in zip(commands().items(), [3000, 200, 70, 1500]):
        never = 2 * frames + 100
        ours = ["exec", "--name", name, "--validation", "off", "--retries", "0", "--frames", never, "--", *command(frames)]
        jobs = [
            Job(command(frames)),
            bench.ours(*ours, codes=(1,), prints=f"exited with code 0 before frame {never}"),
            under_gfxreconstruct(command(frames), never, "unused.gfxr"),
        ]
        alone, *others = (bench.time([job], warm=True).seconds for job in jobs)
        row(f"{name}, {frames} frames", duration(alone), *(f"{seconds / alone - 1:+.1%}" for seconds in others))


def captures(bench):
    """Five frames of each program are captured by both tools, and then replayed and judged."""
    (bench.folder / "shaderproof.toml").touch()
    header("Capture of frame 20", "shaderproof", "GFXReconstruct", "Share")
    replays = []
    for name, command in commands().items():
        for frame in [10, 15, 20, 25, 30]:
            case = f"{name}-{frame}"
            theirs = bench.folder / case
            theirs.mkdir()
            bench.time_once([bench.ours("capture", "--name", case, "--frame", frame, "--", *command(frame + 5))])
            bench.time_once([under_gfxreconstruct(command(frame + 5), frame, theirs / "frame.gfxr")])
            [file] = theirs.glob("*.gfxr")
            replay = f"gfxrecon-replay --screenshot-all --screenshot-prefix seen {file.name}"
            bench.time_once([Job(replay.split(), folder=theirs)])
            [seen] = theirs.glob("seen*.bmp")
            shutil.copy(seen, theirs / "golden.bmp")
            replays.append(Job(["sh", "-c", f"{replay} && compare -metric AE golden.bmp {seen.name} null:"], folder=theirs))
            if frame == 20:
                parts = (bench.folder / "scenes" / f"{case}.capture").rglob("*")
                sizes = [sum(part.stat().st_size for part in parts if part.is_file()), file.stat().st_size]
                row(name, *(f"{size / 1000:,.0f} KB" for size in sizes), f"{sizes[0] / sizes[1]:.0%}")
    print()
    ratio_header()
    ours = bench.time([bench.run_cases(passed=len(replays))], warm=True)
    theirs = {"gfxrecon-replay and ImageMagick": bench.time(replays, warm=True)}
    ratio_row(f"{len(replays)} captures, replayed and judged", ours, theirs, 2)
