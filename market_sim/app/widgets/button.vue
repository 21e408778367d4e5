<template>
  <v-btn depressed :outlined="!primary" :color="primary ? '#0072B2' : undefined" :class="{ 'white--text': primary }"
    :disabled="disabled" :title="hint" @click="click">
    <v-icon v-if="icon" left>{{ icon }}</v-icon>{{ label }}
  </v-btn>
</template>

<script>
module.exports = {
  methods: {
    // The second click of a double click would undo the first, or land on whatever the first put in its place.
    click({ detail }) {
      if (detail < 2 || this.repeats) this.press(null);
    },
  },
};
</script>
