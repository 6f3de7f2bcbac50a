/** The parts of ECharts that are used. It is large, so this module loads with the first chart. */

import { BarChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import { GridComponent, LegendComponent, TooltipComponent } from "echarts/components";
import { init, use, type EChartsCoreOption } from "echarts/core";
import { LabelLayout } from "echarts/features";
import { CanvasRenderer } from "echarts/renderers";
import type { Values } from "../api/types";
import { compact } from "../lib/format";

use([BarChart, LineChart, PieChart, ScatterChart]);
use([GridComponent, LegendComponent, TooltipComponent, LabelLayout, CanvasRenderer]);

const NARROW = 480;
const LOOKS: Record<string, object> = {
  bar: { barMaxWidth: 36 },
  line: { symbolSize: 6, lineStyle: { width: 2.5 } },
  pie: {
    radius: ["36%", "60%"],
    center: ["50%", "46%"],
    padAngle: 1.5,
    percentPrecision: 0,
    labelLine: { length: 8, length2: 8 },
    itemStyle: { borderRadius: 4 },
  },
};

export function plot(element: HTMLElement, given: Values) {
  const style = getComputedStyle(element);
  const colour = (name: string) => style.getPropertyValue(`--${name}`).trim();
  const [muted, line] = [colour("muted"), colour("line")];
  const series = given.series as Values[];
  const isPie = series.some((one) => one.type === "pie");

  const axis = (said?: Values) =>
    said && {
      ...said,
      axisLine: { lineStyle: { color: line } },
      axisTick: { show: false },
      splitLine: { lineStyle: { color: line } },
      nameTextStyle: { color: muted },
      axisLabel: {
        color: muted,
        hideOverlap: true,
        ...(said.type === "value" ? { formatter: compact } : { width: 140, overflow: "truncate" }),
      },
    };
  // A phone has no room for names beside a pie, and the legend gives them.
  const label = { color: muted, ...(isPie && { formatter: element.clientWidth < NARROW ? "{d}%" : "{b}  {d}%" }) };
  const option: EChartsCoreOption = {
    animation: false,
    backgroundColor: colour("surface"),
    color: [1, 2, 3, 4, 5, 6, 7, 8].map((n) => colour(`series-${n}`)),
    textStyle: { fontFamily: style.fontFamily },
    grid: { left: 8, right: 16, top: 20, bottom: isPie || series.length > 1 ? 56 : 24 },
    legend: {
      type: "scroll",
      bottom: 0,
      itemWidth: 12,
      itemHeight: 12,
      show: isPie || series.length > 1,
      textStyle: { color: muted },
    },
    // Labels are people's data, so the tooltip is drawn on the canvas and is never HTML.
    tooltip: {
      trigger: (given.tooltip as Values | undefined)?.trigger ?? "axis",
      renderMode: "richText",
      confine: true,
      backgroundColor: colour("surface"),
      borderColor: line,
      textStyle: { color: colour("text") },
    },
    xAxis: axis(given.xAxis as Values),
    yAxis: axis(given.yAxis as Values),
    series: series.map((one) => ({ ...LOOKS[String(one.type)], label, ...one })),
  };
  const chart = init(element);
  chart.setOption(option);
  return chart;
}
