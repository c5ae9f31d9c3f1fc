#!/usr/bin/env python3
"""Times reefmap against FFmpeg's bare decoding, at three sizes of picture. Run it with nothing else running."""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from board import filmed

# A camera's 4K is full of grain, which is most of the work of decoding it.
TO_4K = (
    "-vf scale=3840:2160:flags=bicubic,noise=c0s=4:c0f=t -c:v libx265 -preset ultrafast -b:v 60M -tag:v hvc1 "
    "-x265-params log-level=none:keyint=30:bframes=0"
)


@dataclass
class Stopwatch:
    program: str
    survey: Path
    runs: int

    def time(self, *command: str | Path, afresh: bool = True) -> tuple[float, float]:
        """The median wall and processor seconds."""
        walls, works = [], []
        for _ in range(self.runs if afresh else 1):
            if afresh:
                shutil.rmtree(self.survey, ignore_errors=True)
            start, worked = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
            walls.append(time.monotonic() - start)
            works.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - worked)
        return statistics.median(walls), statistics.median(works)

    def decode(self, video: Path) -> float:
        return self.time("ffmpeg", "-v", "error", "-i", video, "-f", "null", "-")[0]

    def map(self, what: str, scene: Path, video: str, *options: str | Path, afresh: bool = True) -> float:
        about = json.loads((scene / "scene.json").read_text())
        command = [
            self.program,
            "map",
            "-q",
            str(scene / video),
            "-o",
            str(self.survey),
            f"--length={about['length_m']}",
        ]
        wall, work = self.time(*command, *options, afresh=afresh)
        stages = json.loads((self.survey / "summary.json").read_text())["timings"]
        fresh = {name: round(s, 1) for name, s in stages["stage_seconds"].items() if name not in stages["reused"]}
        speed = about["frames"] / about["fps"] / wall
        print(f"{what:28}{wall:7.2f} s {work:7.2f} core-s {speed:6.2f} x real time  {fresh}", flush=True)
        return wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the reefmap executable")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--model", default="coralscapes", help="or a SegFormer's folder, whose speed is the same")
    args = parser.parse_args()
    small, large = filmed("calm", args.seed, 960, 15, False), filmed("calm", args.seed, 1920, 30, False, length=6)
    if not (large / "4k.mp4").exists():
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", large / "video.mp4", *TO_4K.split(), large / "4k.new.mp4"], check=True
        )
        (large / "4k.new.mp4").rename(large / "4k.mp4")

    with tempfile.TemporaryDirectory() as work:
        watch = Stopwatch(args.program, Path(work) / "survey", args.runs)
        path = watch.map("540p, path", small, "video.mp4", "--until=path")
        print(f"  {path / watch.decode(small / 'video.mp4'):.2f} times its decoding (at most 5)")
        one = watch.map("540p, masks, one thread", small, "video.mp4", "--masks", small / "masks", "--threads=1")
        two = watch.map("540p, masks, two threads", small, "video.mp4", "--masks", small / "masks", "--threads=2")
        print(f"  two threads are {one / two:.2f} times as fast (at least 1.7)")
        watch.map("again, with a belt", small, "video.mp4", "--masks", small / "masks", "--belt=2", afresh=False)
        watch.map("again, with boxes", small, "video.mp4", "--boxes", small / "boxes.csv", afresh=False)
        watch.map("1080p30, masks", large, "video.mp4", "--masks", large / "masks")
        watch.map("1080p30, model", large, "video.mp4", "--model", args.model, "--classes=coralscapes")
        whole = watch.map("4K HEVC, masks", large, "4k.mp4", "--masks", large / "masks")
        print(f"  {whole / watch.decode(large / '4k.mp4'):.2f} times its decoding (at most 1.5)")


if __name__ == "__main__":
    main()
