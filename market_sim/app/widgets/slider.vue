<template>
  <div class="field slider" :data-field="label">
    <label :title="hint">
      <span>{{ label }} <span class="value">{{ held === null ? shown || stops[position] : stops[held] }}</span></span>
      <input type="range" min="0" :max="stops.length - 1" :value="held === null ? position : held" :aria-label="label"
        :aria-valuetext="stops[held === null ? position : held]" @input="drag" @change="send">
    </label>
    <p v-if="problem" class="problem" role="alert">{{ problem }}</p>
  </div>
</template>

<script>
const MILLISECONDS_BETWEEN_REPORTS = 150;

module.exports = {
  data: () => ({ held: null }),
  watch: {
    position() { this.settle(); },
    shown() { this.settle(); },
  },
  beforeDestroy() { clearTimeout(this.timer); },
  methods: {
    drag(event) {
      this.held = Number(event.target.value);
      if (this.live && !this.timer) this.timer = setTimeout(this.send, MILLISECONDS_BETWEEN_REPORTS);
    },
    send() {
      clearTimeout(this.timer);
      this.timer = null;
      if (this.held !== null) this.move(this.held);
      this.settle();
    },
    // The thumb stays where the hand put it until the server agrees, or late answers would jerk it back.
    settle() {
      if (!this.timer && this.held === this.position) this.held = null;
    },
  },
};
</script>
