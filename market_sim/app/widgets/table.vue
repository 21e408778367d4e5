<template>
  <div class="table">
    <table>
      <thead>
        <tr>
          <th v-for="(heading, column) in headings" :class="{ number: isNumeric[column] }"
            :aria-sort="column !== sortedBy ? 'none' : falling ? 'descending' : 'ascending'">
            <button @click="sortBy(column)">{{ heading }}</button>
          </th>
        </tr>
      </thead>
      <tbody>
        <tr v-for="row in sorted.slice(0, most)">
          <td v-for="([, text], column) in row" :class="{ number: isNumeric[column] }">{{ text }}</td>
        </tr>
      </tbody>
    </table>
    <v-btn v-if="sorted.length > most" outlined @click="most = Infinity">Show all {{ sorted.length }} rows</v-btn>
  </div>
</template>

<script>
const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

module.exports = {
  data: () => ({ sortedBy: null, falling: false, most: 100 }),
  computed: {
    cells() { return JSON.parse(this.rows); },
    isNumeric() { return this.headings.map((_, column) => this.cells.every((row) => typeof row[column][0] !== "string")); },
    sorted() {
      const column = this.sortedBy, sign = this.falling ? -1 : 1;
      if (column === null || column >= this.headings.length) return this.cells;
      const compare = this.isNumeric[column] ? (a, b) => a - b : TEXT_ORDER.compare;
      const emptyLast = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b));
      return [...this.cells].sort((one, other) => emptyLast(one[column][0], other[column][0]));
    },
  },
  methods: {
    sortBy(column) {
      this.falling = column === this.sortedBy ? !this.falling : this.isNumeric[column];
      this.sortedBy = column;
    },
  },
};
</script>
