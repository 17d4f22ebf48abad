// Playing the tour, and what the controls and the pointer do.

const element = (id) => document.getElementById(id);

class Viewer {
  constructor(data) {
    this.table = new Table(data);
    this.scatter = new Scatter(element("scatter"), this.table);
    this.parallel = new Parallel(element("parallel"), this.table);
    this.frames = unpack(data.frames, Float64Array);
    this.scaling = unpack(data.scaling, Float64Array);
    this.lastFrame = this.frames.length / (2 * this.table.columnCount) - 1;
    this.reach = data.reach;
    this.stops = data.stops;
    this.total = data.total;
    this.heldAxis = -1;
    this.brush = null; // The panel and the box, during a drag.
    this.restUntil = 0;
    this.lastTime = null;
    this.hasNewSelection = true;
    element("scrub").max = this.lastFrame;
    this.moveTo(0);
    this.setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.addLegend();
    this.addControls();
    for (const panel of [this.scatter, this.parallel]) this.addPointer(panel);
    requestAnimationFrame((time) => this.tick(time));
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying && this.lastFrame > 0;
    element("play").textContent = this.isPlaying ? "Pause" : "Play";
  }

  moveTo(position) {
    this.position = position;
    element("scrub").value = Math.round(position);
    const caption = `Frame ${Math.round(position)} of ${this.lastFrame}`;
    this.show(frameAt(this.frames, 2 * this.table.columnCount, position), caption);
  }

  show(frame, caption) {
    this.frame = frame;
    this.hasMoved = true;
    element("position").textContent = caption;
  }

  select(isWanted) {
    this.table.select(isWanted);
    this.hasNewSelection = true;
  }

  // Rests for a moment on each of the tour's views, and at its end.
  advance(time, seconds) {
    const framesPerSecond = 15 * 2 ** Number(element("speed").value);
    if (this.position === this.lastFrame) return this.moveTo(0);
    const stop = this.stops.find((frame) => frame > this.position) ?? this.lastFrame;
    this.moveTo(Math.min(stop, this.position + seconds * framesPerSecond));
    if (this.position === stop) this.restUntil = time + 1500;
  }

  tick(time) {
    const seconds = Math.min(0.2, (time - (this.lastTime ?? time)) / 1000);
    this.lastTime = time;
    if (this.isPlaying && time >= this.restUntil) this.advance(time, seconds);
    if (this.hasMoved) {
      const reach = this.reach / 2 ** Number(element("zoom").value);
      this.scatter.project(coefficientsOf(this.frame, this.scaling), reach);
    }
    if (this.hasMoved || this.hasNewSelection) this.scatter.draw(this.frame, this.heldAxis);
    if (this.hasNewSelection) {
      this.parallel.draw();
      this.drawBrush();
      this.reportSelection();
    }
    this.hasMoved = this.hasNewSelection = false;
    requestAnimationFrame((next) => this.tick(next));
  }

  drawBrush() {
    if (!this.brush) return;
    const { panel, left, right, top, bottom } = this.brush;
    panel.context.strokeStyle = "#000";
    panel.context.lineWidth = 1;
    panel.context.strokeRect(left, top, right - left, bottom - top);
  }

  reportSelection() {
    const { selectedCount, rowCount } = this.table;
    const sample = rowCount < this.total ? ` (a sample of ${this.total})` : "";
    element("status").textContent = `${selectedCount} of ${rowCount} rows selected${sample}`;
    element("copy-rows").disabled = element("clear").disabled = selectedCount === 0;
  }

  addLegend() {
    const mostGroups = 30;
    this.table.groups.slice(0, mostGroups).forEach((name, code) => {
      const button = element("legend").appendChild(document.createElement("button"));
      const swatch = button.appendChild(document.createElement("span"));
      swatch.className = "swatch";
      swatch.style.background = this.table.groupColor(code);
      button.append(name);
      button.onclick = ({ shiftKey }) => {
        const { codes, isSelected } = this.table;
        this.select((row) => codes[row] === code || (shiftKey && isSelected[row]));
      };
    });
  }

