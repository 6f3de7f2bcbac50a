/** The parts of ECharts that are used. It is large, so this module loads with the first chart. */

import { BarChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import { GridComponent, LegendComponent, TooltipComponent } from "echarts/components";
import { format, init, use, type EChartsCoreOption } from "echarts/core";
import { LabelLayout } from "echarts/features";
import { CanvasRenderer } from "echarts/renderers";
import type { Json, Values } from "../api/types";
import { amount, compact, plain, readable } from "../lib/format";

use([BarChart, LineChart, PieChart, ScatterChart]);
use([GridComponent, LegendComponent, TooltipComponent, LabelLayout, CanvasRenderer]);

const NARROW = 480;
const AXIS_WIDTH = 60;
const TALLEST = 5000; // a phone refuses a much larger canvas
const DATE = /^(19|20)\d\d(-|$)/;
const LOOKS: Record<string, object> = {
  bar: { barMaxWidth: 36 },
  line: { symbolSize: 6, lineStyle: { width: 2.5 } },
  pie: {
    radius: ["42%", "70%"],
    padAngle: 1.5,
    percentPrecision: 0,
    labelLine: { length: 8, length2: 8 },
    itemStyle: { borderRadius: 4 },
  },
};

/** Draws it again whenever the width changes, since that decides its shape. Gives the function that removes it. */
export function plot(element: HTMLElement, given: Values): () => void {
  const chart = init(element);
  let width = 0;
  let frame = 0;
  function draw() {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    const { option, height } = laidOut(given, width, getComputedStyle(element));
    element.style.height = `${height}px`;
    chart.resize();
    chart.setOption(option, true);
  }
  draw();
  // In the next frame, because an observer may not resize what it observes.
  const observer = new ResizeObserver(() => (frame = requestAnimationFrame(draw)));
  observer.observe(element);
  return () => {
    observer.disconnect();
    cancelAnimationFrame(frame);
    chart.dispose();
  };
}

const listOf = (value: Json | undefined) => [value ?? []].flat() as Values[];

function laidOut(given: Values, width: number, style: CSSStyleDeclaration) {
  const colour = (name: string) => style.getPropertyValue(`--${name}`).trim();
  const [muted, line] = [colour("muted"), colour("line")];
  const widthOf = (text: string) => format.getTextRect(text, `12px ${style.fontFamily}`).width;
  let [xAxes, yAxes, series] = [listOf(given.xAxis), listOf(given.yAxis), listOf(given.series)];
  const isPie = series.some((one) => one.type === "pie");

  // A day can be guessed from its neighbours, and a name cannot. Bars lie down if their names do not fit under them.
  const names = listOf([...xAxes, ...yAxes].find((axis) => axis.type === "category")?.data).map(String);
  const isNamed = series.some((one) => one.type === "bar") && !names.every((name) => DATE.test(name));
  const widest = Math.max(0, ...names.map(widthOf));
  if (isNamed && xAxes[0]?.type === "category" && (widest + 10) * names.length > width - AXIS_WIDTH * yAxes.length) {
    [xAxes, yAxes] = [yAxes.map(({ position: _, ...axis }) => axis), [{ ...xAxes[0], inverse: true }]];
    series = series.map(({ yAxisIndex, ...one }) => ({ ...one, xAxisIndex: yAxisIndex ?? 0 }));
  }
  const isLying = yAxes[0]?.type === "category";
  const nameWidth = Math.min(220, 0.36 * width, widest + 4);
  const bars = new Set(series.map((one, at) => one.stack ?? at)).size;
  const rowHeight = 10 + Math.max(14 * Math.ceil(widest / nameWidth), 10 * bars);

  const axis = (isAcross: boolean) => (said: Values, at: number) => ({
    ...said,
    name: said.name && String(said.name).replace(/^\w*_\w*/, readable),
    nameTextStyle: { color: muted, align: isAcross ? "center" : at ? "right" : "left" },
    ...(isAcross && { nameLocation: "middle", nameGap: 26, splitNumber: width < NARROW ? 3 : 5 }),
    axisLine: { lineStyle: { color: line } },
    axisTick: { show: false },
    splitLine: { show: said.type === "value" && !at, lineStyle: { color: line } },
    axisLabel: {
      color: muted,
      hideOverlap: true,
      ...(said.type === "value" && { formatter: compact }),
      ...(said.type === "category" && isNamed && { interval: 0, hideOverlap: false }),
      ...(said.type === "category" && isLying && { width: nameWidth, overflow: "break", lineHeight: 14 }),
    },
  });

  // A series is named after a column or after a value, which stays as it is. Its unit says which axis is its own.
  const scales = isLying ? xAxes : yAxes;
  series = series.map((one) => {
    const name = String(one.name ?? "");
    const unit = scales.length > 1 && scales[Number(one[isLying ? "xAxisIndex" : "yAxisIndex"] ?? 0)]?.name;
    const ending = unit && !name.includes(String(unit)) ? ` (${unit})` : "";
    return { ...one, name: (name.includes("_") ? readable(name) : name) + ending };
  });
  const keys = isPie ? listOf(series[0]!.data) : series.length > 1 ? series : [];
  let [legendRows, used] = [0, Infinity];
  for (const key of keys.map((one) => widthOf(String(one.name)) + 30)) {
    [legendRows, used] = used + key > width - 10 ? [legendRows + 1, key] : [legendRows, used + key];
  }
  const legendHeight = legendRows && 8 + 22 * legendRows;
  const titles = 24 * xAxes.filter((one) => one.name).length;
  // A phone has no room for names beside a pie, and the legend gives them.
  const label = { color: muted, ...(isPie && { formatter: width < NARROW ? "{d}%" : "{d}%  {b}" }) };
  const option: EChartsCoreOption = {
    animation: false,
    backgroundColor: colour("surface"),
    color: [1, 2, 3, 4, 5, 6, 7, 8].map((n) => colour(`series-${n}`)),
    textStyle: { fontFamily: style.fontFamily },
    grid: {
      left: 4,
      right: 12,
      top: 12,
      bottom: legendHeight + 4,
      outerBoundsMode: "same",
      outerBoundsContain: "all",
    },
    legend: { bottom: 0, itemWidth: 12, itemHeight: 12, show: keys.length > 0, textStyle: { color: muted } },
    // Labels are people's data, so the tooltip is drawn on the canvas and is never HTML.
    tooltip: {
      trigger: (given.tooltip as Values | undefined)?.trigger ?? "axis",
      renderMode: "richText",
      confine: true,
      backgroundColor: colour("surface"),
      borderColor: line,
      textStyle: { color: colour("text") },
      valueFormatter: (value: Json) => (typeof value === "number" ? amount(value) : plain(value)),
    },
    ...(!isPie && { xAxis: xAxes.map(axis(true)), yAxis: yAxes.map(axis(false)) }),
    series: series.map((one) => ({
      ...LOOKS[String(one.type)],
      ...(isPie && { bottom: legendHeight }),
      label,
      ...one,
    })),
  };
  const height = isLying ? Math.min(TALLEST, names.length * rowHeight + 20 + 20 * xAxes.length) : 240;
  return { option, height: height + legendHeight + titles };
}
