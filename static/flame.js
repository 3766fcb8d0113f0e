// The differential flame graph. templates/profiles/difference.html has its markup.
"use strict";

customElements.define("flame-graph", class extends HTMLElement {
  static ROW_PX = 20;

  connectedCallback() {
    if (this.frames) return;
    const { names, totals, frames } = JSON.parse(this.dataset.graph);
    this.names = names;
    this.isTimed = totals[0] !== null;
    const path = [];
    this.frames = frames.map(([depth, name, isKernel, ...shares]) => {
      const values = shares.map((share, side) => share * (totals[side] ?? 100));
      const frame = { depth, name, isKernel, values, parent: path[depth - 1], children: [] };
      frame.parent?.children.push(frame);
      return (path[depth] = frame);
    });
    this.zoomed = this.frames[0];
    [this.area, this.status, this.search, this.side] = [
      ".flame-frames", ".flame-status", "input", "select",
    ].map((selector) => this.querySelector(selector));

    this.search.addEventListener("input", () => {
      this.highlight();
      this.reveal();
    });
    this.side.addEventListener("change", () => this.draw(this.zoomed));
    this.querySelector("button").addEventListener("click", () => {
      this.draw(this.frames[0]);
      this.reveal();
    });
    this.area.addEventListener("click", ({ target: { frame } }) => {
      if (!frame) return;
      this.draw(frame);
      this.moveTo(frame);
    });
    for (const type of ["mouseover", "focusin"]) {
      this.area.addEventListener(type, ({ target: { frame } }) => {
        if (frame) this.status.textContent = this.describe(frame.name, frame.values);
      });
    }
    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.draw(this.zoomed);
    // In a dialog that is not yet open, there is nothing to scroll.
    const shown = new ResizeObserver(() => {
      if (!this.area.clientHeight) return;
      shown.disconnect();
      this.reveal();
    });
    shown.observe(this.area);
  }

  // Scrolls to the rows with most of what the search matches, or else of the change in own time.
  reveal() {
    const { ROW_PX } = this.constructor;
    const isSearching = this.search.value.trim();
    const change = ({ values }) => values[1] - values[0];
    const rows = [];
    for (const [frame, button] of this.buttons) {
      const own = frame.children.reduce((rest, child) => rest - change(child), change(frame));
      const matched = button.classList.contains("unmatched") ? 0 : this.widthOf(frame);
      rows[frame.depth] = (rows[frame.depth] ?? 0) + (isSearching ? matched : Math.abs(own));
    }
    const fitting = Math.floor(this.area.clientHeight / ROW_PX);
    const held = rows.map((_, top) => rows.slice(top, top + fitting).reduce((a, b) => a + b, 0));
    const most = Math.max(...held);
    if (!most) return;
    // Of views that are about as good, the highest also shows the callers.
    const top = held.findIndex((amount) => amount >= 0.995 * most);
    this.area.scrollTop = top * ROW_PX;
    const row = [...this.buttons.keys()].filter((frame) => frame.depth === top);
    this.putTabStopOn(row.sort((a, b) => this.widthOf(b) - this.widthOf(a))[0]);
  }

  widthOf({ values }) {
    return values[this.side.value] ?? values[0] + values[1];
  }

  describe(subject, values) {
    const unit = this.isTimed ? " µs per operation" : "%";
    const [before, after] = values.map((value, side) => {
      const figure = value.toLocaleString("en", { maximumSignificantDigits: 3 });
      return `${figure}${unit} in ${this.names[side]}`;
    });
    return `${subject}: ${before}, ${after}`;
  }

  draw(zoomed) {
    while (zoomed.parent && !this.widthOf(zoomed)) zoomed = zoomed.parent;
    this.zoomed = zoomed;
    this.buttons = new Map();
    const callers = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) callers.unshift(frame);
    for (const frame of callers) this.place(frame, 0, 100);
    const scale = 100 / this.widthOf(zoomed);
    const waiting = [[zoomed, 0]];
    for (let [frame, left] of waiting) {
      this.place(frame, left, this.widthOf(frame) * scale);
      for (const child of frame.children) {
        const width = this.widthOf(child) * scale;
        if (width >= 0.15) waiting.push([child, left]);
        left += width;
      }
    }
    this.buttons.get(zoomed).tabIndex = 0;
    this.area.style.height = `${(waiting.at(-1)[0].depth + 1) * this.constructor.ROW_PX}px`;
    this.area.replaceChildren(...this.buttons.values());
    this.highlight();
  }

  place(frame, left, width) {
    const [before, after] = frame.values;
    const change = (after - before) / (Math.max(before, after) || 1);
    const symbol = Math.abs(change) < 0.1 ? "" : change > 0 ? "▲ " : "▼ ";
    const button = Object.assign(document.createElement("button"), {
      frame, type: "button", tabIndex: -1, textContent: width > 3 ? symbol + frame.name : "",
      className: frame.isKernel ? "kernel" : "", title: this.describe(frame.name, frame.values),
    });
    button.ariaLabel = button.title;
    Object.assign(button.style, {
      left: `${left}%`, width: `${width}%`, top: `${frame.depth * this.constructor.ROW_PX}px`,
    });
    button.style.setProperty("--hue", change > 0 ? "#e67814" : "#2f7fe0");
    button.style.setProperty("--depth", `${Math.round(55 * Math.abs(change))}%`);
    this.buttons.set(frame, button);
  }

  highlight() {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (frame) => frame.name.toLowerCase().includes(wanted);
    for (const [frame, button] of this.buttons) button.classList.toggle("unmatched", !matches(frame));
    if (!wanted) {
      this.status.textContent = this.describe(this.zoomed.name, this.zoomed.values);
      return;
    }
    // A match below another is already part of that one's time.
    const totals = [0, 0];
    const waiting = [...this.frames[0].children];
    for (const frame of waiting) {
      if (matches(frame)) frame.values.forEach((value, side) => (totals[side] += value));
      else waiting.push(...frame.children);
    }
    this.status.textContent = totals.some(Boolean)
      ? this.describe("The matches and what they call", totals)
      : "No function in the graph matches.";
  }

  putTabStopOn(frame) {
    for (const [other, button] of this.buttons) button.tabIndex = other === frame ? 0 : -1;
  }

  moveTo(frame) {
    this.putTabStopOn(frame);
    this.buttons.get(frame).focus();
  }

  onKey(event) {
    const { frame } = event.target;
    if (!frame) return;
    const row = [...this.buttons.keys()].filter((other) => other.depth === frame.depth);
    const callees = frame.children.filter((child) => this.buttons.has(child));
    const moves = {
      ArrowUp: frame.parent,
      ArrowDown: callees.sort((a, b) => this.widthOf(b) - this.widthOf(a))[0],
      ArrowLeft: row[row.indexOf(frame) - 1],
      ArrowRight: row[row.indexOf(frame) + 1],
      Home: this.frames[0],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    if (moves[event.key]) this.moveTo(moves[event.key]);
  }
});
