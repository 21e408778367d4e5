<template>
  <div ref="box" class="chart" :style="{ height: height + 'px' }"></div>
</template>

<script>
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
      this.resizer = new ResizeObserver(() => this.chart.resize());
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
      this.chart.setOption(option, { replaceMerge: ["series", "xAxis", "yAxis", "grid", "legend", "visualMap"] });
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
