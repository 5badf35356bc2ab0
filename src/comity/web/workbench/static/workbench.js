// What every page shares: sending, errors, toasts, shortcuts, forms and the progress of jobs.

export const csrf = document.querySelector("meta[name=csrf]").content;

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

/** Every error is shown by this: in `place`, in sight, and until the next try. "" clears it. */
export function showError(place, message) {
  place.querySelector(".notice[role=alert]")?.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: message });
  place.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

let fading;
export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.className = "shown";
  clearTimeout(fading);
  fading = setTimeout(() => (box.className = ""), 3000);
}

// A key presses the control that has it in `data-key`, in any keyboard layout.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=checkbox], [type=radio])");
  const choosing = event.target.matches("select");
  if ((typing || choosing) && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const isLatin = /^[ -~]+$/.test(event.key) && !event.code.startsWith("Digit");
  const key = (isLatin ? event.key : event.code.replace(/^Key|^Digit/, "")).toLowerCase();
  const scope = document.querySelector("dialog[open]") ?? document;
  const controls = [...scope.querySelectorAll("[data-key]")];
  const control = controls.find((each) => [key, event.key].includes(each.dataset.key));
  // A list keeps the keys by which one finds its options, but for those that send its form.
  if (!control || (choosing && !(control.type === "submit" && control.form === event.target.form))) return;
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

// The second press of a double click or tap would act on whatever the first one brought up.
const DOUBLE_PRESS_MS = 400;

document.addEventListener("click", (event) => {
  const button = event.target.closest("form[method=post] button");
  if (button?.type !== "submit") return sessionStorage.removeItem("pressed");
  const [name, time] = JSON.parse(sessionStorage.getItem("pressed")) ?? [];
  if (event.detail > 1 || (name === button.textContent && Date.now() - time < DOUBLE_PRESS_MS)) event.preventDefault();
  else sessionStorage.setItem("pressed", JSON.stringify([button.textContent, Date.now()]));
});

document.addEventListener("input", ({ target }) => {
  sessionStorage.removeItem("pressed");
  target.closest("form[data-guard]")?.toggleAttribute("data-edited", true);
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector("form[data-edited]:not([aria-busy])")) event.preventDefault();
});

/** Gives whether the page is being left. */
async function submit(form, body) {
  form.dispatchEvent(new CustomEvent("sending", { detail: body, bubbles: true }));
  const answer = await send(form.getAttribute("action"), body);
  if (answer.confirm) {
    body.set("seen", answer.seen);
    return confirm(answer.confirm) && submit(form, body);
  }
  if (answer.location) location.assign(answer.location);
  else form.dispatchEvent(new CustomEvent("answer", { detail: answer, bubbles: true }));
  return Boolean(answer.location);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (!("inline" in form.dataset)) return;
  event.preventDefault();
  showError(form, "");
  form.ariaBusy = "true";
  try {
    if (await submit(form, new FormData(form, event.submitter))) return;
  } catch (error) {
    showError(form, error.message);
  }
  form.ariaBusy = null;
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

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
    send(`/jobs/${box.dataset.job}/cancel`, {}).catch((error) => showError(box, error.message));
  });
}
