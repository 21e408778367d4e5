<template>
  <div class="field" :data-field="label">
    <label>
      <span>{{ label }}</span>
      <select v-model="chosen" :aria-label="label" :aria-invalid="!!problem" @change="choose(chosen)">
        <template v-for="[heading, options] in groups">
          <optgroup v-if="heading" :label="heading">
            <option v-for="option in options" :value="option">{{ option }}</option>
          </optgroup>
          <option v-else v-for="option in options" :value="option">{{ option }}</option>
        </template>
      </select>
    </label>
    <p v-if="problem" class="problem" role="alert">{{ problem }}</p>
    <p v-else-if="hint" class="note">{{ hint }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ chosen: null }),
  watch: {
    value(value) { this.chosen = value; },
  },
  created() { this.chosen = this.value; },
};
</script>
