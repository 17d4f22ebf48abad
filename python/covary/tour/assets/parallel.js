// Parallel coordinates. Of many rows, it draws an even sample of the selected and of the rest.

class Parallel {
  constructor(canvas, table) {
    this.canvas = canvas;
    this.table = table;
    this.context = canvas.getContext("2d");
    this.lows = table.names.map(() => Infinity);
    this.highs = table.names.map(() => -Infinity);
    table.cells.forEach((value, cell) => {
      const column = cell % table.columnCount;
      this.lows[column] = Math.min(this.lows[column], value);
      this.highs[column] = Math.max(this.highs[column], value);
    });
    this.resize();
  }

  resize() {
    this.ratio = fitCanvas(this.canvas);
    this.width = this.canvas.width / this.ratio;
    this.bottom = this.canvas.height / this.ratio - 100;
  }

  xOf(column) {
    return (this.width * (column + 0.5)) / this.table.columnCount;
  }

  yOf(row, column) {
    const span = this.highs[column] - this.lows[column];
    const share = span > 0 ? (this.table.cell(row, column) - this.lows[column]) / span : 0.5;
    return this.bottom - share * (this.bottom - 10);
  }

  draw() {
    const { context, table } = this;
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    const hasSelection = table.selectedCount > 0;
    if (hasSelection) this.drawRows(0, () => "#bbb");
    this.drawRows(Number(hasSelection), (row) => table.groupColor(table.codes[row]));
    context.globalAlpha = 1;
    context.fillStyle = "#222";
    context.font = "11px system-ui, sans-serif";
    context.textAlign = "right";
    context.textBaseline = "middle";
    const namedEvery = Math.ceil((11 * table.columnCount) / this.width);
    for (let column = 0; column < table.columnCount; column += namedEvery) {
      context.fillRect(this.xOf(column), 10, 0.6, this.bottom - 10);
      context.save();
      context.translate(this.xOf(column), this.bottom + 4);
      context.rotate(-Math.PI / 2);
      context.fillText(table.names[column], 0, 0, 94);
      context.restore();
    }
  }

  drawRows(selected, colorOf) {
    const mostSegments = 6000;
    const { context, table } = this;
    const count = selected ? table.selectedCount : table.rowCount - table.selectedCount;
    const every = Math.ceil((count * table.columnCount) / mostSegments);
    context.globalAlpha = Math.min(0.9, 6 / Math.sqrt(count / every + 1));
    for (let row = 0, seen = 0; row < table.rowCount; row++) {
      if (table.isSelected[row] !== selected || seen++ % every) continue;
      context.strokeStyle = colorOf(row);
      context.beginPath();
      for (let column = 0; column < table.columnCount; column++) {
        context.lineTo(this.xOf(column), this.yOf(row, column));
      }
      context.stroke();
    }
  }

  // Which rows cross the axis nearest to a box, within its height.
  inside({ left, right, top, bottom }) {
    const count = this.table.columnCount;
    const place = Math.floor((count * (left + right)) / 2 / this.width);
    const column = Math.max(0, Math.min(count - 1, place));
    return (row) => this.yOf(row, column) >= top && this.yOf(row, column) <= bottom;
  }
}
