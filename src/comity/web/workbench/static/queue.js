import { csrf, localise, send, showError, toast } from "./workbench.js";

const card = document.getElementById("card");
const dialog = document.getElementById("term");
const RENEW_MS = 120_000;
const STEPS = `steps ${csrf}`;
const steps = JSON.parse(sessionStorage.getItem(STEPS)) ?? []; // What Undo takes back, in this tab.
const ticks = new Map(); // Labels that were ticked and not yet saved, by the item's version.
let undoing = false;

function settle() {
  const { waiting, news, seen } = card.firstElementChild.dataset;
  const { message, error, step } = JSON.parse(news);
  const form = card.querySelector("form");
  document.getElementById("waiting").textContent = waiting;
  if (message) toast(message);
  if (error) showError(form, error);
  if (undoing) steps.pop();
  if (step) steps.push(step);
  sessionStorage.setItem(STEPS, JSON.stringify(steps.slice(-1000)));
  if (ticks.has(seen)) {
    form.elements.relabelled.value = "true";
    for (const box of form.querySelectorAll("[name=labels]")) box.checked = ticks.get(seen).includes(box.value);
  }
  localise(card);
}
settle();

document.addEventListener("sending", ({ detail: body }) => {
  undoing = body.get("action") === "undo";
  if (!undoing) return;
  body.delete("item");
  for (const [name, value] of Object.entries(steps.at(-1) ?? {})) body.set(name, value);
});

document.addEventListener("answer", ({ detail }) => {
  dialog.close();
  card.innerHTML = detail;
  const address = new URL(location);
  address.searchParams.delete("item");
  history.replaceState(null, "", address);
  card.querySelector(".comment")?.focus({ focusVisible: false, preventScroll: true });
  if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  settle();
});

card.addEventListener("change", ({ target }) => {
  if (target.name !== "labels") return;
  target.form.elements.relabelled.value = "true";
  ticks.set(card.firstElementChild.dataset.seen, new FormData(target.form).getAll("labels"));
});

function askForTerm(action) {
  const fields = dialog.querySelector("form").elements;
  const evidence = card.querySelector(".comment mark")?.textContent ?? "";
  fields.namedItem("item").value = card.firstElementChild.dataset.item;
  fields.action.value = action;
  fields.term.value = (String(getSelection()).trim() || evidence).slice(0, 200);
  dialog.querySelector("h2").textContent = action === "allow" ? "Allow a term" : "Block a term";
  showError(dialog, "");
  for (const part of dialog.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== action;
  dialog.showModal();
  fields.term.select();
}

document.addEventListener("click", ({ target }) => {
  const { open, close, term } = target.closest("button")?.dataset ?? {};
  if (open) document.getElementById(open).showModal();
  if (close !== undefined) target.closest("dialog").close();
  if (term) askForTerm(term);
});

// An item stays this moderator's for as long as it is on their screen.
async function renew() {
  const { item } = card.firstElementChild.dataset;
  if (!item || document.hidden) return;
  const answer = await send(`/queue/${item}/hold`, {}).catch(() => null);
  if (answer?.held === false) showError(card.querySelector("form"), "Another moderator is on this item: skip it");
}
setInterval(renew, RENEW_MS);
document.addEventListener("visibilitychange", renew);
