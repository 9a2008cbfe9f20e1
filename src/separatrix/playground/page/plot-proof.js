// The proof, drawn: the widest-margin line with its empty margin, or the witness whose hulls meet.

import { fill, label, mark, ring, stroke } from "./canvas.js";
import { classColour, colours, font } from "./palette.js";

export function drawProof(context, frame, proof, radius) {
  if (proof.margin !== undefined) drawMargin(context, frame, proof, radius);
  if (proof.line) stroke(context, [frame.across(proof.line)], colours.proof, 2, [7, 6]);
  if (proof.witness) drawWitness(context, frame, proof, radius);
}

function drawMargin(context, frame, { line: [intercept, ...weights], margin, support }, radius) {
  const [one, other] = [-margin, margin].map((shift) => frame.across([intercept + shift, ...weights]));
  fill(context, [...one, ...other.toReversed()], `${colours.proof}1c`);
  stroke(context, [one, other], `${colours.proof}80`);
  for (const place of support) ring(context, frame.pixel(place), radius + 6, colours.proof, 1.5);
}

function drawWitness(context, frame, { witness, meeting }, radius) {
  for (const side of [0, 1]) {
    const hull = witness.filter((point) => point[2] === side).map((point) => frame.pixel(point));
    fill(context, hull, `${classColour(side)}30`);
    stroke(context, [[...hull, hull[0]]], "white", 5);
    stroke(context, [[...hull, hull[0]]], classColour(side), 2.5);
  }
  const [x, y] = frame.pixel(meeting);
  const diamond = [
    [x, y - 7],
    [x + 7, y],
    [x, y + 7],
    [x - 7, y],
    [x, y - 7],
  ];
  fill(context, diamond, colours.witness);
  stroke(context, [diamond], "white", 1.5);
  context.font = font("bold 12px");
  for (const point of witness) {
    const [across, down] = frame.pixel(point);
    const [, , side, number] = point;
    mark(context, [across, down], side, radius);
    ring(context, [across, down], radius + 6, colours.witness);
    // Each class has its own corner, so that the numbers of two equal points do not collide.
    label(
      context,
      number,
      [across + radius + 8, down + (side ? -1 : 1) * (radius + 7)],
      colours.witness,
      "left",
    );
  }
}
