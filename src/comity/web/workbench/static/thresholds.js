const plot = document.getElementById("plot");
const slider = document.getElementById("cut");
const curve = JSON.parse(plot.dataset.curve);
const share = (part, whole) => (whole >= plot.dataset.fewest ? part / whole : null);
const percent = (value) => (value === null ? "Too few to say" : `${Math.round(100 * value)}%`);
const number = (value) => Math.round(value).toLocaleString("en");
const show = (id, text) => (document.getElementById(id).textContent = text);

const lines = {
  precision: curve.caught.map((caught, at) => share(caught, caught + curve.false_alarms[at])),
  recall: curve.caught.map((caught) => share(caught, curve.abusive)),
  queued: curve.queued,
};
for (const [name, values] of Object.entries(lines)) {
  const points = values.map((value, at) => (value === null ? "" : `${at + 1},${100 - 100 * value}`));
  plot.querySelector(`.${name}`).setAttribute("points", points.join(" "));
}

function update() {
  const at = slider.value - 1;
  show("shown", `${slider.value}%`);
  show("precision", percent(lines.precision[at]));
  show("recall", percent(lines.recall[at]));
  show("size", number(curve.queued[at] * (curve.per_day ?? 1000)));
  const caught = `${number(curve.caught[at])} of the ${number(curve.abusive)} comments that you decided were abusive`;
  const troubled = `${number(curve.false_alarms[at])} of the ${number(curve.fine)} that were fine`;
  const decided = curve.abusive + curve.fine;
  show("counts", decided ? `This flags ${caught}, and ${troubled}.` : "Decide some items in the queue to see precision and recall.");
  plot.querySelector(".marker").setAttribute("d", `M${slider.value} -2V102`);
}
slider.addEventListener("input", update);
update();
