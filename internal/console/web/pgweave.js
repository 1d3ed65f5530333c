// The pages work without this script. It keeps them up to date, searches as one types, and follows a column through the lineage.
"use strict";

const main = document.querySelector("main");
let lastRead = 0;

// read puts the marked parts of a page in the place of this one's. Of two reads at once, the later counts.
async function read(link) {
  const own = ++lastRead;
  let response, page;
  try {
    response = await fetch(link, { signal: AbortSignal.timeout(15000) });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    main.querySelector(".lost").hidden = false;
    return;
  }
  if (own !== lastRead) return;
  if (response.status === 401) return location.replace(link);
  main.querySelector(".lost").hidden = response.status < 500;
  if (response.status < 500) main.toggleAttribute("data-live", page.querySelector("main[data-live]") !== null);
  for (const part of main.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) replace(part, fresh);
  }
}

function replace(part, fresh) {
  const scrolled = [...part.querySelectorAll(".canvas, pre")].map((box) => [box.scrollLeft, box.scrollTop]);
  const focused = [...part.querySelectorAll("a, button")].indexOf(document.activeElement);
  part.replaceWith(fresh);
  fresh.querySelectorAll(".canvas, pre").forEach((box, i) => box.scrollTo(...(scrolled[i] ?? [0, 0])));
  fresh.querySelectorAll("a, button")[focused]?.focus({ preventScroll: true });
}

async function stayLive() {
  while (main?.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, 2000));
    // Whoever is selecting text or pressing a button would lose it.
    if (!document.hidden && getSelection().type !== "Range" && !main.querySelector("a:active, button:active")) await read(location.href);
  }
}

function searchAsTyped(form) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", "?" + new URLSearchParams(new FormData(form)));
      read(location.href);
    }, 200);
  });
}

// filterAsTyped is for a file, which has every row already.
function filterAsTyped(form) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const words = form.elements.q.value.toLowerCase().split(/\s+/);
    for (const row of main.querySelectorAll("[data-words]")) row.hidden = !words.every((word) => row.dataset.words.includes(word));
    main.querySelector(".empty").hidden = main.querySelector("[data-words]:not([hidden])") !== null;
  });
}

function followColumns(graph) {
  const links = [...graph.querySelectorAll(".link")];
  const into = Map.groupBy(links, (link) => link.dataset.to);
  const outOf = Map.groupBy(links, (link) => link.dataset.from);
  const ports = new Map([...graph.querySelectorAll("[data-port]")].map((port) => [port.dataset.port, port]));
  let kept = null;

  function light(start) {
    const lit = new Set(start ? [start] : []);
    for (const [linksAt, farEnd] of start ? [[into, "from"], [outOf, "to"]] : []) {
      const reached = new Set([start.dataset.port]);
      for (const port of reached) {
        lit.add(ports.get(port));
        for (const link of linksAt.get(port) ?? []) {
          lit.add(link);
          reached.add(link.dataset[farEnd]);
        }
      }
    }
    graph.classList.toggle("following", start !== null);
    for (const element of [...links, ...ports.values()]) element.classList.toggle("lit", lit.has(element));
  }

  const point = (event) => light(kept ?? event.target.closest("[data-port]"));
  graph.addEventListener("pointerover", point);
  graph.addEventListener("focusin", point);
  graph.addEventListener("pointerleave", () => light(kept));
  graph.addEventListener("click", (event) => {
    const column = event.target.closest(".column");
    kept = column === kept ? null : column;
    point(event);
  });
}

document.querySelectorAll("form.search").forEach((form) => ("filter" in form.dataset ? filterAsTyped : searchAsTyped)(form));
document.querySelectorAll("svg.lineage").forEach(followColumns);
document.querySelectorAll(".canvas").forEach((canvas) => {
  const middle = canvas.querySelector(".focus, .client")?.getBoundingClientRect();
  if (middle) canvas.scrollLeft = middle.x + middle.width / 2 - canvas.getBoundingClientRect().x - canvas.clientWidth / 2;
});
stayLive();
