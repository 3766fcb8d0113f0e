// Behaviour that any page asks for by attribute. Pages carry no script of their own.
//
//   data-copy          a button that copies its value or, without one, the <pre> beside it
//   data-confirm       a form that asks this question before it is sent
//   data-submit        a control, or a whole form, that is sent as soon as it changes
//   data-latest        of the requests made inside it, only the last one's answer is shown
//   data-pick          a search box in which Enter picks the data-match of the list after it
//   class="no-js"      shown only where scripts are off; class="needs-js" is the reverse
"use strict";

(() => {
  async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // Browsers offer no clipboard object over plain HTTP, which is how many labs are served.
    const focused = document.activeElement;
    const field = Object.assign(document.createElement("textarea"), { value: text });
    field.className = "visually-hidden";
    focused.after(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused.focus();
    if (!copied) throw new Error("not copied");
  }

  function showAlert(message) {
    const notice = document.createElement("p");
    notice.className = "notice error";
    notice.textContent = message;
    document.getElementById("page-alert").replaceChildren(notice);
  }

  document.addEventListener("click", async (event) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      // Enter in one of a menu's fields clicks the form's button, which lies outside it.
      const isEnter = !event.detail && menu.contains(document.activeElement);
      if (!menu.contains(event.target) && !isEnter) menu.open = false;
    }
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    button.dataset.label ??= button.textContent;
    const text = button.dataset.copy || button.parentElement.querySelector("pre").textContent;
    button.textContent = await copy(text).then(() => "Copied", () => "Not copied");
    setTimeout(() => (button.textContent = button.dataset.label), 1500);
  });

  document.addEventListener("keydown", (event) => {
    const menu = event.key === "Escape" && document.querySelector("details.menu[open]");
    if (!menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  // A second click on a form that is on its way is dropped. The server would drop it too.
  const sending = new Set();
  document.addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.method !== "post") return;
    if (sending.has(event.target)) return event.preventDefault();
    sending.add(event.target);
    // No event tells of a navigation that was stopped.
    setTimeout(() => sending.delete(event.target), 5000);
  });
  window.addEventListener("pageshow", () => sending.clear());
  document.addEventListener("htmx:confirm", (event) => {
    if (!sending.has(event.target)) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
  document.addEventListener("htmx:beforeSend", ({ target, detail }) => {
    const { verb, triggeringEvent } = detail.requestConfig;
    if (verb !== "post" || !["submit", "click"].includes(triggeringEvent?.type)) return;
    // A form that previews itself as it changes saves nothing.
    if (target.matches("[data-latest]")) return;
    sending.add(target);
    detail.xhr.addEventListener("loadend", () => {
      if (!detail.xhr.getResponseHeader("HX-Redirect")) sending.delete(target);
    });
  });

  document.addEventListener("change", (event) => {
    if (event.target.closest("[data-submit]")) event.target.form?.requestSubmit();
  });

  // An answer would redraw the form, and undo whatever was changed while it was on its way.
  let isSuperseded = false;
  // A search redraws only its own list, and changes no question.
  const isSearch = (element) => element?.type === "search";
  document.addEventListener("htmx:confirm", ({ target }) => {
    if (!target.closest("[data-latest]") || target.matches(".progress") || isSearch(target)) return;
    isSuperseded = true;
  });
  document.addEventListener("htmx:beforeRequest", ({ target }) => {
    if (!isSearch(target)) isSuperseded = false;
  });
  document.addEventListener("change", (event) => {
    if (isSearch(event.target)) event.stopPropagation();
  }, true);

  // Enter may come before the list has caught up with what was typed.
  let entered = null;
  function pickMatch() {
    const list = entered?.parentElement?.nextElementSibling;
    if (!list || list.querySelector("[data-searched]")?.dataset.searched !== entered.value.trim()) return;
    entered = null;
    list.querySelector("[data-match]:not(:checked, [aria-current])")?.click();
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("[data-pick]")) return;
    event.preventDefault();
    entered = event.target.value.trim() ? event.target : null;
    pickMatch();
    entered?.dispatchEvent(new Event("input"));
  });
  document.addEventListener("input", () => (entered = null));
  document.addEventListener("htmx:afterSettle", pickMatch);

  // An awaited result leaves the form alone while it holds text that has not been sent.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const field = document.activeElement;
    if (!detail.requestConfig.elt.matches(".progress") || detail.xhr.status >= 400) return;
    if (!field.matches("#question input:not([type])") || field.value === field.defaultValue) return;
    Object.assign(detail, { target: document.getElementById("result"), selectOverride: "#result" });
  });

  // htmx drops the reply to a failed request. A refusal says where it is to be shown.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.xhr.status < 400) {
      if (isSuperseded) detail.shouldSwap = false;
      document.getElementById("page-alert")?.replaceChildren();
    } else if (detail.xhr.getResponseHeader("HX-Retarget")) {
      Object.assign(detail, { shouldSwap: true, isError: false });
    } else {
      showAlert(`The server answered with error ${detail.xhr.status}. Try again in a moment.`);
    }
  });

  // The earlier answer stays after a failure, so the controls go back to the question that it
  // answers. Text that the server refused stays too, marked, to be corrected.
  document.addEventListener("htmx:afterRequest", ({ target: form, detail: { xhr } }) => {
    const hasFailed = xhr.status === 0 || xhr.status >= 400;
    if (!hasFailed || isSuperseded || !form.matches("[data-latest] form[hx-get]")) return;
    const typed = [...form.querySelectorAll("input:not([type])")]
      .filter((field) => xhr.status === 400 && field.value !== field.defaultValue)
      .map((field) => [field, field.value]);
    form.reset();
    for (const field of form.elements) field.ariaInvalid = null;
    for (const [field, value] of typed) Object.assign(field, { value, ariaInvalid: "true" });
  });

  document.addEventListener("htmx:sendError", () => {
    showAlert("The server cannot be reached. Check the connection, then try again.");
  });
})();
