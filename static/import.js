// The import page: gathers dropped and chosen files, and keeps previews from undoing what is typed.
"use strict";

(() => {
  const form = document.getElementById("import");
  const { file, text } = form.elements;
  const preview = document.getElementById("preview");
  const chosen = document.getElementById("chosen");
  const gathered = new Map();
  const encoder = new TextEncoder();
  const BLOCK = 512;

  function tarEntry(name, type, content, size) {
    const header = new Uint8Array(BLOCK);
    const put = (offset, value) => header.set(encoder.encode(value).subarray(0, 100), offset);
    put(0, name);
    put(100, "0000644");
    put(124, size.toString(8).padStart(11, "0"));
    put(148, " ".repeat(8) + type);
    put(257, "ustar  ");
    put(148, header.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0") + "\0");
    return [header, content, new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK)];
  }

  // One tar file keeps the folders' names, and is not bound by the number of files in a form.
  function asTar(paths) {
    const pieces = paths.flatMap((path) => {
      const name = encoder.encode(`${path}\0`);
      const longName = name.length > 100 ? tarEntry("././@LongLink", "L", name, name.length) : [];
      return [...longName, ...tarEntry(path, "0", gathered.get(path), gathered.get(path).size)];
    });
    return new File([...pieces, new Uint8Array(2 * BLOCK)], `${paths.length} files.tar`);
  }

  function show(note = "") {
    const paths = [...gathered.keys()].sort();
    const transfer = new DataTransfer();
    if (paths.length > 1 || paths[0]?.includes("/")) transfer.items.add(asTar(paths));
    else if (paths.length) transfer.items.add(gathered.get(paths[0]));
    file.files = transfer.files;
    const count = `${paths.length.toLocaleString("en")} file${paths.length === 1 ? "" : "s"}`;
    const names = paths.slice(0, 3).join(", ") + (paths.length > 3 ? ", …" : "");
    chosen.hidden = !paths.length && !note;
    chosen.firstElementChild.textContent = paths.length ? `${count}: ${names}. ${note}` : note;
  }

  const askForPreview = () => form.dispatchEvent(new Event("input"));

  // A new source starts from a clean reading.
  function add(files, note = "") {
    const replaced = files.filter(([path]) => gathered.has(path)).length;
    for (const [path, one] of files) gathered.set(path, one);
    show(replaced ? `${note} ${replaced} took the place of a file of the same name.` : note);
    if (!files.length) return;
    text.value = "";
    preview.replaceChildren();
    askForPreview();
  }

  async function filesIn(entry) {
    const path = entry.fullPath.slice(1);
    if (entry.isFile) return [[path, await new Promise((...ends) => entry.file(...ends))]];
    const reader = entry.createReader();
    const found = [];
    // Each call gives at most a hundred entries.
    for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      // Hidden files are things like .git and .pgpass, never results.
      const visible = some.filter(({ name }) => !name.startsWith("."));
      found.push(await Promise.all(visible.map(filesIn)));
    }
    return found.flat(2);
  }

  async function drop({ items }) {
    // The items are gone once the event is over, so take them before anything is awaited.
    const reading = [...items].filter(({ kind }) => kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [[item.getAsFile().name, item.getAsFile()]];
    });
    try {
      const files = (await Promise.all(reading)).flat();
      add(files, files.length ? "" : "That folder holds no files.");
    } catch (error) {
      show(`That folder could not be read, so none of it was added. ${error.message}`);
    }
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("is-dragging", name === "dragover");
      if (name === "drop") drop(event.dataTransfer);
    });
  }
  file.addEventListener("change", () => add([...file.files].map((one) => [one.name, one])));
  file.addEventListener("cancel", () => show());

  function clear() {
    gathered.clear();
    show();
    preview.replaceChildren();
  }
  text.addEventListener("input", () => gathered.size && clear());
  chosen.querySelector("button").addEventListener("click", clear);

  preview.addEventListener("click", ({ target }) => {
    if (!target.dataset.pattern) return;
    form.elements.pattern.value = target.dataset.pattern;
    form.elements.pattern.focus();
    askForPreview();
  });

  // A preview is dropped if the form has changed since it was asked for, or if it would replace
  // the Import button between the press and the release.
  let isEdited = false;
  let isPressed = false;
  let wasHeldBack = false;
  let wereOptionsOpen = false;
  form.addEventListener("input", () => (isEdited = true));
  chosen.addEventListener("click", askForPreview);
  form.addEventListener("htmx:beforeRequest", ({ target }) => target === form && (isEdited = false));
  form.addEventListener("pointerdown", ({ target }) => (isPressed = target.id === "confirm"));
  for (const name of ["pointerup", "pointercancel"]) {
    document.addEventListener(name, () => {
      if (wasHeldBack) askForPreview();
      isPressed = wasHeldBack = false;
    });
  }
  preview.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (isEdited || isPressed) detail.shouldSwap = false;
    wasHeldBack = isPressed;
    wereOptionsOpen = document.getElementById("table-options")?.open;
  });
  preview.addEventListener("htmx:afterSwap", () => {
    if (wereOptionsOpen) document.getElementById("table-options")?.setAttribute("open", "");
  });
})();
