"""What a GoPro behind a flat port makes of the reef: light, water, snow, blur, exposure and grain."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

from arrays import Array, Random
from dive import Dive, Scene
from reef import Reef, noise

FAR = 9.0  # metres: the water hides all beyond
WATER_INDEX = 1.334
CAUSTIC_CELLS, CAUSTIC_TILE = 256, 5.0  # across a tile of that many metres
EXPOSURE = 120  # over one second
REEF_ARRAYS = ("xyz", "uv", "colour", "triangles", "material", "spheres", "spans", "textures")
BUFFERS = ("caustic", "projected", "inverse_z", "weights", "range", "rgb", "hit")


class Frame(ctypes.Structure):
    """The `frame` of render.c."""

    _fields_ = (
        *((name, ctypes.c_int32) for name in ("width", "height", "fisheye", "n_groups")),
        *((name, ctypes.c_float) for name in ("focal_air", "cx", "cy", "far", "readout", "caustic_tile", "gain")),
        ("rotation", ctypes.c_float * 9),
        *((name, ctypes.c_float * 3) for name in ("position", "omega", "velocity", "attenuation", "veil")),
        *((name, ctypes.c_void_p) for name in REEF_ARRAYS + BUFFERS),
    )


def load_renderer() -> ctypes.CDLL:
    flags = "-O3 -march=native -ffinite-math-only -fno-math-errno -fno-trapping-math -fno-signed-zeros -shared -fPIC"
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/render.so"
        subprocess.run(["cc", *flags.split(), Path(__file__).with_name("render.c"), "-o", library, "-lm"], check=True)
        return ctypes.CDLL(library)


def pointer(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class Caustics:
    """The network of bright lines that surface waves focus on the reef."""

    def __init__(self, rng: Random, strength: float) -> None:
        cycles = np.fft.fftfreq(CAUSTIC_CELLS)
        k = np.hypot(cycles[:, None], cycles[None]) * CAUSTIC_CELLS / CAUSTIC_TILE
        waves = noise(rng, k.shape, lambda q: np.exp(-(((q * CAUSTIC_CELLS / CAUSTIC_TILE - 2.2) / 1.1) ** 2)))
        self.strength, self.spectrum, self.direction = strength, np.fft.fft2(waves), np.sign(cycles)[:, None]
        self.frequency = np.sqrt(9.81 * 2 * np.pi * k)

    def light(self, t: float) -> Array:
        wave = np.fft.ifft2(self.spectrum * np.exp(1j * self.frequency * t * self.direction)).real
        return np.asarray(1 + self.strength * (2.6 * np.exp(-((wave / 0.25) ** 2)) - 0.45))


class Camera:
    """Films one frame at a time. Afterwards `hit` and `range` say what each pixel saw."""

    def __init__(self, rng: Random, scene: Scene, reef: Reef, dive: Dive, width: int) -> None:
        height = width * 9 // 16 // 2 * 2
        self.rng, self.dive, self.width, self.height = rng, dive, width, height
        self.spin, self.velocity = dive.spin(), dive.velocity()
        self.flakes = rng.uniform(0, 3, (scene.snow * 12, 3))
        self.caustics = Caustics(rng, scene.caustics)
        self.focal_air = width * rng.uniform(0.96, 1.04) * (0.485 if scene.fisheye else 0.5)
        self.cx = (width - 1) / 2 + rng.normal(0, 0.002 * width)
        self.cy = (height - 1) / 2 + rng.normal(0, 0.002 * width)
        self.grain = np.repeat(rng.normal(0, 2.0, 2 * width * height), 3).astype("f")

        self.caustic, self.projected = np.ones((CAUSTIC_CELLS, CAUSTIC_CELLS), "f"), np.zeros_like(reef.xyz)
        self.inverse_z, self.range = np.zeros((height, width), "f"), np.zeros((height, width), "f")
        self.weights, self.rgb = np.zeros((height, width, 2), "f"), np.zeros((height, width, 3), "f")
        self.hit = np.zeros((height, width), np.int32)
        optics = self.focal_air, self.cx, self.cy, FAR, scene.readout, CAUSTIC_TILE
        self.frame = Frame(width, height, scene.fisheye, len(reef.spans), *optics, gain=1.5)
        self.frame.attenuation[:], self.frame.veil[:] = scene.water.attenuation, scene.water.veil
        for name in REEF_ARRAYS + BUFFERS:
            setattr(self.frame, name, pointer(getattr(self if name in BUFFERS else reef, name)))
        self.renderer = load_renderer()

    def film(self, i: int, covered: bool) -> Array:
        """Frame `i` of the dive as RGB bytes. A `covered` lens sees only a dull glow."""
        frame, dive = self.frame, self.dive
        self.caustic[:] = self.caustics.light(i / dive.fps)
        frame.rotation[:], frame.position[:] = dive.rotations[i].as_matrix().ravel(), dive.positions[i]
        frame.omega[:], frame.velocity[:] = self.spin[i], self.velocity[i]
        self.renderer.render(ctypes.byref(frame))
        self.add_snow(i)
        for axis in (0, 1):
            if (smear := int(abs(self.spin[i, axis]) * WATER_INDEX * self.focal_air / EXPOSURE) | 1) > 1:
                self.rgb[:] = ndimage.uniform_filter1d(self.rgb, smear, axis)
        frame.gain *= (0.2 / self.rgb[::16, ::16].mean()) ** (1.5 / dive.fps)
        if covered:
            self.rgb[:], self.hit[:] = (0.012, 0.006, 0.004), -1
        image = np.zeros(self.rgb.shape, np.uint8)
        grain = self.grain[3 * self.rng.integers(self.width * self.height) :]
        self.renderer.develop(pointer(self.rgb), self.width, self.height, pointer(grain), pointer(image))
        return image

    def add_snow(self, frame: int) -> None:
        width, height, focal = self.width, self.height, WATER_INDEX * self.focal_air
        flakes = self.flakes + frame / self.dive.fps * np.array([0.02, 0.04, -0.01])
        p = self.dive.rotations[frame].inv().apply((flakes - self.dive.positions[frame] + 1.5) % 3 - 1.5)
        p = p[p[:, 2] > 0.15]
        for x, y, z in np.c_[width / 2 + focal * p[:, 0] / p[:, 2], height / 2 + focal * p[:, 1] / p[:, 2], p[:, 2]]:
            radius = max(0.8, 0.0016 * focal / z)
            r, i, j = int(2 * radius) + 1, int(y), int(x)
            if r <= i < height - r - 1 and r <= j < width - r - 1:
                dy, dx = np.ogrid[i - r - y : i + r + 0.5 - y, j - r - x : j + r + 0.5 - x]
                glint = 0.3 * self.frame.gain * np.exp(-(dx * dx + dy * dy) / radius**2)
                self.rgb[i - r : i + r + 1, j - r : j + r + 1] += glint[..., None]
