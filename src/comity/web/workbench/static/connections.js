// A form that makes a secret is replaced by the page that shows it, and health is kept up to date.
import { localise, send } from "./workbench.js";

document.addEventListener("answer", ({ detail }) => {
  document.querySelector("[data-setup]").innerHTML = detail;
  document.querySelector("[data-setup] input").focus();
});

async function follow(box) {
  const html = await send(location.href).catch(() => null);
  const fresh = html && new DOMParser().parseFromString(html, "text/html").getElementById(box.id);
  if (fresh) localise(fresh);
  if (fresh && fresh.innerHTML !== box.innerHTML) box.replaceChildren(...fresh.childNodes);
  setTimeout(follow, box.querySelector("[data-connecting]") ? 1000 : 10000, box);
}

const health = document.getElementById("health");
if (health) setTimeout(follow, 1000, health);
