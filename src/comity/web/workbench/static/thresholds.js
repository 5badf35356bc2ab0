const plot = document.getElementById("plot");
const slider = document.getElementById("cut");
const curve = JSON.parse(plot.dataset.curve);
const RATES = { precision: "precision", recall: "recall", false_alarms: "false alarms" };
const isTelling = (rate) => rate.total >= plot.dataset.fewest;
const percent = (value, digits = 0) => (value === null ? "Too few to say" : `${(100 * value).toFixed(digits)}%`);
const number = (value) => Math.round(value).toLocaleString("en");
const show = (id, text) => (document.getElementById(id).textContent = text);

const line = (name) => curve.points.map((point) => (isTelling(point[name]) ? point[name].rate : null));
const lines = { ...Object.fromEntries(Object.keys(RATES).map((name) => [name, line(name)])), queued: curve.queued };
for (const [name, values] of Object.entries(lines)) {
  const points = values.map((value, at) => (value === null ? "" : `${at + 1},${100 - 100 * value}`));
  plot.querySelector(`.${name}`).setAttribute("points", points.join(" "));
}

function update() {
  const at = slider.value - 1;
  show("shown", `${slider.value}%`);
  for (const name in RATES) show(name, percent(lines[name][at], name === "false_alarms" ? 1 : 0));
  const ranges = Object.entries(RATES)
    .filter(([name]) => isTelling(curve.points[at][name]))
    .map(([name, words]) => `${words} ${curve.points[at][name].interval.map((end) => percent(end, 1)).join(" to ")}`);
  show("intervals", ranges.length ? `The true figures are probably within these ranges: ${ranges.join(", ")}.` : "");
  show("size", number(curve.queued[at] * (curve.per_day ?? 1000)));
  const caught = `${number(curve.caught[at])} of the ${number(curve.abusive)} comments that you decided were abusive`;
  const troubled = `${number(curve.false_alarms[at])} of the ${number(curve.fine)} that were fine`;
  const decided = curve.abusive + curve.fine;
  show("counts", decided ? `This flags ${caught}, and ${troubled}.` : "Decide some items in the queue to see precision and recall.");
  plot.querySelector(".marker").setAttribute("d", `M${slider.value} -2V102`);
}
slider.addEventListener("input", update);
update();
