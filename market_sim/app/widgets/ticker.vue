<template>
  <span hidden :data-busy="String(active)"></span>
</template>

<script>
const MILLISECONDS_OF_REST = 40;
const MILLISECONDS_UNTIL_LOST = 5000;  // a tick sent while the connection was down is never answered

module.exports = {
  watch: {
    active() { this.plan(); },
    answered() { this.plan(); },
  },
  mounted() {
    this.sent = this.answered;
    this.plan();
  },
  beforeDestroy() { clearTimeout(this.timer); },
  methods: {
    plan() {
      clearTimeout(this.timer);
      if (!this.active) return;
      this.timer = setTimeout(() => {
        this.tick(++this.sent);
        this.plan();
      }, this.answered === this.sent ? MILLISECONDS_OF_REST : MILLISECONDS_UNTIL_LOST);
    },
  },
};
</script>
