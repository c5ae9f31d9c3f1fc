#!/usr/bin/env python3
"""Feeds a video to `reefmap map - --live` at the camera's rate, and times each line from outside."""

import argparse
import collections
import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

import numpy as np

LIMIT_S = 0.2


def relay(source: IO[bytes], sink: IO[bytes], started: list[float]) -> None:
    """Notes when the first bytes leave the camera."""
    while chunk := source.read(1 << 16):
        started.append(time.monotonic())
        sink.write(chunk)
    sink.close()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `reefmap map`.")
    parser.add_argument("program", help="the reefmap executable")
    parser.add_argument("video", type=Path)
    parser.add_argument("survey", type=Path, help="also gets live.tum, the poses as they came")
    parser.add_argument("--container", default="matroska", choices=["matroska", "mpegts", "flv", "nut"])
    args, extra = parser.parse_known_args()

    command = [args.program, "map", "-", "--live", "--quiet", "-o", args.survey, *extra]
    mapper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert mapper.stdin and mapper.stdout
    lines = open(mapper.stdout.fileno(), closefd=False)  # noqa: SIM115
    lines.readline()  # it is waiting
    at_once = {"matroska": ["-cluster_size_limit", "1"], "mpegts": ["-muxdelay", "0"]}.get(args.container, [])
    send = ["-an", "-dn", "-c", "copy", "-flush_packets", "1", *at_once, "-f", args.container, "-"]
    camera = subprocess.Popen(
        ["ffmpeg", "-v", "error", "-re", "-i", args.video, *send], stdout=subprocess.PIPE, bufsize=0
    )
    started: list[float] = []
    threading.Thread(target=relay, args=(camera.stdout, mapper.stdin, started)).start()
    heard = [(time.monotonic(), json.loads(line)) for line in lines]
    if mapper.wait() or camera.wait():
        return True

    poses = [(when, line) for when, line in heard if line["state"] == "tracking"]
    delays = np.array([when - started[0] - line["time"] for when, line in poses])
    rows = [[line["time"], *line["position"], *line["rotation"]] for _, line in poses]
    np.savetxt(args.survey / "live.tum", rows, "%.6f")
    summary = json.loads((args.survey / "summary.json").read_text())
    figures = dict(
        states=collections.Counter(line["state"] for _, line in heard if "frame" in line),
        parts=len({line["part"] for _, line in poses}),
        on_time_pct=round(100 * float(np.mean(delays <= LIMIT_S)), 1),
        delay_ms={f"p{p}": round(1000 * float(np.percentile(delays, p))) for p in (50, 95, 100)},
        own_delay_p95_ms=round(1000 * float(np.percentile([line["delay"] for _, line in poses], 95))),
        live_colonies=(heard[-1][1]["colonies"] or {}).get("total"),
        survey_colonies=summary.get("colonies", {}).get("listed"),
    )
    print(json.dumps(figures))
    return bool(np.mean(delays <= LIMIT_S) < 0.95)


if __name__ == "__main__":
    sys.exit(main())
