"""The readers and average precision. Needs only numpy and Pillow."""

import json
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

from training.detector.labels import Box, read_set
from training.detector.precision import Curve, find_hits

COCO = {
    "images": [{"id": 5, "file_name": "frames/000012.png"}, {"id": 6, "file_name": "bare.png"}],
    "categories": [{"id": 9, "name": "brain"}],
    "annotations": [{"image_id": 5, "category_id": 9, "bbox": [20, 10, 40, 20]}],
}
CORNERS = "<xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>30</ymax>"
FILES = {
    "coco.json": json.dumps(COCO),
    "voc/000012.xml": f"<annotation><object><name>brain</name><bndbox>{CORNERS}</bndbox></object></annotation>",
    "voc/bare.xml": "<annotation/>",
    "yolo/classes.txt": "sponge\nbrain\n",
    "yolo/000012.txt": "1 0.25 0.25 0.25 0.25\n\n",
    "yolo/bare.txt": "",
    "plain.csv": "frame,class,x,y,width,height,score\n12,brain,20,10,40,20,1\n13,brain,0,0,9,9,1\nbare,,,,,,\n",
    "saved.csv": "\ufeffD3\r\n\r\nImage;Class;X;Y;Width;Height\r\n000012.png; brain;20,0;10;40;20\r\n;;\r\nbare;\r\n",
}


class Readers(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("000012", "bare", "unlisted"):
            Image.new("RGB", (160, 80)).save(self.folder / f"{name}.png")
        for name, text in FILES.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def test_every_format_gives_the_same_boxes(self) -> None:
        for source in ("coco.json", "voc", "yolo", "plain.csv", "saved.csv"):
            found = {sample.picture.stem: sample.boxes for sample in read_set(self.folder, self.folder / source)}
            self.assertEqual(found, {"000012": [Box("brain", 20, 10, 60, 30)], "bare": []}, source)

    def test_faults_are_named(self) -> None:
        for name, text, words in [
            ("yolo/bare.txt", "2 0.5 0.5 0.1 0.1", "bare.txt: the class is 2"),
            ("yolo/bare.txt", "0 50 50 10 10", "shares of the picture"),
            ("voc/bare.xml", "<annotation>", "bare.xml"),
            ("coco.json", "{}", "lacks 'categories'"),
            ("plain.csv", "frame,class,x,y\n12,brain,1,1", "lacks 'width'"),
            ("plain.csv", "frame,class,x,y,width,height\n12,brain,1,1,-5,5", "inside out"),
            ("plain.csv", "frame,class,x,y,width,height\n13,brain,1,1,5,5", "none of the 3 pictures"),
        ]:
            (self.folder / name).write_text(text)
            with self.assertRaisesRegex(SystemExit, words):
                read_set(self.folder, self.folder / Path(name).parts[0])


class Precision(unittest.TestCase):
    def test_a_second_box_on_a_colony_is_wrong(self) -> None:
        true = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]], float)
        hits = find_hits(np.array([[0, 0, 10, 9], [0, 0, 10, 10], [23, 0, 33, 10], [44, 0, 54, 10]], float), true, 0.5)
        self.assertEqual(hits.tolist(), [True, False, True, False])
        curve = Curve.of(np.array([0.9, 0.8, 0.7, 0.6]), hits, len(true))
        self.assertAlmostEqual(curve.average_precision(), 25 + 25 * 2 / 3)
        self.assertEqual((curve.at(0.8), curve.best_score()), ((25, 50), 0.7))


if __name__ == "__main__":
    unittest.main()
