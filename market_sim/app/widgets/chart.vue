<template>
  <div ref="box" class="chart" :style="{ height: height + 'px' }"></div>
</template>

<script>
const SHORT_NUMBER = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const PIXELS_A_NAME = 13;

// Solara's own FigureEcharts throws if its option changes while ECharts loads, and never frees a chart.
module.exports = {
  watch: {
    option() { this.draw(); },
  },
  mounted() {
    requirejs([`${window.solara.cdn}/echarts@5.4.0/dist/echarts.min.js`], (echarts) => {
      if (this.gone) return;
      const box = this.$refs.box;
      this.chart = box.chart = echarts.init(box);
      this.resizer = new ResizeObserver(() => {
        this.chart.resize();
        this.draw();
      });
      this.resizer.observe(box);
      this.draw();
    });
  },
  beforeDestroy() {
    this.gone = true;
    if (!this.chart) return;
    this.resizer.disconnect();
    this.chart.dispose();
  },
  methods: {
    draw() {
      if (!this.chart || this.gone) return;
      const tooltip = { confine: true, transitionDuration: 0, formatter: this.tip };
      const option = { animation: false, tooltip, ...JSON.parse(this.option) };
      [option.xAxis, option.yAxis].flat().filter(Boolean).forEach(this.fitLabels);
      this.chart.setOption(option, { replaceMerge: ["series", "xAxis", "yAxis", "grid", "legend", "visualMap"] });
    },
    fitLabels(axis) {
      const labels = axis.axisLabel || {};
      if (axis.type === "value") axis.axisLabel = { formatter: SHORT_NUMBER.format, ...labels };
      // ECharts lets upright names overlap.
      if (labels.rotate) labels.interval = Math.floor(PIXELS_A_NAME * axis.data.length / this.chart.getWidth());
    },
    tip({ data }) {
      if (!data || !data.tip) return "";
      const text = document.createElement("div");
      text.className = "tip";
      text.textContent = data.tip;
      return text;
    },
  },
};
</script>
