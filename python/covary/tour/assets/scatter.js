// The projection. Points are written straight into the pixels, since 100,000 shapes would be slow.

// Matches the canvas' pixels to its size on the page, and returns how many make one of the page's.
function fitCanvas(canvas) {
  const ratio = Math.min(window.devicePixelRatio, 2);
  canvas.width = Math.max(1, Math.round(canvas.clientWidth * ratio));
  canvas.height = Math.max(1, Math.round(canvas.clientHeight * ratio));
  return ratio;
}

function pixelOf(color) {
  const [red, green, blue] = [1, 3, 5].map((i) => parseInt(color.slice(i, i + 2), 16));
  return (255 << 24) | (blue << 16) | (green << 8) | red;
}

class Scatter {
  constructor(canvas, table) {
    this.canvas = canvas;
    this.table = table;
    this.context = canvas.getContext("2d");
    this.xs = new Float32Array(table.rowCount);
    this.ys = new Float32Array(table.rowCount);
    this.palette = Int32Array.from(table.colors, pixelOf);
    this.resize();
  }

  resize() {
    this.ratio = fitCanvas(this.canvas);
    this.image = this.context.createImageData(this.canvas.width, this.canvas.height);
    this.middle = [this.canvas.width / this.ratio / 2, this.canvas.height / this.ratio / 2];
    this.radius = 0.9 * Math.min(...this.middle);
  }

  // Places the rows, so that `reach` from the centre is the nearest edge.
  project(coefficients, reach) {
    const { cells, center, rowCount, columnCount } = this.table;
    const scale = Math.min(...this.middle) / reach;
    for (let row = 0, cell = 0; row < rowCount; row++) {
      let x = 0;
      let y = 0;
      for (let column = 0; column < columnCount; column++) {
        const value = cells[cell++] - center[column];
        x += value * coefficients[2 * column];
        y += value * coefficients[2 * column + 1];
      }
      this.xs[row] = this.middle[0] + scale * x;
      this.ys[row] = this.middle[1] - scale * y;
    }
  }

  tipOf(frame, axis) {
    const [x, y] = this.middle;
    return [x + this.radius * frame[2 * axis], y - this.radius * frame[2 * axis + 1]];
  }

  axisNear(frame, x, y) {
    const gaps = this.table.names.map((_, axis) => {
      const [tipX, tipY] = this.tipOf(frame, axis);
      return Math.hypot(tipX - x, tipY - y);
    });
    const least = Math.min(...gaps);
    return least < 8 ? gaps.indexOf(least) : -1;
  }

  rowNear(x, y) {
    let nearest = -1;
    for (let row = 0, least = 8 ** 2; row < this.table.rowCount; row++) {
      const square = (this.xs[row] - x) ** 2 + (this.ys[row] - y) ** 2;
      if (square < least) [nearest, least] = [row, square];
    }
    return nearest;
  }

  draw(frame, heldAxis) {
    const pixels = new Int32Array(this.image.data.buffer).fill(pixelOf("#ffffff"));
    if (this.table.selectedCount > 0) this.paint(pixels, 0, Int32Array.of(pixelOf("#d8d8d8")));
    this.paint(pixels, this.table.selectedCount > 0 ? 1 : 0, this.palette);
    this.context.putImageData(this.image, 0, 0);
    this.context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    this.drawAxes(frame, heldAxis);
  }

  paint(pixels, selected, palette) {
    const { rowCount, isSelected, codes } = this.table;
    const { width, height } = this.canvas;
    const size = Math.max(1, Math.round(this.ratio * Math.min(5, 17 * rowCount ** -0.22)));
    for (let row = 0; row < rowCount; row++) {
      if (isSelected[row] !== selected) continue;
      const left = Math.round(this.xs[row] * this.ratio - size / 2);
      const top = Math.round(this.ys[row] * this.ratio - size / 2);
      if (!(left >= 0 && top >= 0 && left + size <= width && top + size <= height)) continue;
      const color = palette[codes[row] % palette.length];
      for (let y = top; y < top + size; y++) {
        for (let x = left; x < left + size; x++) pixels[y * width + x] = color;
      }
    }
  }

  // Every axis has a handle, and the longest have names.
  drawAxes(frame, heldAxis) {
    const mostNames = 10;
    const { context } = this;
    const length = (axis) => Math.hypot(frame[2 * axis], frame[2 * axis + 1]);
    const order = [...this.table.names.keys()].sort((a, b) => length(b) - length(a));
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    order.forEach((axis, rank) => {
      const [x, y] = this.tipOf(frame, axis);
      const isNamed = rank < mostNames || axis === heldAxis;
      context.strokeStyle = context.fillStyle = isNamed ? "#222" : "#0004";
      context.lineWidth = axis === heldAxis ? 2 : 0.7;
      context.beginPath();
      context.moveTo(...this.middle);
      context.lineTo(x, y);
      context.stroke();
      context.beginPath();
      context.arc(x, y, 3, 0, 2 * Math.PI);
      context.fill();
      if (!isNamed) return;
      const name = this.table.names[axis];
      const { width } = context.measureText(name);
      const wanted = frame[2 * axis] < 0 ? x - 6 - width : x + 6;
      const left = Math.max(2, Math.min(wanted, context.canvas.clientWidth - width - 2));
      context.textAlign = "left";
      context.strokeStyle = "#fffc";
      context.lineWidth = 3;
      context.strokeText(name, left, y);
      context.fillText(name, left, y);
    });
  }

  // Which rows a box on the page holds.
  inside({ left, right, top, bottom }) {
    const { xs, ys } = this;
    return (row) => xs[row] >= left && xs[row] <= right && ys[row] >= top && ys[row] <= bottom;
  }
}
