// The built-in data sets, each as it first appears, with something to try on it.

const gate = (title, hint) => ({ title, hint, rows: 4, noise: 0, testShare: 0 });
const shape = (title, rows, noise, testShare, hint) => ({ title, hint, rows, noise, testShare });

export const GENERATED = {
  or: gate(
    "OR",
    "Press Play to see a line being learned. Then make XOR: choose Relabel, click the top right point, and watch the proof flip.",
  ),
  and: gate("AND", "Drag the ○ towards the middle. The margin narrows until no line is left."),
  nand: gate("NAND", "Press Step, again and again, and follow each update in the rule."),
  xor: gate(
    "XOR",
    "No line separates these points. Switch on the input x₁·x₂, or choose Network and watch its hidden space.",
  ),
  blobs: shape(
    "Blobs",
    200,
    0.6,
    0.2,
    "Raise the noise until the classes touch. Which model is hurt more, the perceptron or logistic regression?",
  ),
  circles: shape(
    "Circles",
    200,
    0.07,
    0.2,
    "Switch on the inputs x₁² and x₂², and a linear model can draw a circle.",
  ),
  moons: shape("Moons", 200, 0.1, 0.2, "How few hidden units does a network need for this bend?"),
  spirals: shape(
    "Spirals",
    194,
    0,
    0,
    "The hard one. Try a large network, the sines as inputs, a rate of 0.03 and the speed Fast.",
  ),
};

export const REAL = {
  iris: {
    title: "Iris",
    choice: { target: "species", positive: "virginica", x1: "petal_length", x2: "petal_width" },
  },
  "breast-cancer": { title: "Breast cancer", choice: { x1: "worst_radius", x2: "worst_concave_points" } },
};
