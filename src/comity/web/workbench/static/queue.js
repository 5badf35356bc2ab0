import { localise, send, toast } from "./workbench.js";

const card = document.getElementById("card");
const dialog = document.getElementById("term");
const RENEW_MS = 120_000;

function settle() {
  const { waiting, said } = card.firstElementChild.dataset;
  document.getElementById("waiting").textContent = waiting;
  if (said) toast(said);
  localise(card);
}
settle();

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
  if (target.name === "labels") target.form.elements.relabelled.value = "true";
});

function askForTerm(action) {
  const fields = dialog.querySelector("form").elements;
  const evidence = card.querySelector(".comment mark")?.textContent ?? "";
  fields.namedItem("item").value = card.firstElementChild.dataset.item;
  fields.action.value = action;
  fields.term.value = (String(getSelection()).trim() || evidence).slice(0, 200);
  dialog.querySelector("h2").textContent = action === "allow" ? "Allow a term" : "Block a term";
  dialog.querySelector("[role=alert]")?.remove();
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
  if (answer?.held === false) toast("Another moderator is on this item: skip it", true);
}
setInterval(renew, RENEW_MS);
document.addEventListener("visibilitychange", renew);
