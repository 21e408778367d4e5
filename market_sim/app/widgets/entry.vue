<template>
  <div class="field half" :data-field="label">
    <label :title="hint">
      <span>{{ label }}</span>
      <kbd v-if="typed !== null && typed !== sent">Enter</kbd>
      <input type="text" :value="typed === null ? value : typed" :aria-label="label" :aria-invalid="!!problem"
        :class="{ pending: typed !== null }" :disabled="disabled" :placeholder="blank"
        @input="typed = $event.target.value" @keydown.enter="send" @blur="send">
    </label>
    <p v-if="problem" class="problem" role="alert">{{ problem }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ typed: null, sent: null }),
  watch: {
    answer() {
      if (this.typed === this.sent) this.typed = null;
      this.sent = null;
    },
  },
  methods: {
    send() {
      if (this.typed === null || this.typed === this.sent) return;
      this.sent = this.typed;
      this.enter(this.typed);
    },
  },
};
</script>
