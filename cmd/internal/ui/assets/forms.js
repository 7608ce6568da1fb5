// Sends forms for the person who signed in, and only those that they meant to send.
// It runs before the page is drawn, so no button is ever without it.
"use strict";

// The key lets a form act. It is kept in localStorage, which the other ports of this host cannot read.
// The sign-in link hands it over after a "#", which a browser sends to no server.
const keyName = document.currentScript.dataset.keyName;
if (location.hash.startsWith(`#${keyName}=`)) {
  localStorage.setItem(keyName, location.hash.split("=")[1]);
  history.replaceState(null, "", location.pathname + location.search);
}
const acts = (form) => form?.getAttribute("method") === "post";
const typedIn = (form) => [...form.querySelectorAll("input:not([type=hidden], [name=typed])")];

function askForKey() {
  const lacking = !localStorage.getItem(keyName);
  document.getElementById("keyless").hidden = !lacking;
  return lacking;
}

addEventListener("formdata", (event) => {
  if (acts(event.target)) event.formData.set("key", localStorage.getItem(keyName) ?? "");
}, true);

addEventListener("submit", (event) => {
  const form = event.target;
  if (!acts(form)) return;
  if (form.ariaBusy || askForKey()) return event.preventDefault();
  form.ariaBusy = "true";
  const typed = typedIn(form).map((input) => [input.name, input.value, input.checked]);
  if (typed.length) sessionStorage.setItem("typed", JSON.stringify({ action: form.action, typed }));
});

// After an error, "Go back" finds the form as it was filled in.
function refill() {
  const kept = JSON.parse(sessionStorage.getItem("typed"));
  const form = [...document.forms].find((form) => form.action === kept?.action);
  for (const input of form ? typedIn(form) : []) {
    const ticks = input.type === "checkbox";
    const was = kept.typed.find(([name, value]) => name === input.name && (!ticks || value === input.value));
    if (was) [, input.value, input.checked] = was;
  }
  const fold = form?.closest("details");
  if (fold) fold.open = true;
  history.replaceState(null, "", location.pathname + location.search);
}

// A page can change between the two taps of a double tap, and the second then lands on another item.
// So a tap that repeats the last one does nothing for a second, nor while the page that followed is new.
const repeatTime = 1000, newPageTime = 700, slowestPage = 10000, fingerWidth = 40;
let drawn = Infinity;

function repeats(tap) {
  const last = JSON.parse(sessionStorage.getItem("tap"));
  if (!last || last.page === tap.page) return false;
  const since = tap.at - last.at;
  const soon = since < repeatTime || since < slowestPage && tap.at - drawn < newPageTime;
  const alike = Math.hypot(tap.x - last.x, tap.y - last.y) < fingerWidth || tap.label === last.label;
  return since >= 0 && soon && alike;
}

addEventListener("click", (event) => {
  const control = event.target.closest("a, button, label");
  if (!control) return;
  // A key press has no place, and so is near nothing.
  const [x, y] = event.detail ? [event.clientX, event.clientY] : ["none", "none"];
  const tap = { at: Date.now(), x, y, label: control.textContent, page: control.closest("form")?.elements.once?.value ?? "" };
  if (acts(control.closest("form")) && repeats(tap)) event.preventDefault();
  else if (!control.matches("label")) sessionStorage.setItem("tap", JSON.stringify(tap));
}, true);

addEventListener("DOMContentLoaded", () => {
  drawn = Date.now();
  askForKey();
  if (location.hash === "#refill") refill();
});
addEventListener("storage", askForKey);
addEventListener("pageshow", (event) => event.persisted && location.reload());
