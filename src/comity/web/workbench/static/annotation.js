// Marking spans. Offsets count code points, as Python does, and not JavaScript's UTF-16 units.

import { showError } from "./workbench.js";

const form = document.querySelector("form.answer");
const [post, list, find] = ["post", "spans", "find"].map((id) => document.getElementById(id));
const text = JSON.parse(post.dataset.text);
const letters = [...text];
let spans = JSON.parse(form.elements.spans.value);

const length = (string) => [...string].length;
const store = () => (form.elements.spans.value = JSON.stringify(spans));

const segments = [...new Intl.Segmenter([], { granularity: "word" }).segment(text)];

function edit(changed) {
  show(changed);
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

function drawPost() {
  const edges = new Set(spans.flatMap((span) => [span.start, span.end]));
  const pieces = document.createDocumentFragment();
  let start = 0;
  for (const { segment, isWordLike } of segments) {
    const word = { start, end: start + length(segment) };
    for (let end = start + 1; end <= word.end; end++) {
      const around = letters.slice(end - 1, end + 1).join("");
      if (end < word.end && !edges.has(end) && !/[\u202a-\u202e\u2066-\u2069]/.test(around)) continue;
      const marked = spans.some((span) => span.start <= start && end <= span.end);
      const piece = Object.assign(document.createElement(marked ? "mark" : "span"), { start, end });
      piece.textContent = letters.slice(start, end).join("");
      if (/[\u202a-\u202e\u2066-\u2069]/.test(piece.textContent)) {
        piece.textContent = `U+${letters[start].codePointAt(0).toString(16).toUpperCase()}`;
        piece.className = "control";
      } else if (isWordLike || /\p{Extended_Pictographic}/u.test(segment)) {
        Object.assign(piece, { word, className: "word" });
      }
      pieces.append(piece);
      start = end;
    }
  }
  post.replaceChildren(pieces);
}

function rowOf(span) {
  const row = document.getElementById("span").content.firstElementChild.cloneNode(true);
  row.ariaLabel = row.querySelector("mark").textContent = span.form;
  for (const input of row.querySelectorAll("[data-field]")) {
    const name = input.dataset.field;
    input.value = span[name] ?? "";
    input.oninput = () => {
      span[name] = name === "severity" ? Number(input.value) || null : input.value;
      store();
    };
  }
  row.querySelector("[data-field=lemma]").placeholder = span.form.toLowerCase();
  row.querySelector("button").onclick = () => edit(spans.filter((each) => each !== span));
  return row;
}

function show(changed) {
  spans = changed.sort((one, other) => one.start - other.start);
  store();
  drawPost();
  list.replaceChildren(...spans.map(rowOf));
  list.hidden = !spans.length;
}

/** A new span replaces those that it overlaps. */
function mark(start, end) {
  while (start < end && !letters[start].trim()) start++;
  while (start < end && !letters[end - 1].trim()) end--;
  if (start === end || spans.some((span) => span.start === start && span.end === end)) return;
  const apart = spans.filter((span) => span.end <= start || end <= span.start);
  edit([...apart, { start, end, form: letters.slice(start, end).join("") }]);
}

function offsetOf(node, offset) {
  if (node === post) return post.children[offset]?.start ?? letters.length;
  if (!post.contains(node)) return post.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING ? letters.length : 0;
  if (node.nodeType !== Node.TEXT_NODE) return offset ? node.end : node.start;
  return Math.min(node.parentNode.start + length(node.data.slice(0, offset)), node.parentNode.end);
}

post.addEventListener("pointerdown", () => {
  const released = ({ target }) => {
    const selection = getSelection();
    if (!selection.isCollapsed) {
      const range = selection.getRangeAt(0);
      mark(offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset));
      selection.removeAllRanges();
    } else if (target.word && !target.matches("mark")) mark(target.word.start, target.word.end);
  };
  document.addEventListener("pointerup", released, { once: true });
});

find.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  const wanted = find.value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const found = [...(wanted ? text.matchAll(new RegExp(wanted, "giu")) : [])];
  const edges = new Set([...segments.map(({ index }) => index), text.length]);
  const whole = found.filter((each) => edges.has(each.index) && edges.has(each.index + each[0].length));
  const places = (whole.length ? whole : found).map((each) => {
    const start = length(text.slice(0, each.index));
    return [start, start + length(each[0])];
  });
  const free = places.find(([start]) => !spans.some((span) => span.start === start));
  showError(post.parentNode, free ? "" : "Those words are not in the post, or are marked already");
  if (!free) return;
  mark(...free);
  find.value = "";
});

// Enter ends the typing of a lemma, and does not send the answer.
list.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  post.focus();
});

function showQuestions() {
  for (const question of form.querySelectorAll("[data-labels]")) {
    const asked = JSON.parse(question.dataset.labels).includes(form.elements.label.value);
    question.disabled = question.hidden = !asked;
  }
}

form.addEventListener("change", showQuestions);
showQuestions();
show(spans);
