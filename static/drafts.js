// What is typed in a page's <form data-draft> outlasts the page's other controls, whether they
// redraw it or load it again. Saving or reloading discards it.
"use strict";

(() => {
  const key = `draft:${location.pathname}`;
  const discard = () => sessionStorage.removeItem(key);

  function restore() {
    const form = document.querySelector("form[data-draft]");
    for (const [name, value] of JSON.parse(sessionStorage.getItem(key)) ?? []) {
      const field = form?.elements[name];
      if (field && field.value !== value) field.value = value;
    }
  }

  // The digests of what the form was opened with are kept too, so a conflict is still found.
  document.addEventListener("input", ({ target: { form } }) => {
    if (!form?.matches("[data-draft]")) return;
    const fields = [...new FormData(form)].filter(([name]) => name !== "csrfmiddlewaretoken");
    sessionStorage.setItem(key, JSON.stringify(fields));
  });
  document.addEventListener("submit", ({ target }) => {
    if (target.matches("[data-draft]:not([hx-post])")) discard();
  });
  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect")) discard();
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "view" && restore());

  if (performance.getEntriesByType("navigation")[0]?.type === "reload") discard();
  restore();
})();
