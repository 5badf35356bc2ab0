import { localise, send, showError } from "./workbench.js";

const text = document.getElementById("text");
const result = document.getElementById("result");
let shown = "";
let busy = false;

// One request at a time, and then another if the text has changed meanwhile.
async function check() {
  if (busy || text.value === shown) return;
  busy = true;
  shown = text.value;
  const body = new FormData();
  body.set("text", shown);
  try {
    result.innerHTML = await send("/try", body);
    localise(result);
  } catch (error) {
    result.replaceChildren();
    showError(result, error.message);
  }
  busy = false;
  check();
}

text.addEventListener("input", check);
addEventListener("online", () => {
  shown = null;
  check();
});
result.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-example]")) return;
  text.value = target.textContent;
  text.focus();
  check();
});
check();
