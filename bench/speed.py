#!/usr/bin/env python3
"""Prints each figure of speed beside its target. Run it on two cores with nothing else running."""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from board import filmed

ROWS = ["path", "masks", "builtin", "b2", "stills", "plot", "serial", "app", "commands", "tools", "4k"]
COLMAP_CORE_SECONDS = dict(staghorn=416, dunes=104)  # its sparse model, from all pairs: run_colmap.py
# A camera's 4K is full of grain, which is most of the work of decoding it.
TO_4K = (
    "-vf scale=3840:2160:flags=bicubic,noise=c0s=4:c0f=t -c:v libx265 -preset ultrafast -b:v 60M -tag:v hvc1 "
    "-x265-params log-level=none:keyint=30:bframes=0"
)


@dataclass
class Cost:
    wall: float
    cores: float  # processor seconds
    megabytes: float  # of memory, at most


def run(*command: str | Path, quiet: bool = False) -> Cost:
    start = time.monotonic()
    said = subprocess.DEVNULL if quiet else None
    _, status, usage = os.wait4(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def show(what: str, figure: float, target: str) -> None:
    print(f"{what:58}{figure:8.2f}  ({target})", flush=True)


def about(scene: Path, key: str) -> float:
    return float(json.loads((scene / "scene.json").read_text())[key])


def duration(scene: Path) -> float:
    return about(scene, "frames") / about(scene, "fps")


@dataclass
class Bench:
    program: Path
    survey: Path
    runs: int

    def median(self, *command: str | Path) -> Cost:
        costs = []
        for _ in range(self.runs):
            shutil.rmtree(self.survey, ignore_errors=True)
            costs.append(run(*command))
        wall = statistics.median_low(cost.wall for cost in costs)
        return next(cost for cost in costs if cost.wall == wall)

    def map(self, footage: Path, *options: str | Path) -> Cost:
        cost = self.median(self.program, "map", "-q", footage, "-o", self.survey, *options)
        stages = json.loads((self.survey / "summary.json").read_text())["timings"]["stage_seconds"]
        spent = ", ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items())
        print(f"  {cost.wall:.1f} s, {cost.cores:.1f} core-s, {cost.megabytes:.0f} MB: {spent}")
        return cost

    def dive(self, scene: Path, *options: str | Path, video: str = "video.mp4") -> float:
        return self.map(scene / video, f"--length={about(scene, 'length_m')}", *options).wall

    def over_decoding(self, what: str, target: str, scene: Path, video: str, *options: str | Path) -> None:
        decoding = self.median("ffmpeg", "-v", "error", "-i", scene / video, "-f", "null", "-").wall
        show(f"{what}, over a bare decode", self.dive(scene, *options, video=video) / decoding, target)

    def whole(self, what: str, target: str, scene: Path, *options: str | Path) -> None:
        """Files that the archive links to take no more room, and deleting them frees none."""
        show(f"{what}, times real time", duration(scene) / self.dive(scene, *options), target)
        files = [path.stat() for path in (self.survey / "reefmap-work").rglob("*") if path.is_file()]
        per_minute = 60 / duration(scene) / 1e6
        show("working files, MB a minute", per_minute * sum(f.st_size for f in files if f.st_nlink == 1), "50")
        show("the same with those shared with reconstruction/", per_minute * sum(f.st_size for f in files), "50")

    def serial(self, scene: Path) -> None:
        build = self.program.parent
        subprocess.run(["cmake", "--build", build, "--target", "serial"], check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(self.survey, ignore_errors=True)
        given = scene / "video.mp4", scene / "masks", str(about(scene, "length_m")), self.survey
        table = subprocess.check_output([build / "serial", *given], text=True)
        print(table, end="")
        work, serial = map(float, table.splitlines()[-1].split()[1:3])
        show("serial share, %", 100 * serial / work, "4")

    def cost(self, what: str, *words: str | Path) -> None:
        spent = run(self.program, *words, quiet=True)
        show(f"{what}, core-s", spent.cores, f"{spent.megabytes:.0f} MB")

    def tools(self, scene: Path, seconds: int) -> None:
        """The commands that need no survey, on the start of a dive."""
        out, dive = self.survey.with_name(f"tools-{seconds}"), (scene / "video.mp4", f"--to={seconds}")
        out.mkdir()
        self.cost("targets", "targets", "-o", out / "targets")
        self.cost(f"calibrate, {seconds} s", "calibrate", *dive, "-o", out / "lens.json")
        self.cost(f"segment, {seconds} s", "segment", *dive, "--model=builtin", "-o", out / "masks")
        self.cost(f"detect, {seconds} s", "detect", *dive, "--boxes", scene / "boxes.csv", "-o", out / "counts")
        masks = "--masks", scene / "masks", f"--frames={seconds}"
        self.cost(f"teach, {seconds} frames", "teach", scene / "video.mp4", *masks, "-o", out / "taught.model")

    def commands(self, survey: Path) -> None:
        """Those that work from a finished survey, which they change."""
        summary = json.loads((survey / "summary.json").read_text())
        print(f"{summary['surface']['points']} points, {summary['colonies']['listed']} colonies")
        cost = self.cost
        cost("methods", "methods", survey)
        cost("update", "update", survey)
        cost("scale", "scale", survey, "--altitude", str(summary["swim"]["altitude_m"] or 1.5))
        cost("verify --draw 300", "verify", survey, "--draw=300")
        cost("verify", "verify", survey, label_as_the_model(survey))
        cost("compare with itself", "compare", survey, survey)
        cost("teach --draw 120", "teach", survey, "--draw=120")

    def app(self, survey: Path) -> None:
        with App(self.program, survey) as app:
            start = time.monotonic()
            about, state = app.ask("open"), app.ask("state")
            show(f"the app shows the colonies of {survey.name}, s", time.monotonic() - start, "2 for 50 m")
            colony = max(state["colonies"], key=lambda colony: colony["diameter_m"])
            (x, y), cell, reach = colony["core"], about["voxel"], colony["diameter_m"]
            window = dict(left=x - 128 * cell, top=y + 128 * cell, cell=cell)
            line = f"LINESTRING({x - reach} {y}, {x + reach} {y})"
            square = f"POLYGON(({x} {y}, {x + 0.3} {y}, {x + 0.3} {y + 0.3}, {x} {y + 0.3}, {x} {y}))"
            for request in "status", "details", "picking", "state":
                app.ask(request)
            app.ask("tile", level=0, column=0, row=0)
            app.ask("photo", frame=colony["frame"])
            app.ask("photo-outline", number=colony["number"])
            app.ask("cover", columns=1024, rows=1024, **window)
            for _ in range(2):  # the first loads a network
                app.ask("outline", dict(clicks=[[x, y, True]]), **window | dict(cell=256 * cell))
            app.ask("reshape", dict(colony=colony["anchor"], stroke=line))
            edits = dict(confirm="", split=line, add=square, paint=square, delete="")
            for action, outline in edits.items():
                row = {"action": action, "colony": colony["anchor"], "class": colony["class"], "outline": outline}
                done = app.ask("edit", dict(add=[row | dict(reference=about["reference"])]), note=action)
                app.ask("edit", dict(remove=[done["edits"][-1]["id"]]), note="undo")
            app.ask("labels", dict(purpose="check", changes=[]))
            app.ask("choose", dict(path=str(Path(app.ask("details")["summary"]["inputs"][0]).parent)))
            app.ask("recording", recordings=0)
            app.ask("frame", recordings=0, share=0.5, width=960)


class App:
    """Prints the server's processor time for each request, and its peak memory so far."""

    def __init__(self, program: Path, survey: Path) -> None:
        command = [str(program), "app", str(survey.parent), "--no-browser"]
        self.server, self.survey = subprocess.Popen(command, stdout=subprocess.PIPE, text=True), survey.name
        assert self.server.stdout
        self.home, self.token = self.server.stdout.readline().strip().split("/?")

    def __enter__(self) -> "App":
        return self

    def __exit__(self, *_: object) -> None:
        self.server.terminate()
        self.server.communicate()

    def core_seconds(self) -> float:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def ask(self, request: str, body: dict[str, Any] | None = None, note: str = "", **fields: Any) -> Any:
        query, before = urllib.parse.urlencode(dict(fields, survey=self.survey)), self.core_seconds()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        reply = direct.open(f"{self.home}/{request}?{self.token}&{query}", json.dumps(body).encode() if body else None)
        answer = json.load(reply) if reply.headers.get_content_type() == "application/json" else reply.read()
        peak = int(Path(f"/proc/{self.server.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
        show(f"/{request} {note}, core-s", self.core_seconds() - before, f"{peak / 1024:.0f} MB")
        return answer


def label_as_the_model(survey: Path) -> Path:
    check, path = json.loads((survey / "check/check.json").read_text()), survey / "check/agreed.csv"
    names = {int(row["id"]): row["name"] for row in csv.DictReader(check["classes"].splitlines())}
    with path.open("w", newline="") as file:
        rows = [(*place, names.get(given, "")) for *place, given in check["points"]]
        csv.writer(file).writerows([("Name", "Row", "Column", "Label code"), *rows])
    return path


def in_4k(scene: Path) -> str:
    if not (scene / "4k.mp4").exists():
        run("ffmpeg", "-v", "error", "-y", "-i", scene / "video.mp4", *TO_4K.split(), scene / "4k.new.mp4")
        (scene / "4k.new.mp4").rename(scene / "4k.mp4")
    return "4k.mp4"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the reefmap executable, in its build folder")
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; by default all but 4k whose input is given")
    parser.add_argument("--seed", type=int, default=14, help="of calm")
    parser.add_argument(
        "--transect", default="short-transect:11", help="scene:seed for masks, serial, app and commands"
    )
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--b2", help="coralscapes, or the folder of a SegFormer-B2 with any weights")
    parser.add_argument("--data", type=Path, help="the public data, for stills")
    parser.add_argument("--plot", type=Path, help="a folder of photos, as from plot.py")
    parser.add_argument(
        "--survey", type=Path, help="for app and commands, which get a copy, in place of the transect's"
    )
    args = parser.parse_args()
    needs = dict(b2=args.b2, stills=args.data, plot=args.plot)
    rows = args.rows or [row for row in ROWS[:-1] if needs.get(row, True)]
    if wrong := [row for row in rows if row not in ROWS or not needs.get(row, True)]:
        parser.error(f"{wrong[0]} is no row, or its input is not given")
    name, seed = args.transect.split(":")
    small, large = filmed("calm", args.seed, 960, 15, False), filmed("calm", args.seed, 1920, 30, False, length=6)
    transect = filmed(name, int(seed), 960, 15, False)

    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args.program.resolve(), Path(work) / "survey", args.runs)
        if "path" in rows:
            bench.over_decoding("--until path", "2", small, "video.mp4", "--until=path")
        if "masks" in rows or ({"app", "commands"} & set(rows) and not args.survey):
            bench.whole("540p with masks", "8", transect, "--masks", transect / "masks")
        finished = bench.survey.with_name(name)
        if args.survey:
            shutil.copytree(args.survey, finished, ignore=shutil.ignore_patterns("reefmap-work"))
        elif "masks" in rows or {"app", "commands"} & set(rows):
            bench.survey.rename(finished)
        if "commands" in rows:
            bench.commands(finished)
        if "app" in rows:
            bench.app(finished)
        for seconds in (3, 12) if "tools" in rows else ():
            bench.tools(small, seconds)
        if "builtin" in rows:
            bench.whole("1080p with the built-in model", "3", large, "--model=builtin")
        if "b2" in rows:
            bench.whole("1080p with Coralscapes B2", "1", large, "--model", args.b2, "--classes=coralscapes")
        for stills, colmap in COLMAP_CORE_SECONDS.items() if "stills" in rows else ():
            cost = bench.map(args.data / "real" / stills / "images", "--model=builtin")
            show(f"{stills}, times as fast as COLMAP's recorded core-s", colmap / cost.cores, "15")
        if "plot" in rows:
            cost = bench.map(args.plot, "--model=builtin")
            show(f"{len(list(args.plot.iterdir()))} photos, minutes", cost.wall / 60, "10 for 3,000")
            show("their memory, GB", cost.megabytes / 1024, "2")
        if "serial" in rows:
            bench.serial(transect)
        if "4k" in rows:
            bench.over_decoding("4K HEVC with masks", "1.5", large, in_4k(large), "--masks", large / "masks")


if __name__ == "__main__":
    main()
