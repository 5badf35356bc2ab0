// What every page shares: sending, toasts, shortcuts, forms and the progress of jobs.

const csrf = document.querySelector("meta[name=csrf]").content;

/** GET, or POST FormData or an object (as JSON). Gives JSON or HTML, or throws the server's message. */
export async function send(url, body) {
  const options = { headers: { "X-CSRF-Token": csrf } };
  if (body instanceof FormData) Object.assign(options, { method: "POST", body });
  else if (body) {
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
    options.headers["Content-Type"] = "application/json";
  }
  const address = url.startsWith("/") ? new URL(`..${url}`, import.meta.url) : url; // Keeps a path prefix.
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer: check your connection");
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = await (isJson ? response.json() : response.text());
  if (response.status === 401) location.reload();
  if (response.ok) return answer;
  throw new Error(answer.error?.message ?? answer.error ?? `The server answered ${response.status}`);
}

let fading;
export function toast(message, bad = false) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.className = bad ? "shown bad" : "shown";
  clearTimeout(fading);
  fading = setTimeout(() => (box.className = ""), bad ? 8000 : 3000);
}

// A key presses the control that has it in `data-key`, in any keyboard layout.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const isLatin = /^[ -~]+$/.test(event.key) && !event.code.startsWith("Digit");
  const key = (isLatin ? event.key : event.code.replace(/^Key|^Digit/, "")).toLowerCase();
  const scope = document.querySelector("dialog[open]") ?? document;
  const controls = [...scope.querySelectorAll("[data-key]")];
  const control = controls.find((each) => [key, event.key].includes(each.dataset.key));
  if (!control) return;
  event.preventDefault();
  if (control.matches("select, input[type=search]")) control.focus();
  else control.click();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-reveal]")) {
    for (const part of document.querySelectorAll(".veiled")) part.classList.toggle("lifted", target.checked);
  }
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-select]")) target.select();
  if (target.matches(".menu")) target.ariaExpanded = target.ariaExpanded !== "true";
  target.closest(".veiled mark")?.classList.add("revealed");
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("inline" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.querySelector(".notice[role=alert]")?.remove();
  form.ariaBusy = "true";
  try {
    const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const answer = await send(url, new FormData(form, event.submitter));
    if (answer.location) location.assign(answer.location);
    else form.dispatchEvent(new CustomEvent("answer", { detail: answer, bubbles: true }));
  } catch (error) {
    const notice = { className: "notice bad", role: "alert", textContent: error.message };
    form.append(Object.assign(document.createElement("p"), notice));
  }
  form.ariaBusy = null;
});

const languages = new Intl.DisplayNames("en", { type: "language" });

/** Times in the reader's own zone, and languages by name. */
export function localise(root) {
  for (const name of root.querySelectorAll("[data-language]:not([data-language=und])")) {
    const tag = name.dataset.language;
    if (/^[a-z]{2,3}(-[A-Z][a-z]{3})?$/.test(tag)) name.textContent = languages.of(tag);
  }
  for (const time of root.querySelectorAll("time[datetime$=Z]")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString([], style);
  }
}
localise(document);

async function follow(box) {
  const job = await send(`/jobs/${box.dataset.job}`).catch(() => null);
  if (job && job.state !== "running") return "quiet" in box.dataset ? box.remove() : location.reload();
  if (job) {
    box.querySelector("[data-message]").textContent = job.message;
    if (job.fraction !== null) box.querySelector("progress").value = job.fraction;
    box.dispatchEvent(new CustomEvent("job", { detail: job, bubbles: true }));
  }
  setTimeout(follow, 700, box);
}

for (const box of document.querySelectorAll("[data-job]")) {
  follow(box);
  box.querySelector("[data-cancel]")?.addEventListener("click", () => {
    send(`/jobs/${box.dataset.job}/cancel`, {}).catch((error) => toast(error.message, true));
  });
}
