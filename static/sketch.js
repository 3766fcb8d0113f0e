// A still picture of a figure with one panel of lines, shown during the second that plotly.js
// takes to start. Any other figure has none.
"use strict";

window.sketchOf = ({ data, layout }, width) => {
  const lines = data.filter((trace) => trace.x?.length);
  const isNumber = (value) => value === null || typeof value === "number";
  const isPlain = (trace) => trace.type === "scatter" && trace.mode !== "markers" && [...trace.x, ...trace.y].every(isNumber);
  const hasLabels = layout.xaxis?.ticktext && (layout.yaxis?.ticktext || layout.yaxis?.tickformat?.endsWith("%"));
  if (layout.xaxis2 || !hasLabels || !lines.length || !lines.every(isPlain)) return null;

  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  function add(name, attributes, label) {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, name));
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    // The server writes a label's markup characters as numeric entities.
    if (label) element.textContent = label.replaceAll("<br>", " ").replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));
    return element;
  }
  const write = (x, y, label, anchor) => add("text", { x, y, "text-anchor": anchor, fill: "var(--muted)" }, label);
  const rule = (d, stroke, more) => add("path", { d, stroke, fill: "none", ...more });

  function scale(axis, values, from, to) {
    const warp = axis.type === "log" ? Math.log : Number;
    const known = values.filter((value) => value !== null).concat(axis.rangemode === "tozero" ? [0] : []);
    const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((one, other) => pick(one, other)));
    const place = (value) => from + (to - from) * (high > low ? (warp(value) - warp(low)) / (warp(high) - warp(low)) : 0.5);
    let ticks = axis.tickvals?.map((value, index) => [value, axis.ticktext[index]]);
    if (!ticks) {
      const least = (high - low) / 6 || 1, power = 10 ** Math.floor(Math.log10(least));
      const step = power * [1, 2, 5, 10].find((times) => times * power >= least);
      ticks = Array.from({ length: 7 }, (_, index) => (Math.ceil(low / step) + index) * step)
        .map((value) => [value, value.toLocaleString("en", { style: "percent", signDisplay: "exceptZero", maximumFractionDigits: 3 })]);
    }
    return [place, ticks.filter(([value]) => value >= low && value <= high)];
  }

  const [left, right, bottom] = [72, width - 28, layout.height - 56];
  let [legendX, legendY] = [left, 20];
  for (const trace of lines.filter((one) => one.name && one.showlegend !== false)) {
    const room = 44 + 7 * trace.name.length;
    if (legendX > left && legendX + room > width) [legendX, legendY] = [left, legendY + 20];
    rule(`M${legendX} ${legendY - 4}h24`, trace.line.color, { "stroke-width": 2 });
    write(legendX + 30, legendY, trace.name, "start");
    legendX += room;
  }
  const top = legendY + 24;
  if (top > bottom - 80) return null;
  const [x, xTicks] = scale(layout.xaxis, lines.flatMap((trace) => trace.x), left, right);
  const [y, yTicks] = scale(layout.yaxis, lines.flatMap((trace) => trace.y), bottom, top);
  let free = 0;
  for (const [value, label] of xTicks) {
    if (x(value) - 4 * label.length < free) continue;
    write(x(value), bottom + 22, label, "middle");
    free = x(value) + 4 * label.length;
  }
  for (const [value, label] of yTicks) {
    rule(`M${left} ${y(value)}H${right}`, "var(--line)");
    write(left - 6, y(value) + 4, label, "end");
  }
  write((left + right) / 2, bottom + 44, layout.xaxis.title?.text, "middle");
  write(-(top + bottom) / 2, 14, layout.yaxis.title?.text, "middle").setAttribute("transform", "rotate(-90)");
  for (const shape of layout.shapes ?? []) rule(`M${x(shape.x0)} ${top}V${bottom}`, "var(--muted)", { "stroke-dasharray": 3 });
  for (const trace of lines) {
    const d = trace.y.map((value, index) => {
      if (value === null) return "";
      return `${(trace.y[index - 1] ?? null) === null ? "M" : "L"}${x(trace.x[index])} ${y(value)}h0`;
    }).join("");
    if (trace.fill) add("path", { d, fill: trace.fillcolor });
    else rule(d, trace.line.color, { "stroke-width": trace.line.width, "stroke-linecap": "round" });
  }
  for (const pair of Object.entries({ class: "sketch", viewBox: `0 0 ${width} ${layout.height}`, "font-size": 12 })) svg.setAttribute(...pair);
  return svg;
};
