#!/usr/bin/env python3
"""A survey's count of colonies beside the true number in the area that it mapped."""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from score import Path3D, read_csv, read_ply

NEAR = 0.05  # metres, seen from above: a centre this near to a point of the cloud is in the mapped area


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("survey", type=Path)
    options = parser.parse_args()
    truth, cloud = dict(np.load(options.scene / "truth.npz")), read_ply(options.survey / "cloud.ply")
    path = Path3D(options.survey / "trajectory.tum", truth)
    points = path.to_truth(np.c_[cloud["x"], cloud["y"], cloud["z"]][::4].astype(float))
    mapped = cKDTree(points[:, :2]).query(truth["colony_centre"][:, :2])[0] <= NEAR
    counted = sum(row["counted"] == "TRUE" for row in read_csv(options.survey / "colonies.csv"))
    print(f"counted {counted}; in the mapped area {mapped.sum()}")


if __name__ == "__main__":
    main()
