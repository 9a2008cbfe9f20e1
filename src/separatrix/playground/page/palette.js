// The colours and the type, as the style sheet names them, and the one diverging scale.

const style = getComputedStyle(document.documentElement);

export const colours = Object.fromEntries(
  ["positive", "negative", "ink", "muted", "proof", "witness", "test"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`).trim(),
  ]),
);

export const font = (size) => `${size} ${style.fontFamily}`;

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const ends = [channels(colours.negative), channels(colours.positive)];

export const classColour = (label) => (label ? colours.positive : colours.negative);

/** Orange at −1, white at 0, blue at +1: one channel of it. */
export function shadeChannel(value, channel) {
  return 255 + (ends[Number(value > 0)][channel] - 255) * Math.min(Math.abs(value), 1);
}

export const shade = (value) => `rgb(${[0, 1, 2].map((channel) => shadeChannel(value, channel))})`;
