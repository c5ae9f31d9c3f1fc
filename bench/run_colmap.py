#!/usr/bin/env python3
"""Runs COLMAP 4 (pycolmap, CPU, one camera) on a video or image folder and writes its path as trajectory.tum."""

import argparse
import json
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap


def gather_images(args: argparse.Namespace) -> tuple[Path, float]:
    """The folder of pictures, and the time from one to the next."""
    if args.source.is_dir():
        return args.source, 1.0
    images = args.out / "images"
    images.mkdir()
    probe = ["ffprobe", "-v", "error", "-select_streams", "v:0", "-show_entries", "stream=r_frame_rate", "-of", "json"]
    frames, seconds = json.loads(subprocess.check_output([*probe, args.source]))["streams"][0]["r_frame_rate"].split(
        "/"
    )
    step = args.every * int(seconds) / int(frames)
    subprocess.run(
        [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            args.source,
            "-vf",
            f"select=not(mod(n\\,{args.every})),scale={args.width}:-2",
            "-vsync",
            "0",
            "-q:v",
            "2",
            images / "%06d.jpg",
        ],
        check=True,
    )
    return images, step


def reconstruct(args: argparse.Namespace, images: Path) -> Any:
    sparse, database = args.out / "sparse", args.out / "database.db"
    pycolmap.extract_features(
        database,
        images,
        camera_mode="SINGLE",
        extraction_options=dict(sift=dict(max_num_features=2048)),
        reader_options=dict(camera_model=args.camera, default_focal_length_factor=args.focal),
    )
    if args.all_pairs:
        pycolmap.match_exhaustive(database)
    else:
        pycolmap.match_sequential(database, pairing_options=dict(overlap=5))
    if args.mapper == "global":
        pycolmap.calibrate_view_graph(database)
        models = pycolmap.global_mapping(database, images, sparse)
    else:
        models = pycolmap.incremental_mapping(
            database, images, sparse, dict(mapper=dict(init_max_forward_motion=1, init_min_tri_angle=6))
        )
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--every", type=int, default=5, help="use every n-th frame of a video")
    parser.add_argument("--width", type=int, default=960)
    parser.add_argument("--focal", type=float, default=0.66, help="first guess, in image widths")
    parser.add_argument("--camera", default="RADIAL", help="COLMAP's camera model; OPENCV frees the pixels' aspect")
    parser.add_argument("--mapper", choices=["incremental", "global"], default="incremental")
    parser.add_argument("--all-pairs", action="store_true", help="match every pair, not just neighbours")
    args = parser.parse_args()
    (args.out / "sparse").mkdir(parents=True)
    pycolmap.logging.minloglevel = 2
    start = time.time()
    images, step = gather_images(args)
    names = sorted(path.name for path in images.iterdir())
    models = reconstruct(args, images)
    wall = time.time() - start
    largest = max(models.values(), key=lambda model: model.num_reg_images())
    poses = {
        names.index(image.name): image.cam_from_world().inverse() for image in largest.images.values() if image.has_pose
    }
    rows = [[index * step, *poses[index].translation, *poses[index].rotation.quat] for index in sorted(poses)]
    np.savetxt(args.out / "trajectory.tum", rows, fmt="%.6f")
    print(f"{len(rows)} of {len(names)} images in the largest of {len(models)} models, {wall:.0f} s")
    print(*largest.cameras.values())


if __name__ == "__main__":
    main()
