// The builder's open menus outlast each new answer, and a cell's evidence opens beside the grid.
"use strict";

(() => {
  let opened = [];
  let found = new Map();
  const searchBoxes = () => [...document.querySelectorAll("#question [type=search]")];
  const listOf = (box) => box.closest("details").querySelector("fieldset");

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    // A page that waits for its answer asks again without the form, so its searches are kept here.
    const isPoll = detail.requestConfig?.elt.matches(".progress");
    const used = searchBoxes().filter((box) => isPoll && box.value);
    found = new Map(used.map((box) => [box.id, listOf(box)]));
    opened = [...document.querySelectorAll("#question details[open]")].map((menu) => [
      menu.id,
      menu.lastElementChild.scrollTop,
    ]);
    opened.focused = document.activeElement.id;
  });

  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id !== "view") return;
    for (const box of searchBoxes().filter(({ id }) => found.has(id))) {
      listOf(box).replaceWith(found.get(box.id));
    }
    for (const [id] of opened) document.getElementById(id)?.setAttribute("open", "");
    for (const [id, top] of opened) document.getElementById(id)?.lastElementChild.scrollTo(0, top);
    document.getElementById(opened.focused)?.focus({ preventScroll: true });
  });

  // What was typed in a search box while an answer was on its way is searched for again.
  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id !== "view") return;
    for (const box of searchBoxes()) {
      const { searched } = listOf(box).querySelector("[data-searched]").dataset;
      if (box.value.trim() !== searched) htmx.trigger(box, "input");
    }
  });

  document.addEventListener("click", ({ target }) => {
    const anchor = target.closest(".index a")?.hash;
    if (anchor) document.querySelector(`${anchor} > .folded-section`)?.setAttribute("open", "");
  });

  // Open evidence is an entry in the browser's history, so that Back closes it.
  const drawer = document.getElementById("drawer");
  let isAtEvidence = false;

  async function showEvidence(address) {
    const content = document.getElementById("drawer-content");
    let isLoaded = false;
    content.addEventListener("htmx:afterSwap", () => (isLoaded = true), { once: true });
    await htmx.ajax("GET", address, { target: content, select: "#evidence" });
    if (!isLoaded || drawer.open) return;
    if (!history.state?.evidence) history.pushState({ evidence: address }, "");
    isAtEvidence = true;
    drawer.showModal();
    drawer.scrollTo(0, 0);
  }

  document.addEventListener("click", (event) => {
    if (event.target === drawer && event.offsetX < 0) return drawer.close();
    const link = event.target.closest(".heatmap td.cell > a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    showEvidence(link.href);
  });

  drawer.addEventListener("close", () => history.state?.evidence && history.back());

  window.addEventListener("popstate", (event) => {
    if (event.state?.evidence) return showEvidence(event.state.evidence);
    if (!isAtEvidence) return;
    // htmx would load the page again.
    event.stopImmediatePropagation();
    isAtEvidence = false;
    drawer.close();
  }, true);

  if (history.state?.evidence) showEvidence(history.state.evidence);
})();
