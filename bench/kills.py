#!/usr/bin/env python3
"""Kills `reefmap map` at seeded times in each stage, as it replaces an earlier survey, and resumes it.

After each kill the results must be wholly the earlier or the later ones, and at the end those of a run left alone.
"""

import argparse
import hashlib
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

WORK = "reefmap-work"


def results(survey: Path) -> dict[str, str]:
    summary = json.loads((survey / "summary.json").read_text())
    del summary["timings"]
    names = (path.relative_to(survey) for path in survey.rglob("*") if path.is_file())
    digests = {
        str(name): hashlib.sha1((survey / name).read_bytes()).hexdigest() for name in names if name.parts[0] != WORK
    }
    return digests | {"summary.json": json.dumps(summary)}


def wait_until(reached: Callable[[], bool], process: subprocess.Popen[bytes], nap: float = 0.005) -> None:
    while process.poll() is None and not reached():
        time.sleep(nap)


def record(survey: Path, stage: str) -> bytes:
    try:
        return (survey / WORK / stage / "stage.json").read_bytes()
    except FileNotFoundError:
        return b""


def kill_in(stage: str, earlier: bytes, delay: float, command: list[str], survey: Path) -> bool:
    """`earlier` is the record that the stage replaces. False if the run ended first."""
    work, process = survey / WORK, subprocess.Popen(command, stdout=subprocess.DEVNULL)
    if stage == "publishing":
        wait_until(lambda: not (survey / "summary.json").exists(), process, nap=0.0002)
    elif stage == "results":
        wait_until((work / "staging/reconstruction").exists, process)
    else:
        wait_until(lambda: (work / stage).exists() and record(survey, stage) != earlier, process)
    time.sleep(delay)
    process.kill()
    if process.wait() > 0:
        sys.exit(f"A resumed run failed before {stage}.")
    return process.returncode == -signal.SIGKILL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the reefmap executable")
    parser.add_argument("scene", type=Path, help="a folder written by simulate.py")
    parser.add_argument("--kills", type=int, default=20, help="at least so many, in whole rounds of the stages")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    dice, kills = random.Random(args.seed), 0

    def mapping(survey: Path, *options: str) -> list[str]:
        dive = f"{args.scene}/video.mp4", f"--masks={args.scene}/masks"
        return [args.program, "map", "-q", *dive, f"--output={survey}", "--altitude=1.3", *options]

    with tempfile.TemporaryDirectory() as scratch:
        earlier, later, survey = (Path(scratch) / name for name in ("earlier", "later", "survey"))
        subprocess.run(mapping(earlier, "--to=3", "--export=mesh"), check=True, stdout=subprocess.DEVNULL)
        subprocess.run(mapping(shutil.copytree(earlier, later)), check=True, stdout=subprocess.DEVNULL)
        timings = json.loads((later / "summary.json").read_text())["timings"]
        stages = timings["stage_seconds"]
        spans = stages | dict(results=max(timings["seconds"] - sum(stages.values()), 0) / 2, publishing=0.0003)
        while kills < args.kills:
            shutil.rmtree(survey, ignore_errors=True)
            shutil.copytree(earlier, survey)
            for stage, seconds in spans.items():
                delay = dice.uniform(0, seconds)
                if not kill_in(stage, record(earlier, stage), delay, mapping(survey), survey):
                    break
                kills += 1
                amid = "" if (survey / "summary.json").exists() else ", once the next command had finished publishing"
                subprocess.run([args.program, "methods", survey], check=True, stdout=subprocess.DEVNULL)
                found = next((whole.name for whole in (earlier, later) if results(whole) == results(survey)), None)
                print(f"{kills:3} {delay:.3f} s into {stage}: the {found or 'MIXED'} results{amid}", flush=True)
                if not found:
                    sys.exit(1)
            subprocess.run(mapping(survey), check=True, stdout=subprocess.DEVNULL)
            if differing := {name for name, _ in results(survey).items() ^ results(later).items()}:
                sys.exit(f"The resumed run differs in {', '.join(sorted(differing))}.")
            print("resumed to the same bytes")


if __name__ == "__main__":
    main()
