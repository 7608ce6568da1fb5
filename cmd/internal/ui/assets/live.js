// Keeps a page up to date. Every page can be read without this.
"use strict";

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
// Each answer of the server marks its forms anew, which is no change.
const content = (part) => part.innerHTML.replaceAll(/name="once" value="\w+"/g, "");
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, content(part)]));
const controls = "a, button, input, [tabindex]";
const identity = (control) => [control.tagName, control.href, control.form?.action, control.form?.ask?.value, control.value].join();
const buttonsOf = (part) => [...part.querySelectorAll("button")].map((button) => ({ button, is: identity(button), box: button.getBoundingClientRect() }));
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const settling = 700, held = new Map();

// holdMoved turns off, for a moment, each button that has come to lie where another was. A finger may be on its way there.
function holdMoved(before) {
  for (const { button, is, box } of buttonsOf(document)) {
    const stayed = before.some((old) => old.is === is && Math.abs(old.box.top - box.top) < box.height / 2);
    if (!stayed && before.some((old) => old.is !== is && overlap(old.box, box))) held.set(is, Date.now() + settling);
    if (held.get(is) > Date.now()) {
      button.disabled = true;
      pause(held.get(is) - Date.now()).then(() => button.disabled = false);
    }
  }
}

// swap replaces a part's content, and keeps the reader's place in it.
function swap(part, fresh) {
  const focused = [...part.querySelectorAll(controls)].find((control) => control === document.activeElement);
  const was = part.querySelector(".output");
  const top = was && was.scrollHeight - was.scrollTop - was.clientHeight > 8 ? was.scrollTop : 1e9;
  shown.set(part.id, content(fresh));
  part.replaceChildren(...fresh.childNodes);
  part.querySelector(".output")?.scrollTo(0, top);
  if (focused) {
    [...part.querySelectorAll(controls)].find((control) => identity(control) === identity(focused))?.focus({ preventScroll: true });
  }
}

async function update() {
  const response = await fetch(location.href);
  if (response.redirected || response.status === 401) return location.replace(response.url);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.body.dataset.refresh = page.body.dataset.refresh;
  document.title = document.title.match(/^(\(\d+\) )?/)[0] + page.title;
  const before = buttonsOf(document);
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const part = byId(fresh.id);
    const selecting = !getSelection().isCollapsed && part?.contains(getSelection().anchorNode);
    if (part && !selecting && content(fresh) !== shown.get(fresh.id)) swap(part, fresh);
  }
  // What a person is deciding on never changes under their hand.
  const version = byId("version");
  if (version && version.dataset.version !== page.getElementById("version")?.dataset.version) {
    if ("empty" in version.dataset) location.reload();
    else byId("stale").hidden = false;
  }
  holdMoved(before);
}

async function follow() {
  while (Number(document.body.dataset.refresh) > 0) {
    await pause(Number(document.body.dataset.refresh));
    if (!document.hidden) byId("offline").hidden = await update().then(() => true, () => false);
  }
}

async function count() {
  for (;; await pause(document.hidden ? 60000 : 15000)) {
    const n = await fetch("/inbox/count").then((response) => response.text()).then(Number, () => 0);
    byId("count").textContent = n;
    byId("count").hidden = !n;
    document.title = (n ? `(${n}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  }
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});

const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
document.querySelector(".output")?.scrollTo(0, 1e9);
follow();
count();
