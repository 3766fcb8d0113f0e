// Draws each <div class="chart" data-chart="URL of a figure"> once it is nearly in view.
// A figure that the page has already is in `data-figure` instead.
// plotly.js is large, so a page runs it only when its first chart is due.
// Each gets buttons that download it, under the title and the caption of its <figure>.
// An element announces "chart:drawn"; a point whose `customdata` is a path on this site is a link.
"use strict";

(() => {
  const plotlyAddress = document.currentScript.dataset.plotly;
  const figures = new WeakMap();
  const CONFIG = {
    responsive: true,
    displaylogo: false,
    // Listed in full, since the default bar has a button that sends the data to Plotly's cloud.
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
  };
  let plotly;
  let lastTurn = Promise.resolve();

  function loadPlotly() {
    plotly ??= new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.src = plotlyAddress;
      script.onload = resolve;
      script.onerror = () => {
        plotly = undefined;
        reject(new Error("plotly.js did not load."));
      };
      document.head.append(script);
    });
    return plotly;
  }

  function themed(text) {
    const style = getComputedStyle(document.body);
    const colour = (name) => style.getPropertyValue(name).trim();
    const figure = JSON.parse(text, (key, value) => {
      const variable = /color$/.test(key) && /^var\((--[\w-]+)\)$/.exec(value);
      if (variable) return colour(variable[1]);
      if (!/color$/.test(key) || !Array.isArray(value)) return value;
      return value.map((one) => (/^var\(/.test(one) ? colour(one.slice(4, -1)) : one));
    });
    const axis = {
      gridcolor: colour("--line"),
      linecolor: colour("--line-strong"),
      zerolinecolor: colour("--line-strong"),
    };
    figure.layout.template = {
      layout: {
        font: { family: style.fontFamily, size: 12, color: colour("--muted") },
        paper_bgcolor: colour("--surface"),
        plot_bgcolor: colour("--surface"),
        xaxis: axis,
        yaxis: axis,
        hoverlabel: {
          bgcolor: colour("--surface"),
          bordercolor: colour("--line-strong"),
          font: { family: style.fontFamily, color: colour("--text") },
        },
        modebar: { bgcolor: colour("--surface"), color: colour("--muted"), activecolor: colour("--text") },
      },
    };
    return figure;
  }

  function plot(element) {
    return Plotly.react(element, { ...themed(figures.get(element)), config: CONFIG });
  }

  function svgElement(name, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    return element;
  }

  function wrapped(text, font, width) {
    const context = document.createElement("canvas").getContext("2d");
    context.font = font;
    const lines = [];
    for (const word of text.split(/\s+/).filter(Boolean)) {
      const longer = `${lines.at(-1)} ${word}`;
      if (lines.length && context.measureText(longer).width <= width) lines[lines.length - 1] = longer;
      else lines.push(word);
    }
    return lines;
  }

  function wordsOf(element) {
    const caption = element.closest("figure")?.querySelector("figcaption");
    const title = (caption?.querySelector("b") ?? caption)?.textContent.trim() ?? "";
    const page = document.querySelector("h1")?.textContent.trim() ?? "";
    return { page, title: title || page, caption: caption?.querySelector(".muted")?.textContent ?? "" };
  }

  // The chart as it is zoomed now. Plotly's own title neither wraps nor makes room beside a legend.
  async function pictureOf(element) {
    const style = getComputedStyle(document.body);
    const width = Math.max(element.clientWidth, 640);
    const chartHeight = element.layout.height ?? element.clientHeight;
    const address = await Plotly.toImage(element, { format: "svg", width, height: chartHeight });
    const source = decodeURIComponent(address.slice(address.indexOf(",") + 1));
    const chart = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    const picture = svgElement("svg", { "font-family": style.fontFamily });
    picture.append(svgElement("rect", { width: "100%", height: "100%", fill: style.getPropertyValue("--surface") }));
    const { page, title, caption } = wordsOf(element);
    let y = 10;
    for (const [words, size, weight, colour] of [
      [page === title ? "" : page, 12, 400, "--muted"], [title, 16, 600, "--text"], [caption, 12, 400, "--muted"],
    ]) {
      for (const line of wrapped(words, `${weight} ${size}px ${style.fontFamily}`, width * 0.92)) {
        y += size + 6;
        const text = svgElement("text", { x: 16, y, "font-size": size, "font-weight": weight, fill: style.getPropertyValue(colour) });
        text.textContent = line;
        picture.append(text);
      }
    }
    chart.setAttribute("x", 8);
    chart.setAttribute("y", y + 10);
    picture.append(chart);
    const size = [width + 16, y + chartHeight + 20];
    picture.setAttribute("width", size[0]);
    picture.setAttribute("height", size[1]);
    picture.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  }

  async function asPng(svg) {
    const image = new Image();
    image.src = URL.createObjectURL(svg);
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.convertToBlob();
  }

  async function download(element, format) {
    const svg = await pictureOf(element);
    const name = wordsOf(element).title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 60);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(format === "PNG" ? await asPng(svg) : svg);
    link.download = `${name ?? "chart"}.${format.toLowerCase()}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  function offerDownloads(element) {
    if (element.nextElementSibling?.matches(".chart-downloads")) element.nextElementSibling.remove();
    const row = document.createElement("div");
    // It is hidden at the same screen widths as its chart.
    row.className = element.className.replace("chart", "chart-downloads actions no-print");
    row.style.justifyContent = "flex-end";
    const problem = document.createElement("small");
    problem.setAttribute("aria-live", "polite");
    row.append(problem);
    for (const format of ["SVG", "PNG"]) {
      const button = document.createElement("button");
      Object.assign(button, { type: "button", className: "small", textContent: format });
      button.ariaLabel = button.title = `Download as ${format}`;
      button.onclick = () => {
        problem.textContent = "";
        download(element, format).catch((error) => {
          problem.textContent = `The picture could not be made. ${error.message}`;
        });
      };
      row.append(button);
    }
    element.after(row);
  }

  function follow({ points }) {
    const path = points[0]?.customdata;
    if (typeof path === "string" && /^\/\w/.test(path)) location.assign(path);
  }

  async function figureOf({ dataset }) {
    if (dataset.figure) return dataset.figure;
    const response = await fetch(dataset.chart);
    if (!response.ok) throw new Error(`The server answered with error ${response.status}.`);
    return response.text();
  }

  function nextFrame() {
    return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  }

  // Plotly does not yield, so charts that are due together would all show only when the last is done.
  function nextTurn() {
    const turn = lastTurn;
    lastTurn = turn.then(nextFrame);
    return turn;
  }

  async function draw(element) {
    try {
      const figure = await figureOf(element);
      if (!window.Plotly) {
        const sketch = window.sketchOf?.(themed(figure), element.clientWidth);
        if (sketch) element.replaceChildren(sketch);
        await nextFrame();
      }
      await loadPlotly();
      figures.set(element, figure);
      await nextTurn();
      if (!element.isConnected) return;
      element.replaceChildren();
      await plot(element);
      element.on("plotly_click", follow);
      offerDownloads(element);
      element.dataset.state = "drawn";
      element.dispatchEvent(new CustomEvent("chart:drawn", { bubbles: true }));
    } catch (error) {
      element.dataset.state = "failed";
      element.textContent = `This chart could not be drawn. ${error.message}`;
    }
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      watcher.unobserve(target);
      draw(target);
    }
  }, { rootMargin: "200px" });

  function watchNew() {
    for (const element of document.querySelectorAll("[data-chart]:not([data-state])")) {
      element.dataset.state = "waiting";
      watcher.observe(element);
    }
  }

  watchNew();
  document.addEventListener("htmx:afterSettle", watchNew);
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
    if (target.dataset?.state === "waiting") watcher.unobserve(target);
    if (target.dataset?.state === "drawn") Plotly.purge(target);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    document.querySelectorAll("[data-chart][data-state=drawn]").forEach(plot);
  });
})();
