"""What a two-view network gets wrong, as tables from which each pair of frames draws a row."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from arrays import Array, Random

PAIRS, FIELDS = 997, 62  # rows of the tables
PIXEL = 1 / 340  # radians, of a picture 512 wide

# Standard deviations. Those of lengths are shares.
SCALE, FOCAL, BASELINE, TURN_DEGREES = 0.2, 0.02, 0.05, 0.3
WARP, WARP_METRES = 0.03, 4  # of ranges, the same for both pictures of a pair
OWN_WARP, NOISE = 0.01, 0.005  # of ranges, in each picture
MATCH_PIXELS, MATCH_WARP_PIXELS = 0.5, 0.2  # along each axis, in each picture
OUTLIERS, OUTLIER_RANGE, OUTLIER_PIXELS = 0.03, 0.4, 10  # the share of each picture, and how wrong; all fully confident
RANGE_POWER = 0.97  # far things are always taken to be a little nearer, which no averaging removes
DESCRIPTOR_LENGTH = 24


def of_pairs(rng: Random) -> dict[str, Array]:
    stretch = np.exp(rng.normal(0, SCALE, (PAIRS, 1)) + rng.normal(0, FOCAL, (PAIRS, 1)) * [1, 1, 0])
    return dict(
        stretch=stretch[..., None],
        turn=Rotation.from_rotvec(rng.normal(0, TURN_DEGREES / 3**0.5, (PAIRS, 3)), degrees=True).as_matrix(),
        baseline=np.eye(3) + rng.normal(0, BASELINE / 3**0.5, (PAIRS, 3, 3)),
        waves=rng.normal(0, 2 * np.pi / WARP_METRES / 3**0.5, (PAIRS, 2, 3)),
        phases=rng.uniform(0, 2 * np.pi, (PAIRS, 2, 1)),
        heights=np.full((PAIRS, 1, 2), WARP),
    )


def of_pictures(rng: Random, columns: int, rows: int) -> dict[str, Array]:
    """Factors for ranges, and shifts for the directions that descriptors stand for. Each comes with its opposite."""

    def field(channels: int, pixels: float) -> Array:
        """Unit noise that changes over about that many pixels of a picture 512 wide."""
        noise = rng.standard_normal((FIELDS // 2, channels, rows, columns), np.float32)
        spectrum = ndimage.fourier_gaussian(np.fft.rfft2(noise), (0, 0, *[pixels * columns / 512] * 2), columns)
        smooth = np.fft.irfft2(spectrum, (rows, columns)).reshape(FIELDS // 2, channels, -1)
        return np.asarray(smooth / smooth.std())

    def blunders(channels: int) -> Array:
        where = field(1, 4)
        return np.asarray((where > np.quantile(where, 1 - OUTLIERS)) * field(channels, 12))

    ranges = OWN_WARP * field(1, 60) + NOISE * field(1, 1) + OUTLIER_RANGE * blunders(1)
    shifts = PIXEL * (MATCH_PIXELS * field(3, 4) + MATCH_WARP_PIXELS * field(3, 60) + OUTLIER_PIXELS * blunders(3))
    return dict(factors=np.exp(np.concatenate([ranges, -ranges])), shifts=np.concatenate([shifts, -shifts]))


def descriptor_waves(rng: Random) -> tuple[Array, Array]:
    """A descriptor is the sine and cosine of each of these waves over directions, so like directions give like ones."""
    count = DESCRIPTOR_LENGTH // 2
    ways = Rotation.random(count // 3, rng).as_matrix().reshape(count, 3)
    waves = ways * 2 * np.pi / (PIXEL * np.geomspace(24, 200, count // 3).repeat(3)[:, None])
    return np.tile(waves, (2, 1)).T, np.repeat([0, np.pi / 2], count)
