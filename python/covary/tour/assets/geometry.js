// A frame is two orthonormal columns, stored as x and y for one axis after another.

function orthonormalize(frame) {
  for (const side of [0, 1]) {
    let along = 0;
    for (let i = 0; i < frame.length && side === 1; i += 2) along += frame[i] * frame[i + 1];
    let square = 0;
    for (let i = 0; i < frame.length; i += 2) {
      frame[i + side] -= along * frame[i];
      square += frame[i + side] ** 2;
    }
    for (let i = side; i < frame.length; i += 2) frame[i] /= Math.sqrt(square);
  }
  return frame;
}

// At a position that may lie between two of the `frames`.
function frameAt(frames, size, position) {
  const first = Math.floor(position) * size;
  const share = position % 1;
  const frame = frames.slice(first, first + size);
  for (let i = 0; i < size && share > 0; i++) {
    frame[i] += share * (frames[first + size + i] - frame[i]);
  }
  return orthonormalize(frame);
}

// Multiplies each axis by (I - t t')^power, for t = (x, y).
function stretch(frame, x, y, power) {
  const square = x * x + y * y;
  const gain = square > 0 ? (Math.max(1 - square, 1e-12) ** power - 1) / square : 0;
  for (let i = 0; i < frame.length; i += 2) {
    const along = gain * (frame[i] * x + frame[i + 1] * y);
    frame[i] += along * x;
    frame[i + 1] += along * y;
  }
}

// Moves one axis to (x, y), and the others as little as they can (Cook and Buja 1997).
function withAxisAt(frame, axis, x, y) {
  const shrink = Math.min(1, 0.999 / Math.hypot(x, y));
  // The nudge gives the other axes a direction to take, if this one lies wholly in the plane.
  const result = frame.map((value, i) => value + 1e-5 * Math.sin(i * i + 1));
  orthonormalize(result);
  const [fromX, fromY] = result.slice(2 * axis, 2 * axis + 2);
  stretch(result, fromX, fromY, -0.5);
  stretch(result, x * shrink, y * shrink, 0.5);
  result.set([x * shrink, y * shrink], 2 * axis);
  return orthonormalize(result);
}

// The coefficients of the columns in their own units.
function coefficientsOf(frame, scaling) {
  const count = frame.length / 2;
  const result = new Float64Array(frame.length);
  for (let i = 0; i < count; i++) {
    for (let j = 0; j < count; j++) {
      result[2 * i] += scaling[i * count + j] * frame[2 * j];
      result[2 * i + 1] += scaling[i * count + j] * frame[2 * j + 1];
    }
  }
  return result;
}
