// The cloud from straight above: the highest point in each cell of a grid.

const TOP_MOST_CELLS = 6e6;
const TOP_MOST_SIDE = 16000;

class TopView {
  constructor(cloud) {
    this.cloud = cloud;
    this.layOut();
    const { position, count } = cloud;
    this.point = new Int32Array(this.columns * this.rows).fill(-1);
    for (let i = 0; i < count; i++) {
      const cell = this.cellAt(position[3 * i], position[3 * i + 1]);
      if (this.point[cell] < 0 || position[3 * i + 2] > position[3 * this.point[cell] + 2]) this.point[cell] = i;
    }
    this.closePinholes();
    // The mosaic shows only the points that nothing overhangs. Those get an alpha of 255.
    for (let i = 0; i < count; i++) {
      const top = this.point[this.cellAt(position[3 * i], position[3 * i + 1])];
      cloud.colour[4 * i + 3] = position[3 * top + 2] - position[3 * i + 2] < 3 * this.cell ? 255 : 0;
    }
  }

  layOut() {
    const { position, count, cell } = this.cloud;
    const [low, high] = count ? [[Infinity, Infinity], [-Infinity, -Infinity]] : [[0, 0], [1, 1]];
    for (let i = 0; i < count; i++)
      for (let axis = 0; axis < 2; axis++) {
        low[axis] = Math.min(low[axis], position[3 * i + axis]);
        high[axis] = Math.max(high[axis], position[3 * i + axis]);
      }
    const [width, height] = [high[0] - low[0], high[1] - low[1]];
    this.cell = Math.max(cell, Math.sqrt((width * height) / TOP_MOST_CELLS), Math.max(width, height) / TOP_MOST_SIDE);
    const [left, top] = [(Math.floor(low[0] / this.cell) - 1) * this.cell, (Math.ceil(high[1] / this.cell) + 1) * this.cell];
    this.columns = Math.ceil((high[0] - left) / this.cell) + 2;
    this.rows = Math.ceil((top - low[1]) / this.cell) + 2;
    this.extent = { left, top, width: this.columns * this.cell, height: this.rows * this.cell };
  }

  /** Rounded positions leave single cells empty, or showing the ground under a table. Those take a neighbour's point. */
  closePinholes() {
    const { position } = this.cloud;
    const seen = this.point.slice();
    const height = (cell) => (seen[cell] < 0 ? -Infinity : position[3 * seen[cell] + 2]);
    for (let cell = this.columns; cell < seen.length - this.columns; cell++) {
      const floor = height(cell) + 4 * this.cell;
      if (Math.min(height(cell - 1), height(cell + 1)) > floor) this.point[cell] = seen[cell - 1];
      else if (Math.min(height(cell - this.columns), height(cell + this.columns)) > floor) this.point[cell] = seen[cell - this.columns];
    }
  }

  /** -1 outside the grid. */
  cellAt(x, y) {
    const column = Math.floor((x - this.extent.left) / this.cell);
    const row = Math.floor((this.extent.top - y) / this.cell);
    return column >= 0 && column < this.columns && row >= 0 && row < this.rows ? row * this.columns + column : -1;
  }

  /** The point of the cloud, or -1 where nothing was seen. */
  pointAt(x, y) {
    return this.point[this.cellAt(x, y)] ?? -1;
  }

  /** Colours each cell from table[4 * entry(point)], whose fourth byte is alpha, with as much `relief` as asked. */
  raster(table, entry, relief) {
    const { normal } = this.cloud;
    const cells = new ImageData(this.columns, this.rows);
    this.point.forEach((i, cell) => {
      if (i < 0) return;
      const lit = (-0.45 * normal[4 * i] + 0.45 * normal[4 * i + 1] + 0.77 * normal[4 * i + 2]) / 127; // from the top left
      const shade = 1 + relief * (lit - 0.77);
      const at = 4 * entry(i);
      for (let channel = 0; channel < 3; channel++) cells.data[4 * cell + channel] = table[at + channel] * shade;
      cells.data[4 * cell + 3] = Math.max(table[at + 3], 30);
    });
    return { ...this.extent, picture: canvasOf(cells) };
  }

  classRaster(palette) {
    return this.raster(palette, (i) => this.cloud.classId[i], 0.3);
  }

  heightRaster() {
    const { position, lowest, highest } = this.cloud;
    const level = (i) => Math.round(255 * clamp((position[3 * i + 2] - lowest) / (highest - lowest), 0, 1));
    return this.raster(heightPalette(), level, 0.45);
  }
}

function heightPalette() {
  return Uint8Array.from({ length: 256 * 4 }, (_, i) => rampColour(HEIGHT_RAMP, (i >> 2) / 255)[i & 3] ?? 255);
}
