#!/usr/bin/env python3
"""Compares the rotations in a GoPro's telemetry with those of a trajectory found without it. Exits 1 past 1 degree.

Make the trajectory with `reefmap map VIDEO -o DIR --until path --no-telemetry`. The telemetry is read here, apart from
reefmap's own reader, whose agreement is `telemetry.gyro_disagreement_deg` in a survey's summary.
"""

import argparse
import json
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from arrays import Array


def entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        key, kind, size, repeat = struct.unpack_from(">4sBBH", data, at)
        content = data[at + 8 : at + 8 + size * repeat]
        yield from entries(content) if kind == 0 else [(key, content)]
        at += 8 + (size * repeat + 3) // 4 * 4


def read_telemetry(video: Path) -> tuple[Array, Rotation, Array]:
    """For each frame: its time, image_from_start, and gravity in the picture's axes."""
    streams = json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", video]))[
        "streams"
    ]
    picture = next(s for s in streams if s["codec_type"] == "video")
    track = next((s for s in streams if s["codec_tag_string"] == "gpmd"), None)
    if track is None:
        raise SystemExit(f"{video} has no telemetry track")
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        str(video),
        "-map",
        f"0:{track['index']}",
        "-c",
        "copy",
        "-f",
        "data",
        "-",
    ]
    found = list(entries(subprocess.check_output(command)))

    def values(key: bytes, width: int) -> Array:
        return np.frombuffer(b"".join(content for k, content in found if k == key), ">i2").reshape(-1, width) / 32767

    if not values(b"CORI", 4).any():
        raise SystemExit(f"{video} records no orientation: that needs a HERO8 or later")
    cam_from_start, image_from_cam = (Rotation.from_quat(np.roll(values(key, 4), -1, 1)) for key in (b"CORI", b"IORI"))
    frames, seconds = map(int, picture["r_frame_rate"].split("/"))
    times = (
        np.arange(len(cam_from_start)) * seconds / frames + float(track["start_time"]) - float(picture["start_time"])
    )
    return times, image_from_cam * cam_from_start, image_from_cam.apply(values(b"GRAV", 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("trajectory", type=Path)
    parser.add_argument("--error", type=float, default=1, help="largest RMS angle, degrees")
    args = parser.parse_args()
    times, image_from_start, down = read_telemetry(args.video)
    rows = np.loadtxt(args.trajectory, ndmin=2)
    rows = rows[(rows[:, 0] >= times[0]) & (rows[:, 0] <= times[-1])]
    world_from_image = Rotation.from_quat(rows[:, 4:8])
    world_from_start = world_from_image * Slerp(times, image_from_start)(rows[:, 0])
    angle = np.degrees(np.sqrt(np.mean((world_from_start * world_from_start.mean().inv()).magnitude() ** 2)))
    gravity = world_from_image.apply(down[np.searchsorted(times, rows[:, 0])]).mean(0)
    tilt = np.degrees(np.arccos(-gravity[2] / np.linalg.norm(gravity)))
    print(f"{len(rows)} poses: rotations differ by {angle:.2f} deg RMS, and up is {tilt:.2f} deg from gravity")
    sys.exit(not angle <= args.error)


if __name__ == "__main__":
    main()
