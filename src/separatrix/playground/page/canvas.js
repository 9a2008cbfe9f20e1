// Drawing on a canvas in CSS pixels: lines, arrows, labels, the two classes' marks, and shaded grids.

import { classColour, colours, font, shadeChannel } from "./palette.js";

/** The canvas's context, cleared, and sharp at the present size of the element `like`. */
export function blank(canvas, like = canvas) {
  const [width, height] = [like.clientWidth, like.clientHeight];
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { lineCap: "round", lineJoin: "round", font: font("12px") });
  return { context, width, height };
}

export function onResize(target, listener) {
  new ResizeObserver(listener).observe(target);
}

/** Each path is a list of [x, y]. */
function trace(context, paths) {
  context.beginPath();
  for (const path of paths) path.forEach(([x, y], at) => (at ? context.lineTo(x, y) : context.moveTo(x, y)));
}

export function stroke(context, paths, colour, width = 1, dashes = []) {
  trace(context, paths);
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dashes);
  context.stroke();
  context.setLineDash([]);
}

export function fill(context, path, colour) {
  trace(context, [path]);
  context.fillStyle = colour;
  context.fill();
}

export function ring(context, [x, y], radius, colour, width = 2) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.stroke();
}

export function arrow(context, from, to, colour, width) {
  if (Math.hypot(to[0] - from[0], to[1] - from[1]) < 2) return;
  const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
  const barb = (turn) => [to[0] - 11 * Math.cos(angle + turn), to[1] - 11 * Math.sin(angle + turn)];
  const paths = [
    [from, to],
    [barb(0.42), to, barb(-0.42)],
  ];
  stroke(context, paths, "white", width + 2.5);
  stroke(context, paths, colour, width);
}

/** With a white edge, so that it reads on any shade. */
export function label(context, text, [x, y], colour, textAlign = "center") {
  Object.assign(context, {
    textAlign,
    textBaseline: "middle",
    strokeStyle: "white",
    lineWidth: 3,
    fillStyle: colour,
  });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawMark(context, label, radius, isTest) {
  const reach = radius * 0.9;
  const cross = [
    [
      [-reach, -reach],
      [reach, reach],
    ],
    [
      [-reach, reach],
      [reach, -reach],
    ],
  ];
  const width = Math.max(radius * 0.42, 1);
  if (isTest) {
    const edge = radius + 2.5;
    Object.assign(context, { fillStyle: "#fff8", strokeStyle: colours.test, lineWidth: 0.8 });
    context.fillRect(-edge, -edge, 2 * edge, 2 * edge);
    context.strokeRect(-edge, -edge, 2 * edge, 2 * edge);
  }
  for (const [colour, thickness] of [
    ["white", width * 1.9],
    [classColour(label), width],
  ]) {
    if (label) ring(context, [0, 0], radius, colour, thickness);
    else stroke(context, cross, colour, thickness);
  }
}

const stamps = new Map();

/** A point as ○ or ×. Each kind is drawn once and then stamped on whole pixels, which is far quicker. */
export function mark(context, [x, y], label, radius, isTest = 0) {
  const key = `${label} ${radius} ${isTest} ${devicePixelRatio}`;
  const half = Math.ceil(radius * 1.5 + 3);
  if (!stamps.has(key)) {
    const side = Math.ceil(2 * half * devicePixelRatio);
    const stamp = new OffscreenCanvas(side, side);
    const pen = Object.assign(stamp.getContext("2d"), { lineCap: "round" });
    pen.scale(side / (2 * half), side / (2 * half));
    pen.translate(half, half);
    drawMark(pen, label, radius, isTest);
    stamps.set(key, stamp.transferToImageBitmap());
  }
  const [left, top] = [x, y].map((value) => Math.round((value - half) * devicePixelRatio) / devicePixelRatio);
  context.drawImage(stamps.get(key), left, top, 2 * half, 2 * half);
}

/** A square grid of values from −1 to 1, a pixel for each. */
export function paintGrid(canvas, values, strength = 1) {
  const side = Math.sqrt(values.length);
  if (canvas.width !== side) Object.assign(canvas, { width: side, height: side });
  const image = new ImageData(side, side);
  for (let at = 0; at < values.length; at++) {
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * at + channel] = shadeChannel(strength * values[at], channel);
    }
    image.data[4 * at + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
