"""The stand-in network of pointmaps.py, as an ONNX graph with the real one's input and outputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import pointmap_faults as faults
from arrays import Array

THUMBNAIL = 32, 18
LUMA = 0.2126, 0.7152, 0.0722
SEEN_THROUGH = 0.7  # attenuation lengths, at which a descriptor's confidence has fallen by e
TURN_COSINES = 0.3, 0.7  # between two cameras: no descriptor is trusted, and all are


@dataclass
class Footage:
    """The truth of each frame, on a grid half as fine as the network's picture."""

    STEPS_A_METRE: ClassVar[int] = 7000
    templates: Array
    rays: Array  # of the grid, in the camera's axes
    delays: Array  # seconds, of the grid, by the rolling shutter
    ranges: Array
    fish: Array  # from 1, or 0 on the reef
    fish_places: Array
    rotations: Array  # world_from_cam
    positions: Array
    spins: Array
    velocities: Array
    attenuation: float


class Graph:
    """`g("Add", a, b)` adds an operator and returns the name of its result. Inputs are such names, or constants."""

    def __init__(self) -> None:
        self.model = helper.make_model(
            helper.make_graph([], "stand-in", [], []), opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        )

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant{len(self.model.graph.initializer)}"
        self.model.graph.initializer.append(
            numpy_helper.from_array(array.astype("f") if array.dtype.kind == "f" else array, name)
        )
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"value{len(self.model.graph.node)}"
        self.model.graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def length(self, vectors: str) -> str:
        """Of 2 x 3 x n."""
        return self("Sqrt", self("MatMul", np.ones((1, 3)), self("Mul", vectors, vectors)))


def recognise(g: Graph, footage: Footage, width: int) -> str:
    cell = [width // THUMBNAIL[0]] * 2
    small = g("Reshape", g("AveragePool", "pictures", kernel_shape=cell, strides=cell), [2, 3, -1])
    scores = g("MatMul", g("MatMul", LUMA, small), footage.templates.T)
    return g("ArgMax", scores, axis=1, keepdims=0)


def draw(g: Graph, frames: str, salt: Any, rows: int) -> str:
    """A row that is fixed for a pair of frames, and unrelated to that of the next pair."""
    mixed = g("Mod", g("Add", g("ReduceSum", g("Mul", frames, [7919, 104729]), keepdims=0), salt), 1000003)
    return g("Mod", g("Mod", g("Mul", mixed, g("Add", mixed, 40503)), 1000003), rows)


def faulty_points(g: Graph, in_cam: str, rotations: str, centres: str, fault: dict[str, str]) -> str:
    """Both pictures' points in the first camera's axes, as 2 x 3 x n."""
    first_from_world = g("Transpose", g("Gather", rotations, 0))
    turn = g("MatMul", fault["turn"], g("MatMul", first_from_world, g("Gather", rotations, [1])))
    shifts = g("MatMul", g("MatMul", fault["baseline"], first_from_world), g("Sub", centres, g("Gather", centres, 0)))
    turns = g("Concat", np.eye(3)[None], turn, axis=0)
    points = g("Add", g("MatMul", turns, g("Mul", in_cam, fault["factors"])), shifts)
    warp = g("MatMul", fault["heights"], g("Sin", g("Add", g("MatMul", fault["waves"], points), fault["phases"])))
    squeeze = g("Mul", g("Log", g.length(points)), faults.RANGE_POWER - 1)
    return g("Mul", g("Mul", points, g("Exp", g("Add", warp, squeeze))), fault["stretch"])


def directions(g: Graph, footage: Footage, frames: str, in_cam: str, rotations: str, centres: str) -> str:
    """Of each spot from between the cameras, which both pictures agree on. A fish is matched to itself as it swims."""
    if footage.delays.any():
        spins = np.cross(np.eye(3), footage.spins[:, None])
        sweep = g("MatMul", g("Gather", spins, frames), in_cam)
        sweep = g("Add", sweep, g("Gather", footage.velocities[..., None], frames))
        in_cam = g("Add", in_cam, g("Mul", sweep, footage.delays))
    spots = g("Add", g("MatMul", rotations, in_cam), g("Sub", centres, g("ReduceMean", centres, axes=[0])))
    places = g("Gather", footage.fish_places, frames)
    swum = g("Transpose", g("Sub", g("Gather", places, 1), g("Gather", places, 0)))
    fish = g("Cast", g("Gather", footage.fish, g("Gather", frames, 0)), to=TensorProto.INT64)
    moves = g("GatherElements", swum, g("Expand", fish, [3, len(footage.rays)]), axis=1)
    spots = g("Add", spots, g("Mul", moves, np.array([1.0, 0])[:, None, None]))
    return g("Div", spots, g.length(spots))


def write_model(path: Path, footage: Footage, width: int, height: int) -> None:
    g, rng = Graph(), np.random.default_rng(0)

    def enlarged(values: str, channels: int) -> str:
        coarse, size = g("Reshape", values, [2, channels, height // 2, width // 2]), [2, channels, height, width]
        return g("Resize", coarse, "", "", size, mode="linear", coordinate_transformation_mode="align_corners")

    frames = recognise(g, footage, width)
    of_pair, of_picture = draw(g, frames, 0, faults.PAIRS), draw(g, frames, [1111, 555555], faults.FIELDS)
    fault = {name: g("Gather", table, of_pair) for name, table in faults.of_pairs(rng).items()}
    for name, table in faults.of_pictures(rng, width // 2, height // 2).items():
        fault[name] = g("Gather", table, of_picture)
    steps = g("Cast", g("Gather", footage.ranges[:, None], frames), to=TensorProto.FLOAT)
    ranges = g("Mul", steps, 1 / Footage.STEPS_A_METRE)
    in_cam = g("Mul", ranges, footage.rays.T)
    rotations, centres = g("Gather", footage.rotations, frames), g("Gather", footage.positions[..., None], frames)

    ways = enlarged(g("Add", directions(g, footage, frames, in_cam, rotations, centres), fault["shifts"]), 3)
    ways = g("Reshape", g("Transpose", ways, perm=[0, 2, 3, 1]), [-1, 3])
    descriptors = g("Sin", g("Gemm", ways, *faults.descriptor_waves(rng)))

    depth = g("Mul", ranges, footage.attenuation / SEEN_THROUGH)
    clear = g("Reshape", enlarged(g("Exp", g("Neg", g("Mul", depth, depth))), 1), [2, height, width])
    trace = g("ReduceSum", g("Mul", g("Gather", rotations, 0), g("Gather", rotations, 1)), keepdims=0)
    low, high = (1 + 2 * cosine for cosine in TURN_COSINES)
    facing = g("Clip", g("Div", g("Sub", trace, low), high - low), 0.0, 1.0)
    points = enlarged(faulty_points(g, in_cam, rotations, centres, fault), 3)
    outputs = dict(
        points=g("Transpose", points, perm=[0, 2, 3, 1]),
        confidence=g("Add", g("Mul", clear, 8.0), 1.0),
        descriptors=g("Reshape", descriptors, [2, height, width, -1]),
        descriptor_confidence=g("Mul", clear, g("Mul", facing, 10.0)),
    )
    g.model.graph.input.append(helper.make_tensor_value_info("pictures", TensorProto.FLOAT, [2, 3, height, width]))
    for name, value in outputs.items():
        g.model.graph.node.append(helper.make_node("Identity", [value], [name]))
        g.model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    onnx.save(g.model, path)
