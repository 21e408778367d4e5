<template>
  <a ref="link" :download="name" hidden></a>
</template>

<script>
module.exports = {
  mounted() {
    const bytes = Uint8Array.from(atob(this.content), (character) => character.charCodeAt(0));
    const address = URL.createObjectURL(new Blob([bytes]));
    this.$refs.link.href = address;
    this.$refs.link.click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
    this.saved(null);
  },
};
</script>
