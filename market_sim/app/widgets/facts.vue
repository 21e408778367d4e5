<template>
  <div class="facts">
    <div v-for="fact in facts" class="panel" :data-fact="fact.label">
      <span class="note">{{ fact.label }}</span>
      <strong>{{ fact.value }}</strong>
      <div v-if="fact.share !== null" class="meter"><div :style="{ width: 100 * fact.share + '%' }"></div></div>
      <span class="note">{{ fact.note }}</span>
    </div>
  </div>
</template>
