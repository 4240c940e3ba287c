"use strict";
const PAGE = 10;
const [search, prediction, onlyOpen, count, back, next] =
  ["search", "prediction", "only-open", "count", "back", "next"].map(id => document.getElementById(id));
const folded = text => text.toLowerCase().replace(/\s+/g, " ").trim();
const rows = Array.from(document.querySelectorAll("#rows tbody tr"), element => ({
  element,
  text: folded(element.textContent),
  prediction: element.querySelector(".class").textContent,
  open: element.hasAttribute("data-open"),
}));
let matches = rows, visible = [], first = 0, byWords = false;

function show(start) {
  first = start;
  for (const row of visible) row.element.hidden = true;
  visible = matches.slice(first, first + PAGE);
  for (const row of visible) row.element.hidden = false;
  const [from, to, total] = [first + 1, first + visible.length, matches.length].map(n => n.toLocaleString("en"));
  count.textContent = matches.length ? `${from}–${to} of ${total}${byWords ? ", by separate words" : ""}` : "No row matches";
  back.disabled = first === 0;
  next.disabled = first + PAGE >= matches.length;
}

// The rows that hold the whole phrase or, if none does, all of its words.
function filter() {
  const typed = folded(search.value);
  const phrases = [typed, typed.replaceAll("<=", "≤").replaceAll(">=", "≥").replaceAll("->", "→")];
  const words = phrases[1].split(" ");
  matches = rows.filter(row => phrases.some(phrase => row.text.includes(phrase)));
  byWords = !matches.length;
  if (byWords) matches = rows.filter(row => words.every(word => row.text.includes(word)));
  matches = matches.filter(row =>
    (row.open || !onlyOpen.checked) && (!prediction.value || row.prediction === prediction.value));
  show(0);
}

for (const control of [search, prediction, onlyOpen]) control.addEventListener("input", filter);
back.addEventListener("click", () => show(first - PAGE));
next.addEventListener("click", () => show(first + PAGE));
for (const link of document.querySelectorAll("[data-find]")) {
  link.addEventListener("click", () => {
    [search.value, prediction.value, onlyOpen.checked] = [link.dataset.find, "", false];
    filter();
  });
}
filter();