  addControls() {
    element("play").onclick = () => this.setPlaying(!this.isPlaying);
    element("scrub").oninput = ({ target }) => {
      this.setPlaying(false);
      this.moveTo(Number(target.value));
    };
    element("zoom").oninput = () => (this.hasMoved = true);
    element("clear").onclick = () => this.select(() => false);
    element("copy-rows").onclick = () => this.copy(this.table.selectedAsCsv());
    element("copy-projection").onclick = () => this.copy(this.projectionAsCsv());
    window.onresize = () => {
      this.scatter.resize();
      this.parallel.resize();
      this.hasMoved = this.hasNewSelection = true;
    };
  }

  projectionAsCsv() {
    const own = coefficientsOf(this.frame, this.scaling);
    const pair = (values, axis) => values.slice(2 * axis, 2 * axis + 2);
    const lines = this.table.names.map((name, axis) =>
      [textField(name), ...pair(this.frame, axis), ...pair(own, axis)].join(),
    );
    return ["column,x,y,x in the column's units,y in the column's units", ...lines].join("\n");
  }

  // The text is shown too, for where a notebook keeps the page from the clipboard.
  copy(text) {
    const box = element("copied");
    box.hidden = false;
    box.value = text;
    box.select();
    document.execCommand("copy");
  }

  addPointer(panel) {
    const { canvas } = panel;
    let drag = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      element("tip").hidden = true;
      if (panel === this.scatter) {
        this.heldAxis = panel.axisNear(this.frame, event.offsetX, event.offsetY);
      }
      this.setPlaying(false);
      drag = this.heldAxis >= 0 ? (move) => this.turn(move) : this.startBrush(panel, event);
    };
    canvas.onpointermove = (event) => (drag ? drag(event) : this.hover(panel, event));
    canvas.onpointerup = canvas.onpointercancel = () => {
      drag = this.brush = null;
      this.heldAxis = -1;
      this.hasNewSelection = true;
    };
    canvas.onpointerleave = () => (element("tip").hidden = true);
  }

  turn({ offsetX, offsetY }) {
    const { middle, radius } = this.scatter;
    const [x, y] = [(offsetX - middle[0]) / radius, (middle[1] - offsetY) / radius];
    this.show(withAxisAt(this.frame, this.heldAxis, x, y), "Turned by hand");
  }

  // Returns what a move of the pointer then does.
  startBrush(panel, start) {
    const kept = start.shiftKey ? this.table.isSelected.slice() : [];
    const [startX, startY] = [start.offsetX, start.offsetY];
    return ({ offsetX, offsetY }) => {
      const [left, right] = [Math.min(startX, offsetX), Math.max(startX, offsetX)];
      const [top, bottom] = [Math.min(startY, offsetY), Math.max(startY, offsetY)];
      this.brush = { panel, left, right, top, bottom };
      const isInside = panel.inside(this.brush);
      this.select((row) => kept[row] || isInside(row));
    };
  }

  hover(panel, { offsetX, offsetY, clientX, clientY }) {
    if (panel !== this.scatter) return;
    const axis = panel.axisNear(this.frame, offsetX, offsetY);
    const row = panel.rowNear(offsetX, offsetY);
    const tip = element("tip");
    panel.canvas.style.cursor = axis >= 0 ? "grab" : "";
    tip.hidden = axis < 0 && row < 0;
    if (tip.hidden) return;
    tip.textContent = axis >= 0 ? this.table.names[axis] : this.table.describe(row);
    tip.style.left = `${clientX + 14}px`;
    tip.style.top = `${Math.max(0, Math.min(clientY + 14, innerHeight - tip.offsetHeight))}px`;
  }
}

const viewer = new Viewer(JSON.parse(element("data").textContent));
