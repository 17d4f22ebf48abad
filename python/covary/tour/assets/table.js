// The rows of a tour, and which of them are selected.

function unpack(text, ArrayType) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

// One field of CSV. A leading quote mark keeps a spreadsheet from reading a name as a formula.
function textField(text) {
  const isFormula = /^[=+\-@\t\r]/.test(text) && Number.isNaN(Number(text));
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

class Table {
  constructor(data) {
    this.names = data.names;
    this.groups = data.groups;
    this.colors = data.colors;
    this.cells = unpack(data.cells, data.fitsFloat32 ? Float32Array : Float64Array);
    this.numbers = unpack(data.numbers, Float64Array);
    this.codes = unpack(data.codes, Int32Array);
    this.center = unpack(data.center, Float64Array);
    this.rowCount = this.numbers.length;
    this.columnCount = this.names.length;
    this.isSelected = new Uint8Array(this.rowCount);
    this.selectedCount = 0;
  }

  cell(row, column) {
    return this.cells[row * this.columnCount + column];
  }

  groupColor(code) {
    return this.colors[code % this.colors.length];
  }

  select(isWanted) {
    this.selectedCount = 0;
    for (let row = 0; row < this.rowCount; row++) {
      this.selectedCount += this.isSelected[row] = isWanted(row) ? 1 : 0;
    }
  }

  describe(row) {
    const mostColumns = 20;
    const label = this.groups.length ? `: ${this.groups[this.codes[row]]}` : "";
    const lines = this.names
      .slice(0, mostColumns)
      .map((name, column) => `${name} = ${Number(this.cell(row, column).toPrecision(6))}`);
    if (this.columnCount > mostColumns) lines.push("…");
    return [`Row ${this.numbers[row]}${label}`, ...lines].join("\n");
  }

  selectedAsCsv() {
    const label = this.groups.length ? ["label"] : [];
    const lines = [["row", ...label, ...this.names.map(textField)].join()];
    for (let row = 0; row < this.rowCount; row++) {
      if (!this.isSelected[row]) continue;
      const group = label.map(() => textField(this.groups[this.codes[row]]));
      const cells = this.cells.subarray(row * this.columnCount, (row + 1) * this.columnCount);
      lines.push([this.numbers[row], ...group, ...cells].join());
    }
    return lines.join("\n");
  }
}
