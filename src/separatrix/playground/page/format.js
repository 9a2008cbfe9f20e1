// Numbers as people read them.

const withMinusSign = (text) => text.replaceAll("-", "−").replace("e+", "e");

/** Rounded to this many significant digits, in a form that a number field accepts. */
export function rounded(value, digits = 4) {
  const near = Number(value.toPrecision(digits));
  const size = Math.abs(near);
  return size && (size < 1e-3 || size >= 1e6) ? near.toExponential() : String(near);
}

export const number = (value, digits) => withMinusSign(rounded(value, digits));

/** With as many digits as it takes to tell apart values that are `step` apart. */
export function numberAtStep(value, step) {
  if (Math.abs(value) < step / 1000) return "0";
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1;
  return number(value, Math.min(Math.max(digits, 1), 17));
}

/** Never rounded up to 100% while a point is still wrong. */
export const percent = (share) => `${Math.min(Math.round(share * 1000), share < 1 ? 999 : 1000) / 10}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const subscript = (count) => "₀₁₂₃₄₅₆₇₈₉"[count];
