// Where a square grid of scores crosses zero, by marching squares.

/** Segments [[column, row], [column, row]], in fractions of the grid's side. */
export function zeroContour(scores) {
  const side = Math.sqrt(scores.length);
  const corners = [
    [0, 0],
    [1, 0],
    [1, 1],
    [0, 1],
  ];
  const offsets = corners.map(([right, down]) => right + down * side);
  const segments = [];
  for (let row = 0; row < side - 1; row++) {
    for (let column = 0; column < side - 1; column++) {
      const first = row * side + column;
      const crossings = [];
      for (let corner = 0; corner < 4; corner++) {
        const next = (corner + 1) % 4;
        const from = scores[first + offsets[corner]];
        const to = scores[first + offsets[next]];
        if (from >= 0 === to >= 0) continue;
        const along = (axis) =>
          corners[corner][axis] + (from / (from - to)) * (corners[next][axis] - corners[corner][axis]);
        crossings.push([(column + along(0)) / (side - 1), (row + along(1)) / (side - 1)]);
      }
      while (crossings.length) segments.push(crossings.splice(0, 2));
    }
  }
  return segments;
}
